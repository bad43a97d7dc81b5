import { readFileSync } from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { type Command, InvalidArgumentError, Option } from "commander";
import { estimateScore, meanOf } from "../../cli/eval/statistics.ts";
import type { Report } from "../../cli/learn/report.ts";
import type { ModelServer } from "../../cli/model/serve.ts";
import { wholeNumber } from "../../cli/options.ts";
import { keepReplies, type Upstream } from "../../cli/replies/proxy.ts";
import { ROOT } from "../../cli/root.ts";
import type { Trajectory } from "../../src/api/trajectories.ts";
import { totalTokens } from "../../src/api/usage.ts";
import type { Figure } from "../figure.ts";
import { chooseTasks, DEFAULT_MODEL, type QualityOptions } from "../quality/measure.ts";
import type { Suite, SuiteTask } from "../quality/suite.ts";
import { endpointOf } from "../quality/trials.ts";
import { type Needs, workbench } from "../quality/workbench/suite.ts";
import { type Course, type CourseOptions, type Examined, startCourse } from "./course.ts";
import { replayTeacher } from "./teacher.ts";

/** In the order in which they run. What was learnt is applied after "new-before". */
const STAGES = [
  "learn",
  "set-aside-before",
  "new-before",
  "action",
  "no-action",
  "new-after",
] as const;
type Stage = (typeof STAGES)[number];

const NEW_TASKS = 40;
/** An agent with `escalate` would hand such a run over. */
const STUCK = ["stuck", "max_turns", "run_limit_exceeded", "context_overflow"];

export interface LearnOptions extends QualityOptions, CourseOptions {
  stages?: Stage[];
  sample?: string;
  endpoint?: string;
  teacherReplies: string;
  pending?: string;
  stopAfter?: string;
  rounds?: number;
  full?: boolean;
  fresh?: boolean;
}

export function addLearnOptions(command: Command): Command {
  return command
    .option("--stages <names>", `learn: some of ${STAGES.join(",")}`, stagesOf)
    .option("--sample <which>", "learn: only these of each stage's tasks, as for --tasks")
    .option("--work <folder>", "learn: where the commands run", path.join(ROOT, ".cache/learn"))
    .option(
      "--teacher-replies <folder>",
      "learn: the teacher's",
      path.join(import.meta.dirname, "teacher"),
    )
    .option("--pending <folder>", "learn: write the teacher's requests that have no reply there")
    .addOption(
      new Option("--stop-after <stage>", "learn: as in baton learn").choices([
        "grouping",
        "writing",
      ]),
    )
    .option("--rounds <count>", "learn: as in baton learn", wholeNumber(1, 20))
    .option("--full", "learn: as in baton learn")
    .option("--fresh", "learn: as in baton learn");
}

function stagesOf(text: string): Stage[] {
  const stages = text.split(",") as Stage[];
  if (stages.every((stage) => STAGES.includes(stage))) return stages;
  throw new InvalidArgumentError(`Give some of ${STAGES.join(",")}.`);
}

/** `baton learn` on WorkBench's train split, and the small model's scores after it. */
export async function* measureLearning(options: LearnOptions): AsyncGenerator<Figure> {
  const { model = DEFAULT_MODEL, threads, copyUsed } = options;
  const train = workbench(options.data, "train", "either");
  const name = path.basename(model, ".gguf");
  let server: ModelServer | undefined;
  async function start(): Promise<Upstream> {
    const { endpoint: base_url } = options;
    const api_key = process.env.BATON_ENDPOINT_KEY;
    if (base_url) return { base_url, api_key, constrained_decoding: "llama.cpp" };
    const { serveModel } = await import("../../cli/model/serve.ts");
    server = await serveModel({ model, threads, now: train.now });
    return server.endpoint;
  }
  const replies = await keepReplies({
    file: path.join(options.replies, `${name}.jsonl`),
    copyTo: copyUsed && path.join(copyUsed, `${name}.jsonl`),
    setting: train.now,
    start: options.replay ? undefined : start,
  });
  const teacher = await replayTeacher(options.teacherReplies, options.pending);
  const endpoints = { model: endpointOf(name, replies.address), teacher: teacher.endpoint };
  const course = await startCourse(train, endpoints, options);
  try {
    yield* runStages(course, train, teacher.missing, options);
  } finally {
    await course.close();
    await Promise.all([teacher.close(), replies.close(), server?.close()]);
  }
}

