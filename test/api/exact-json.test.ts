import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonical, parseExact, rounded } from "../../src/api/exact-json.ts";
import { jsonText } from "../support/json-texts.ts";

test("any JSON is written as it was read, and rounds to what JSON.parse gives", () => {
  const check = (text: string) => {
    expect(JSON.stringify(parseExact(text))).toBe(text);
    expect(JSON.stringify(parseExact(JSON.stringify(parseExact(text), null, "\t")))).toBe(text);
    expect(canonical(rounded(parseExact(text)))).toBe(canonical(JSON.parse(text)));
  };
  return fc.assert(fc.property(jsonText, check), { seed: 1, numRuns: 1000 });
});

test("a number keeps any spelling", () => {
  const spelling = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.0{0,8}\d{1,9})?([eE][-+]?\d{1,3})?$/);
  const check = (text: string) => JSON.stringify(parseExact(`[ ${text}]`)) === `[${text}]`;
  return fc.assert(fc.property(spelling, check), { seed: 1, numRuns: 3000 });
});

test("what JavaScript wrote reads back as plain data", () => {
  const check = (value: unknown) => {
    const text = JSON.stringify(value);
    expect(structuredClone(parseExact(text))).toEqual(structuredClone(JSON.parse(text)));
  };
  return fc.assert(fc.property(fc.jsonValue(), check), { seed: 1, numRuns: 300 });
});

test("an escaped key keeps its place, a repeated key its last value, and bad JSON throws", () => {
  expect(JSON.stringify(parseExact('{"b":1,"\\u0031":2,"b":3}'))).toBe('{"b":3,"1":2}');
  expect(() => parseExact('{"2":1.0,')).toThrow(SyntaxError);
});

test.each([
  ['{"a":19.90,"b":1e2}', '{"b":100.0,"a":19.9}', true],
  ["9007199254740993", "9007199254740992", false],
  ["[1]", '["1"]', false],
])("%s is the same value as %s: %s", (left, right, same) => {
  expect(canonical(parseExact(left)) === canonical(parseExact(right))).toBe(same);
});
