import type { Grade } from "../../src/api/grades.ts";
import type { ToolCall } from "../../src/api/servers.ts";
import { clipMiddle, textOf } from "../../src/api/text.ts";
import { totalTokens } from "../../src/api/usage.ts";
import { count } from "../terminal.ts";
import type { Trial } from "./plan.ts";
import type { Result, Results } from "./results.ts";
import {
  differencesOf,
  type Estimate,
  estimateDifference,
  estimateScore,
  meanOf,
  type Scores,
} from "./statistics.ts";
import { type Verdict, verdictOn } from "./verdict.ts";

const TEXT_CHARACTERS = 1_000;

type Bookkeeping = "key" | "content" | "judging" | "readOnly" | "retry" | "faults";

export interface ReportedRun extends Omit<Result, Bookkeeping> {
  /** Into the report's `tasks`. */
  task_index: number;
  score: number | null;
}

export interface Summary {
  agent: string;
  runs: number;
  /** Runs with a null reward. They count in no mean. */
  unscored: number;
  /** Why its score is withheld, if it is. */
  unranked: string | null;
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
  /** `expected` is what a task's grade asks for, in words. */
  tasks: { id: string; input: string; expected: string }[];
  agents: Summary[];
  verdict: Verdict | null;
  runs: ReportedRun[];
}

interface Entry extends Pick<Summary, "agent" | "unranked"> {
  runs: ReportedRun[];
  scores: Scores;
}

export function reportOf(file: string, trials: Trial[], results: Results): Report {
  const tasks = [...new Set(trials.map(({ task }) => task))];
  const places = new Map(tasks.map((task, at) => [task, at]));
  const runs = trials.map((trial): ReportedRun => {
    const { task } = trial;
    const { key, content, judging, readOnly, retry, faults, ...result } = results.of(
      trial,
    ) as Result;
    return {
      ...result,
      task: task.id,
      task_index: places.get(task) ?? 0,
      score: result.reward?.score ?? null,
    };
  });
  const byAgent = [...Map.groupBy(runs, ({ agent }) => agent)];
  const scores = new Map(byAgent.map(([agent, own]) => [agent, scoresByTask(own)]));
  const entries = byAgent.map(([agent, own]): Entry => {
    const unranked = whyUnranked(own, scores, tasks.length);
    return { agent, runs: own, unranked, scores: unranked ? new Map() : scoresByTask(own) };
  });
  return {
    file,
    tasks: tasks.map(({ id, input, grade }) => ({
      id,
      input: clipMiddle(input, TEXT_CHARACTERS),
      expected: clipMiddle(expectedBy(grade), TEXT_CHARACTERS),
    })),
    agents: entries.map((entry, at) => summarise(entry, at > 0 ? entries[0] : undefined)),
    verdict: verdictOn(entries),
    runs,
  };
}

function expectedBy({ answer, calls, tests, verify, rubric }: Grade): string {
  const shown = ({ server, tool, arguments: given = {} }: ToolCall) =>
    `${server}/${tool} ${JSON.stringify(given)}`;
  if (answer !== undefined) return textOf(answer);
  if (calls) return calls.map(shown).join("\n") || "No call that changes anything";
  if (tests) return `Code that passes:\n${tests}`;
  if (verify) return `A pass from ${shown(verify)}`;
  const criteria = rubric?.criteria.map(({ name, description }) => `${name}: ${description}`);
  return criteria?.join("\n") ?? "A high score from the judge";
}

/** The tasks that an agent lost need not be like the rest: an endpoint times out on the long ones. */
function whyUnranked(runs: ReportedRun[], all: Map<string, Scores>, tasks: number): string | null {
  const own = scoresByTask(runs);
  const lost = runs.find(({ task_index }) => !own.has(task_index));
  if (!lost) return null;
  const mean = (scores: Iterable<number>) => meanOf([...scores]) ?? 0;
  const [passed] =
    [...all].find(([, other]) => {
      const atWorst = mean(other.keys().map((task) => own.get(task) ?? 0));
      return atWorst < mean(other.values()) && mean(other.values()) < mean(own.values());
    }) ?? [];
  if (passed === undefined && own.size >= tasks / 2) return null;
  const lead = passed === undefined ? "" : `, and may lead ${passed} only for that`;
  const cause = (lost.reward?.error ?? lost.error)?.message ?? "unknown";
  return `It has no score on ${tasks - own.size} of ${count(tasks, "task")}${lead}. The first cause: ${cause}`;
}

function summarise({ agent, runs, unranked, scores }: Entry, baseline?: Entry): Summary {
  const scored = runs.filter(({ score }) => score !== null);
  const differences = baseline ? differencesOf(scores, baseline.scores) : [];
  return {
    agent,
    runs: runs.length,
    unscored: runs.length - scored.length,
    unranked,
    score: estimateScore([...scores.values()]),
    difference: estimateDifference(differences),
    turns: meanOf(scored.map(({ turns }) => turns)),
    tokens: meanOf(scored.map(({ usage }) => totalTokens(usage))),
    cost: meanOf(scored.map(({ usage }) => usage.cost)),
    seconds: meanOf(scored.map(({ seconds }) => seconds)),
  };
}

/** Repeats of one task are not independent, so each task counts once. */
function scoresByTask(runs: ReportedRun[]): Scores {
  const means = [...Map.groupBy(runs, (run) => run.task_index)].flatMap(([task, repeats]) => {
    const mean = meanOf(repeats.flatMap(({ score }) => score ?? []));
    return mean === null ? [] : [[task, mean] as const];
  });
  return new Map(means);
}
