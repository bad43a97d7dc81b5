import * as fc from "fast-check";
import { expect, test } from "vitest";
import { literalOf, Unreadable, written } from "../../src/models/literals.ts";

test.each([
  ["{'a': 'it\\'s \"b\"', c: [True, None,],}", '{"a": "it\'s \\"b\\"", "c": [true, null]}'],
  [
    "[12345678901234567890, 19.90, .5, 5., +1, -0]",
    "[12345678901234567890, 19.90, 0.5, 5.0, 1, -0]",
  ],
  ["[(1), (1,), ()]", "[1, [1], []]"],
  ['"two\nlines"', '"two\\nlines"'],
  ['"\\d+ C:\\data"', '"\\\\d+ C:\\\\data"'],
  ["'\\x41\\101\\U0001F600'", '"AA😀"'],
])("%s has one meaning", (text, json) => {
  expect(written(literalOf(text))).toBe(json);
});

test.each([
  ...['{"a": 1,000}', "[1,000]", '{"zip": 02134}', '{"a": }', '{"a": mug}', '{"a": NaN}', "[1 2]"],
  ...['{"a": "say "hi""}', '"C:\\new\\data"', '{"a": 1, "a": 2}', "[1e999]", "{} {}"],
  "[".repeat(1000),
])("%.30s is refused, and not as cut off", (text) => {
  expect(literalOf(text)).toMatchObject({ cut: false });
});

test("JSON is read as JSON.parse reads it, and no beginning of it is taken for the whole", async () => {
  const object = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3, stringUnit: "binary" }));
  const property = fc.property(object, fc.nat(), (value, cut) => {
    const text = JSON.stringify(value);
    expect(JSON.parse(written(literalOf(text)))).toEqual(JSON.parse(text));
    const start = literalOf(text.slice(0, cut % text.length));
    expect(start instanceof Unreadable && start.cut).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
