import * as fc from "fast-check";
import { expect, test } from "vitest";
import { safeLength, sampleMatch } from "../../../src/loader/schemas/patterns.ts";
import { SEEDED } from "../setup.ts";

test.each(["^\\d{4}-\\d{2}-\\d{2}$", "^(v|V)?[0-9]+$", "^[^/]+/[^/]+$", "^\\u0041\\x42$"])(
  "the everyday pattern %s is checked, and has a sample",
  (pattern) => {
    expect(safeLength(pattern)).toBeGreaterThanOrEqual(40);
    expect(sampleMatch(pattern)).toMatch(new RegExp(pattern, "u"));
  },
);

test("the more a pattern can backtrack, the shorter the strings that are matched against it", () => {
  const lengths = ["^a$", "^a*$", "a*$", "a*a*$", "a*a*a*a*$"].map(safeLength);
  expect(lengths).toEqual([100_000, 316, 46, 17, 6]);
  expect(["(a+)+", "(a|a){50}", "(a*)\\1", "["].map(safeLength)).toEqual([null, null, null, null]);
});

test("any text as a pattern gives a short sample", async () => {
  const pieces = fc.constantFrom(
    ..."()[]|*+?^$.a-🙂",
    "{999}",
    "{2,}",
    "(?=",
    "(?<n>",
    "\\k<n>",
    "\\cA",
    "\\p{L}",
    "\\b",
    "\\",
  );
  await fc.assert(
    fc.property(fc.array(pieces, { maxLength: 8 }), (pattern) => {
      expect(sampleMatch(pattern.join("")).length).toBeLessThanOrEqual(4_000);
    }),
    { ...SEEDED, numRuns: 3_000 },
  );
});
