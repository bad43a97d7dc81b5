import { totalTokens, type Usage } from "../../src/api/usage.ts";
import { MEASURES, spent } from "../eval/figures.ts";
import type { Result } from "../eval/results.ts";
import { type Estimate, estimateScore, meanOf } from "../eval/statistics.ts";
import { points } from "../format.ts";
import { count, table } from "../terminal.ts";
import { scoreOf, type Tried } from "./trials.ts";

/** Means for a run. */
type Summary = { runs: number; score: Estimate | null } & Record<
  (typeof MEASURES)[number]["name"],
  number | null
>;

export type Report = ReturnType<typeof reportOf>;

export function reportOf(agent: string, kinds: Tried[], teacher: Usage) {
  const runsOf = (results: Result[]) =>
    results.map(({ task, session, reward }) => ({ task, session, score: reward?.score }));
  return {
    agent,
    before: summaryOf(kinds.flatMap(({ before }) => before)),
    after: summaryOf(kinds.flatMap(({ after }) => after)),
    final: summaryOf(kinds.flatMap(({ final }) => final)),
    teacher,
    kinds: kinds.map((one) => ({
      name: one.kind.name,
      tasks: one.kind.size,
      lesson: one.lesson ? ("skill" in one.lesson ? "skill" : "examples") : null,
      rounds: one.rounds,
      shown_score: one.score,
      before: runsOf(one.before),
      after: runsOf(one.after),
      final: runsOf(one.final),
      kept: one.kept,
      fault: one.fault,
      setback: one.lesson ? undefined : one.setback,
    })),
  };
}

function summaryOf(results: Result[]): Summary {
  const mean = (of: (result: Result) => number) => meanOf(results.map(of));
  return {
    runs: results.length,
    score: estimateScore(results.map((result) => scoreOf([result]))),
    turns: mean(({ turns }) => turns),
    tokens: mean(({ usage }) => totalTokens(usage)),
    cost: mean(({ usage }) => usage.cost),
    seconds: mean(({ seconds }) => seconds),
  };
}

export function reportText({ before, after, final, kinds, teacher }: Report): string {
  const tally = (runs: { score?: number | null }[]) => {
    const sum = runs.reduce((all, { score }) => all + (score ?? 0), 0);
    return runs.length > 0 ? `${Number(sum.toFixed(1))} of ${runs.length}` : "-";
  };
  const byKind = kinds.map((kind) => [
    kind.name,
    kind.lesson ? `${kind.lesson} ${kind.kept ? "kept" : "dropped"}` : "none that works",
    String(kind.tasks),
    String(kind.rounds),
    points(kind.shown_score),
    tally(kind.before),
    tally(kind.after),
  ]);
  const sides = { Before: before, "With every lesson": after, "With those kept": final };
  const totals = Object.entries(sides).flatMap(([title, { score, ...side }]) => {
    if (!score) return [];
    const interval = `${points(score.mean)} (${points(score.low)} to ${points(score.high)})`;
    return [
      [
        title,
        interval,
        String(side.runs),
        ...MEASURES.map(({ name, show }) => show(side[name] ?? 0)),
      ],
    ];
  });
  const parts = [
    table([["Kind", "Lesson", "Tasks", "Rounds", "Shown %", "Before", "After"], ...byKind], 2),
    totals.length > 0 &&
      table(
        [
          [
            "Set-aside tasks",
            "Score % (95% interval)",
            "Runs",
            ...MEASURES.map(({ title }) => title),
          ],
          ...totals,
        ],
        1,
      ),
  ];
  const notes = [
    ...(before.runs < after.runs
      ? [
          `"Before" has only the ${count(before.runs, "run")} that it took to decide. --full runs them all.`,
        ]
      : []),
    `The teacher used ${spent(teacher)}.`,
  ];
  return [...parts.filter(Boolean), notes.join("\n")].join("\n\n");
}
