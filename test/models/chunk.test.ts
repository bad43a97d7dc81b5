import { expect, test } from "vitest";
import { chunkOf } from "../../src/models/chunk.ts";

test("arguments that come as an object keep their digits and their order", () => {
  const values = '{"2":1234567890123456789,"1":1.0}';
  const { choices } = chunkOf(
    `{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":${values}}}]}}]}`,
  );
  expect(JSON.stringify(choices[0].delta.tool_calls[0].function.arguments)).toBe(values);
});
