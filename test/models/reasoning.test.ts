import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ReasoningSplitter, splitReasoning } from "../../src/models/reasoning.ts";

test.each([
  ["<think>try 5</think>7", "7", "try 5"],
  ["\n<think>\ntry 5\n</think>\n\n7", "7", "try 5"],
  ["try 5</think>7", "7", "try 5"],
  ['it says "5"</think>7', "7", 'it says "5"'],
  ["<think>cut short", "", "cut short"],
  ["<thinking>try 5</thinking>7", "7", "try 5"],
  ["<think>a</think>one\n<think>b</think>two", "one\ntwo", "ab"],
  ["<think>```python\nwipe()\n```</think>Done.", "Done.", "```python\nwipe()\n```"],
  ["```python\nwipe()\n</think>Done.", "Done.", "```python\nwipe()"],
])("%j parts into its answer and its reasoning", (content, text, reasoning) => {
  expect(splitReasoning(content)).toEqual({ text, reasoning });
});

test.each([
  "a <",
  "  indented",
  "The <think> tag ends with </think>.",
  '```python\ntext.split("</think>")\n```',
  '```python\nprompt = """\n<think>x</think>\n"""\n```',
])("%j is all answer", (content) => {
  expect(splitReasoning(content)).toEqual({ text: content, reasoning: "" });
});

test("where the chunks are cut changes nothing", async () => {
  const parts = ["<think>", "</think>", "<thought>", "<", "</", "```", "`", "\n", " ", "a", "7"];
  const split = (chunks: string[]) => {
    const splitter = new ReasoningSplitter();
    const parted = { text: "", reasoning: "" };
    const pieces = [...chunks.flatMap((chunk) => splitter.push(chunk)), ...splitter.end()];
    for (const { kind, text } of pieces) parted[kind] += text;
    return parted;
  };
  const content = fc.array(fc.constantFrom(...parts), { maxLength: 12 }).map((all) => all.join(""));
  await fc.assert(
    fc.property(content, fc.integer({ min: 1, max: 9 }), (whole, size) => {
      const chunks = whole.match(new RegExp(`[^]{1,${size}}`, "g")) ?? [];
      expect(split(chunks)).toEqual(split([whole]));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
