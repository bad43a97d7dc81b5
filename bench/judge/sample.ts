import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Json } from "../../src/api/json.ts";
import type { Trajectory } from "../../src/api/trajectories.ts";
import { workbench } from "../quality/workbench/suite.ts";

/** A run as it was recorded for WorkBench's paper, with the verdict of WorkBench's own scorer. */
interface Recorded {
  task: string;
  model: string;
  calls: { server: string; tool: string; arguments: Json; result: Json }[];
  answer: string | null;
  error: string | null;
  correct: boolean;
}

/**
 * `count` runs that ended without an error, half of them right. About half of all right runs are of
 * tasks that need no action, so a judge could score well by liking idleness. Here such tasks have
 * the same share among the right and the wrong, which is their share of the split.
 */
export function sampleRuns(data: string, split: string, count: number) {
  const { tasks, now } = workbench(data, split, "either");
  const idle = new Set(workbench(data, split, "no action").tasks.map(({ id }) => id));
  const inputs = new Map(tasks.map(({ id, input }) => [id, input]));
  const runs = gunzipSync(readFileSync(join(data, "workbench/runs.jsonl.gz")))
    .toString()
    .trim()
    .split("\n")
    .map((line): Recorded => JSON.parse(line))
    .filter(({ task, error }) => inputs.has(task) && !error)
    .map((run) => ({
      ...run,
      id: `${run.task} ${run.model}`,
      input: inputs.get(run.task) ?? "",
      now,
    }))
    .map((run) => ({ ...run, order: createHash("sha256").update(run.id).digest("hex") }))
    .sort((a, b) => (a.order < b.order ? -1 : 1));

  const half = (correct: boolean, size: number) => {
    const ofIdle = Math.round((size * idle.size) / tasks.length);
    const first = (isIdle: boolean, most: number) =>
      runs.filter((run) => run.correct === correct && idle.has(run.task) === isIdle).slice(0, most);
    return [...first(true, ofIdle), ...first(false, size - ofIdle)];
  };
  const chosen = new Set([
    ...half(true, Math.floor(count / 2)),
    ...half(false, Math.ceil(count / 2)),
  ]);
  if (chosen.size < count) {
    throw new Error(`The split "${split}" has too few right runs for --runs ${count}. Lower it.`);
  }
  return runs.filter((run) => chosen.has(run));
}

/** The fields of an exported line that `baton judge` reads. */
export function lineOf(run: ReturnType<typeof sampleRuns>[number]) {
  const { id, input, now, calls, answer, correct } = run;
  const line = { run: id, input, now, answer: answer ?? "", score: Number(correct) };
  return { ...(line satisfies Partial<Trajectory>), calls };
}
