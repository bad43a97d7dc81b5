import * as fc from "fast-check";
import { expect, test } from "vitest";
import { estimateDifference, estimateScore } from "../../../cli/eval/statistics.ts";

const binary = (right, all) => Array.from({ length: all }, (_, at) => (at < right ? 1 : 0));

test.each([
  [8, 10, 0.4902, 0.9433],
  [0, 20, 0, 0.1611],
  [50, 100, 0.4038, 0.5962],
])("%i right of %i has Wilson's interval", (right, all, low, high) => {
  expect(estimateScore(binary(right, all))).toEqual({
    mean: right / all,
    low: expect.closeTo(low, 4),
    high: expect.closeTo(high, 4),
  });
});

test("an interval holds its mean, stays in range, and is never a point", async () => {
  const scores = fc.array(
    fc.integer({ min: 0, max: 10 }).map((tenths) => tenths / 10),
    { minLength: 1, maxLength: 50 },
  );
  const property = fc.property(scores, (values) => {
    const estimates = [
      [0, estimateScore(values)],
      [-1, estimateDifference(values.map((value) => 2 * value - 1))],
    ];
    for (const [least, { low, mean, high }] of estimates) {
      expect([least, low, mean, high, 1].toSorted((a, b) => a - b)).toEqual([
        least,
        low,
        mean,
        high,
        1,
      ]);
      expect(high).toBeGreaterThan(low);
    }
  });
  await fc.assert(property, { seed: 1 });
  expect(estimateScore([])).toBeNull();
});
