import type { Measure } from "../../api/run-summary.ts";

/** The baseline's, and the candidate's. */
export type Pair<Value> = [Value, Value];

export interface Scale {
  /** Its values are from 0 to 1. */
  bounded: boolean;
  /** How many values each side needs before its interval can be trusted. */
  fewest: number;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
export const mean = (values: number[]) => sum(values) / values.length;

/**
 * The difference of two means, with a 95% interval. Both sides give each stratum the same weight,
 * Cochran's, so a bad week counts alike for both, whatever share each had then.
 */
export function stratifiedDifference(
  all: Pair<number[]>[],
  { bounded, fewest }: Scale,
): Omit<Measure, "verdict"> & { enough: boolean } {
  const strata = all.filter(([a, b]) => a.length > 0 && b.length > 0);
  if (!strata[0]) return { baseline: null, candidate: null, difference: null, enough: false };
  const sizes = strata.map(([a, b]) => (a.length * b.length) / (a.length + b.length));
  const total = sum(sizes);
  const sideOf = (side: 0 | 1) => {
    const groups = strata.map((stratum, at) => ({
      values: stratum[side],
      weight: (sizes[at] as number) / total,
    }));
    const values = groups.flatMap((group) => group.values);
    // With both extremes added, a few equal values do not look certain.
    const spread = variance(bounded ? [...values, 0, 1] : values);
    return {
      count: values.length,
      mean: sum(groups.map(({ values, weight }) => weight * mean(values))),
      variance: spread * sum(groups.map(({ values, weight }) => weight ** 2 / values.length)),
    };
  };
  const [baseline, candidate] = [sideOf(0), sideOf(1)];
  const count = Math.min(baseline.count, candidate.count);
  const means = { baseline: baseline.mean, candidate: candidate.mean, enough: count >= fewest };
  if (count < 2) return { ...means, difference: null };
  const centre = candidate.mean - baseline.mean;
  // Rounding must not make a difference of values that are all the same.
  const rounding = 1e-9 * Math.abs(baseline.mean);
  const half = studentT(count - 1) * Math.sqrt(baseline.variance + candidate.variance) + rounding;
  const most = bounded ? 1 : Infinity;
  const [low, high] = [Math.max(-most, centre - half), Math.min(most, centre + half)];
  return { ...means, difference: { mean: centre, low, high } };
}

function variance(values: number[]): number {
  const centre = mean(values);
  return sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1);
}

/** The 97.5th percentile of Student's t: exact for 1 and 2, and then a series that is within 1%. */
function studentT(freedom: number): number {
  const series = 1.96 + 2.372 / freedom + 2.823 / freedom ** 2 + 2.556 / freedom ** 3;
  return [12.706, 4.303][freedom - 1] ?? series;
}
