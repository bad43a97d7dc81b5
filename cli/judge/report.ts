import type { Reward } from "../../src/api/grades.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/api/usage.ts";
import { points } from "../format.ts";
import { count, table } from "../terminal.ts";
import type { LabelledRun } from "./labelled.ts";
import type { JudgeName } from "./names.ts";
import { type Separation, separationOf } from "./roc.ts";

export interface JudgeSummary {
  judge: JudgeName;
  /** Null if it scored no right run, or no wrong one. */
  separation: Separation | null;
  /** Whether the whole interval is above 0.5. */
  better_than_chance: boolean;
  unscored: number;
  usage: Usage;
}

export interface JudgeReport {
  right: number;
  wrong: number;
  judges: JudgeSummary[];
  /** Sees only the number of calls, and prefers whichever of fewer and more does better. */
  baseline: { prefers: "fewer" | "more"; separation: Separation | null };
}

/** `rewards` has each judge's reward for each of the runs, in their order. */
export function reportOf(
  runs: LabelledRun[],
  rewards: [JudgeName, (Reward | undefined)[]][],
): JudgeReport {
  const judges = rewards.map(([judge, given]): JudgeSummary => {
    const scored = runs.flatMap(({ right }, at) => {
      const score = given[at]?.score;
      return typeof score === "number" ? { score, right } : [];
    });
    const separation = separationOf(scored);
    return {
      judge,
      separation,
      better_than_chance: (separation?.low ?? 0) > 0.5,
      unscored: runs.length - scored.length,
      usage: given.reduce((sum, reward) => addUsage(sum, reward?.usage ?? NO_USAGE), NO_USAGE),
    };
  });
  const byCalls = (sign: number) =>
    separationOf(runs.map(({ calls, right }) => ({ score: sign * calls, right })));
  const prefers = (byCalls(1)?.auc ?? 0) > 0.5 ? "more" : "fewer";
  const right = runs.filter((run) => run.right).length;
  const baseline = { prefers, separation: byCalls(prefers === "more" ? 1 : -1) } as const;
  return { right, wrong: runs.length - right, judges, baseline };
}

export function areaText(separation: Separation | null): string {
  if (!separation) return "-";
  const { auc, low, high } = separation;
  return `${auc.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
}

export const uncachedTokens = (usage: Usage): number =>
  usage.input_tokens - (usage.cached_input_tokens ?? 0) + usage.output_tokens;

export function reportText({ right, wrong, judges, baseline }: JudgeReport): string {
  const cells = (separation: Separation | null) => [
    areaText(separation),
    separation ? points(separation.ties) : "-",
  ];
  const rows = [
    ["Judge", "Area under ROC (95% interval)", "Ties %", "No score", "Uncached tokens"],
    ...judges.map(({ judge, separation, unscored, usage }) => [
      judge,
      ...cells(separation),
      String(unscored),
      uncachedTokens(usage).toLocaleString("en"),
    ]),
    [`${baseline.prefers} calls (baseline)`, ...cells(baseline.separation), "0", "0"],
  ];
  const notes = judges.flatMap(({ judge, separation, better_than_chance }) => {
    if (!better_than_chance) {
      const hope = (separation?.auc ?? 0) > 0.5 ? ", unless more runs show that it is" : "";
      return `${judge} is not shown to be better than chance. Do not train on it${hope}.`;
    }
    const beaten = (separation?.auc ?? 0) <= (baseline.separation?.auc ?? 0);
    return beaten ? `${judge} does no better than counting the calls.` : [];
  });
  const head = `${count(right + wrong, "run")}: ${right} right and ${wrong} wrong. Chance is 0.50.`;
  return [head, table(rows, 1), ...notes].join("\n");
}