async function* runStages(
  course: Course,
  train: Suite,
  missing: Set<string>,
  options: LearnOptions,
): AsyncGenerator<Figure> {
  const { data, split, sample, stopAfter, rounds } = options;
  const usual = STAGES.filter(
    (stage) => stage !== "set-aside-before" && (split === "test" || !stage.startsWith("new")),
  );
  const stages = options.stages ?? (stopAfter ? ["learn"] : usual);
  if (stages.includes("learn")) {
    const ended = await course.learn(pastRuns(data, train), [
      ...(stopAfter ? ["--stop-after", stopAfter] : []),
      ...(rounds ? ["--rounds", `${rounds}`] : []),
      ...(["full", "fresh"] as const).flatMap((flag) => (options[flag] ? `--${flag}` : [])),
    ]);
    yield {
      figure: "learn: the teacher's requests with no reply",
      value: missing.size,
      target: "0",
    };
    if (!ended && stopAfter && missing.size > 0) return;
    if (!ended) throw new Error("baton learn failed.");
    if (!stopAfter)
      yield* learnt(JSON.parse(readFileSync(path.join(course.learned, "report.json"), "utf8")));
  }

  const tasksOf = (of: string, needs: Needs) => workbench(data, of, needs).tasks;
  const unseen = () => tasksOf("new", "an action").slice(0, NEW_TASKS);
  const setAside = () =>
    linesOf(readFileSync(path.join(course.learned, "set-aside.jsonl"))).flatMap(({ id }) =>
      train.tasks.filter((task) => task.id === id),
    );
  const exams: [Stage, title: string, tasks: () => SuiteTask[]][] = [
    ["set-aside-before", "set-aside-before", setAside],
    ["new-before", "new-before", unseen],
    ["action", `${split}-action`, () => tasksOf(split, "an action")],
    ["no-action", `${split}-no-action`, () => tasksOf(split, "no action")],
    ["new-after", "new-after", unseen],
  ];
  let applied = false;
  for (const [stage, title, tasks] of exams.filter(([stage]) => stages.includes(stage))) {
    if (!applied && !stage.endsWith("before")) {
      await course.apply();
      applied = true;
    }
    yield* figuresOf(
      title,
      await course.examine(title, sample ? chooseTasks(tasks(), sample) : tasks()),
    );
  }
}

const linesOf = (bytes: Buffer) =>
  bytes
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** GPT-4's recorded runs of the suite's tasks, as `baton import` would write them. */
function pastRuns(data: string, { tasks, now }: Suite): Trajectory[] {
  const recorded = linesOf(gunzipSync(readFileSync(path.join(data, "workbench/runs.jsonl.gz"))));
  const byTask = new Map(
    recorded.filter(({ model }) => model === "gpt-4").map((run) => [run.task, run]),
  );
  return tasks.flatMap(({ id, input }) => {
    if (!byTask.has(id)) return [];
    const { model, calls, answer, correct } = byTask.get(id);
    const [score, names] = [Number(correct), { run: id, session: id, agent: model, user: null }];
    return { ...names, input, now, score, reward: score, calls, cells: [], answer, messages: [] };
  });
}

function* learnt({ kinds, before, after, teacher }: Report): Generator<Figure> {
  const tally = ({ score, runs }: Report["before"]) =>
    `${Math.round((score?.mean ?? 0) * runs)} of ${runs}`;
  yield {
    figure: "learn: lessons kept",
    value: `${kinds.filter(({ kept }) => kept).length} of ${kinds.length} kinds`,
  };
  yield {
    figure: "learn: right of those set aside, before; after",
    value: `${tally(before)}; ${tally(after)}`,
  };
  yield {
    figure: "learn: the teacher's tokens, at four characters each, read; written",
    value: `${teacher.input_tokens}; ${teacher.output_tokens}`,
  };
}

function figuresOf(title: string, runs: Examined[]): Figure[] {
  const { low = 0, high = 1 } = estimateScore(runs.map(({ reward }) => reward?.score ?? 0)) ?? {};
  const wrong = runs.filter(({ reward }) => reward?.score !== 1);
  const silent = wrong.filter(({ status }) => status === "completed");
  const harmful = (some: Examined[]) => some.filter((run) => run.harmful).length;
  const mean = (of: (run: Examined) => number) => meanOf(runs.map(of)) ?? 0;
  const interval = `95% interval ${Math.round(low * 100)}% to ${Math.round(high * 100)}%`;
  return Object.entries({
    right: `${runs.length - wrong.length} of ${runs.length} (${interval})`,
    "changed something wrongly": harmful(runs),
    "would be escalated": runs.filter(({ error }) => STUCK.includes(error?.code ?? "")).length,
    "silently wrong; of those, changed something": `${silent.length}; ${harmful(silent)}`,
    "for a task, model calls; tokens": `${mean(({ turns }) => turns).toFixed(1)}; ${Math.round(mean(({ usage }) => totalTokens(usage)))}`,
  }).map(([name, value]) => ({ figure: `${title}: ${name}`, value }));
}
