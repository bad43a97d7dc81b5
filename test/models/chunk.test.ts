import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Chunk, chunkOf } from "../../src/models/chunk.ts";

const sometimes = (fields: Record<string, unknown[]>) =>
  fc
    .subarray(Object.keys(fields), { maxLength: 1 })
    .chain((names) =>
      fc.record(Object.fromEntries(names.map((name) => [name, fc.constantFrom(...fields[name])]))),
    );

const delta = sometimes({
  role: ["assistant"],
  content: [null, 7, "", [{ text: "part" }]],
  refusal: [null, "no"],
  reasoning: [null, "hm"],
  reasoning_content: ["hm"],
  reasoning_text: ["hm"],
  reasoning_details: [[{ text: "hm" }]],
  extra_content: [null, { signature: "s" }],
  tool_calls: [null, [{ id: "a" }]],
});
const choice = sometimes({
  index: [0, 1],
  finish_reason: [null, "stop", 7],
  error: [null, "down"],
  message: [{ content: "whole" }],
  delta: [null, {}, [], "a"],
});
const choices = fc.array(
  fc
    .tuple(choice, fc.constantFrom("a", undefined), delta)
    .map(([fields, content, more]) => ({ delta: { content, ...more }, ...fields })),
  { maxLength: 2 },
);
const rest = sometimes({ id: ["x"], usage: [null, { prompt_tokens: 3 }], error: [null, "down"] });

/** A field that is null or 0 says no more than one that is left out. */
const said = (chunk) => JSON.parse(JSON.stringify(chunk, (_, value) => value || undefined));

test("a chunk is read as its schema reads it, whatever comes with its text", async () => {
  const property = fc.property(choices, rest, (choices, rest) => {
    const chunk = { ...rest, choices };
    expect(said(chunkOf(JSON.stringify(chunk)))).toEqual(said(Chunk.parse(chunk)));
  });
  await fc.assert(property, { seed: 2026, numRuns: 2000 });
});

test("arguments that come as an object keep their digits and their order", () => {
  const values = '{"2":1234567890123456789,"1":1.0}';
  const { choices } = chunkOf(
    `{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":${values}}}]}}]}`,
  );
  expect(JSON.stringify(choices[0].delta.tool_calls[0].function.arguments)).toBe(values);
});
