import { getLlama } from "node-llama-cpp";
import { expect, test } from "vitest";
import * as z from "zod";
import { outputGrammar } from "../../../src/runs/output/grammar.ts";

const Order = z.object({
  note: z.string().optional(),
  'the "id"': z.int(),
  state: z.enum(["på vei", "done"]).nullable(),
  totals: z.record(z.string(), z.number()).optional(),
  get parts() {
    return z.array(Order).optional();
  },
});

test("llama.cpp takes the grammar of a schema, which admits its shape and no other", async () => {
  const llama = await getLlama({ gpu: false, build: "never" });
  const grammar = await llama.createGrammar({ grammar: outputGrammar(z.toJSONSchema(Order)) });
  const least = { 'the "id"': -1, state: null };
  const full = { note: 'a\n"é', ...least, state: "på vei", totals: { a: 1.5 }, parts: [least] };
  for (const text of [JSON.stringify(least), JSON.stringify(full, null, 2)]) {
    expect(grammar._testText(text), text).toBe(true);
  }
  const wrong = [{}, "Sure!", { ...least, state: "lost" }, { ...least, parts: [{}] }];
  for (const value of wrong) expect(grammar._testText(JSON.stringify(value))).toBe(false);
});
