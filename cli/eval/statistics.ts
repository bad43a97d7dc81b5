/** A mean, with its 95% confidence interval. */
export interface Estimate {
  mean: number;
  low: number;
  high: number;
}

/** By task. */
export type Scores = Map<number, number>;

const Z = 1.959964;

export function meanOf(values: number[]): number | null {
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : null;
}

/** Of scores from 0 to 1: Wilson's interval if each is 0 or 1. */
export function estimateScore(scores: number[]): Estimate | null {
  const mean = meanOf(scores);
  if (mean === null || scores.some((score) => score % 1 !== 0)) return padded(scores, [0, 0, 1, 1]);
  const spread = Z ** 2 / scores.length;
  const half = Math.sqrt(spread * mean * (1 - mean) + spread ** 2 / 4);
  const [low, high] = [mean + spread / 2 - half, mean + spread / 2 + half];
  return {
    mean,
    low: mean === 0 ? 0 : low / (1 + spread),
    high: mean === 1 ? 1 : high / (1 + spread),
  };
}

/** On the tasks where both have a score. */
export function differencesOf(scores: Scores, baseline: Scores): number[] {
  return [...scores].flatMap(([task, score]) => {
    const other = baseline.get(task);
    return other === undefined ? [] : score - other;
  });
}

/** Of two agents' differences in score, task by task. */
export function estimateDifference(differences: number[]): Estimate | null {
  return padded(differences, [-1, 1]);
}

/** The normal interval after adding the extremes, so that a few equal values do not look certain. */
function padded(values: number[], extremes: number[]): Estimate | null {
  const mean = meanOf(values);
  if (mean === null) return null;
  const all = [...values, ...extremes];
  const centre = meanOf(all) ?? 0;
  const half =
    Z * Math.sqrt((meanOf(all.map((value) => (value - centre) ** 2)) ?? 0) / (all.length - 1));
  return {
    mean,
    low: Math.max(Math.min(...extremes), Math.min(mean, centre - half)),
    high: Math.min(1, Math.max(mean, centre + half)),
  };
}
