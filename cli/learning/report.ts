import { clipMiddle } from "../../src/api/text.ts";
import { totalTokens } from "../../src/api/usage.ts";
import type { Result } from "./results.ts";
import { type Estimate, estimateDifference, estimateScore, meanOf } from "./statistics.ts";
import type { Trial } from "./trial.ts";

export interface ReportedRun extends Omit<Result, "key" | "retry" | "faults"> {
  /** Into the report's `tasks`. */
  task_index: number;
  score: number | null;
}

export interface Summary {
  agent: string;
  runs: number;
  /** Runs with a null reward. They count in no mean. */
  unscored: number;
  score: Estimate | null;
  /** From the first agent, on the tasks where both have a score. */
  difference: Estimate | null;
  /** Means for a run. */
  turns: number | null;
  tokens: number | null;
  cost: number | null;
  seconds: number | null;
}

export interface Report {
  file: string;
  tasks: { id: string; input: string }[];
  agents: Summary[];
  runs: ReportedRun[];
}

export function reportOf(file: string, trials: Trial[], results: Map<string, Result>): Report {
  const tasks = [...new Set(trials.map(({ task }) => task))];
  const places = new Map(tasks.map((task, at) => [task, at]));
  const runs = trials.map(({ key, task }): ReportedRun => {
    const { key: _, retry, faults, ...result } = results.get(key) as Result;
    return {
      ...result,
      task: task.id,
      task_index: places.get(task) ?? 0,
      score: result.reward?.score ?? null,
    };
  });
  const byAgent = [...Map.groupBy(runs, ({ agent }) => agent)];
  const first = scoresByTask(byAgent[0]?.[1] ?? []);
  return {
    file,
    tasks: tasks.map(({ id, input }) => ({ id, input: clipMiddle(input, 1000) })),
    agents: byAgent.map(([agent, own], at) => summarise(agent, own, at > 0 ? first : new Map())),
    runs,
  };
}

function summarise(agent: string, runs: ReportedRun[], baseline: Map<number, number>): Summary {
  const scored = runs.filter(({ score }) => score !== null);
  const scores = scoresByTask(runs);
  const differences = [...scores].flatMap(([task, score]) => {
    const other = baseline.get(task);
    return other === undefined ? [] : score - other;
  });
  return {
    agent,
    runs: runs.length,
    unscored: runs.length - scored.length,
    score: estimateScore([...scores.values()]),
    difference: estimateDifference(differences),
    turns: meanOf(scored.map(({ turns }) => turns)),
    tokens: meanOf(scored.map(({ usage }) => totalTokens(usage))),
    cost: meanOf(scored.map(({ usage }) => usage.cost)),
    seconds: meanOf(scored.map(({ seconds }) => seconds)),
  };
}

/** Repeats of one task are not independent, so each task counts once. */
function scoresByTask(runs: ReportedRun[]): Map<number, number> {
  const means = [...Map.groupBy(runs, (run) => run.task_index)].flatMap(([task, repeats]) => {
    const mean = meanOf(repeats.flatMap(({ score }) => score ?? []));
    return mean === null ? [] : [[task, mean] as const];
  });
  return new Map(means);
}
