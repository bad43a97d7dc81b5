/** How well scores put right runs above wrong ones. */
export interface Separation {
  /** The area under the ROC curve: of the pairs of a right and a wrong run, the share in order. A tie counts half. */
  auc: number;
  /** Its 95% confidence interval. */
  low: number;
  high: number;
  /** The share of those pairs that have equal scores. */
  ties: number;
}

const Z = 1.959964;

/** Null without both a right and a wrong run. */
export function separationOf(runs: { score: number; right: boolean }[]): Separation | null {
  const levels = [...Map.groupBy(runs, ({ score }) => score)].sort(([a], [b]) => a - b);
  let [rights, wrongs, ordered, tied] = [0, 0, 0, 0];
  for (const [, level] of levels) {
    const right = level.filter((run) => run.right).length;
    ordered += right * wrongs;
    tied += right * (level.length - right);
    rights += right;
    wrongs += level.length - right;
  }
  const pairs = rights * wrongs;
  if (pairs === 0) return null;
  const auc = (ordered + tied / 2) / pairs;

  // Hanley and McNeil's variance, taken at the bound as in Wilson's interval. Taken at the
  // estimate, it would make a few runs in perfect order look certain.
  const isPlausible = (area: number) => {
    const shared = (1 - area) / (2 - area) + area / (1 + area);
    const variance = (area * (1 - area) * (1 + (runs.length / 2 - 1) * shared)) / pairs;
    return (area - auc) ** 2 <= Z ** 2 * variance;
  };
  const boundToward = (end: number) => {
    let [inside, outside] = [auc, end];
    for (let step = 0; step < 40; step++) {
      const middle = (inside + outside) / 2;
      if (isPlausible(middle)) inside = middle;
      else outside = middle;
    }
    return inside;
  };
  return { auc, low: boundToward(0), high: boundToward(1), ties: tied / pairs };
}
