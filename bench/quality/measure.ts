import path from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ModelServer } from "../../cli/model/serve.ts";
import { wholeNumber } from "../../cli/options.ts";
import { type Figure, printFigure } from "../figure.ts";
import { AGENTS, APP } from "./arms.ts";
import { bfcl } from "./bfcl/suite.ts";
import { desk } from "./desk.ts";
import { figuresOf, progressOf, transcriptOf } from "./report.ts";
import type { Suite, SuiteTask } from "./suite.ts";
import { runTrials, type Trial } from "./trials.ts";
import { workbench } from "./workbench/suite.ts";

export const DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B";

type Split = "dev" | "test";

const SUITES = {
  bfcl: (data, split) => bfcl("bfcl", data, split),
  "bfcl-own": (data, split) => bfcl("bfcl-own", data, split),
  "bfcl-irrelevance": (data, split) => bfcl("bfcl-irrelevance", data, split),
  workbench: (data, split) => workbench(data, split),
  "workbench-no-action": (data, split) => workbench(data, split, "no action"),
  desk,
} satisfies Record<string, (data: string, split: Split) => Suite>;

export interface QualityOptions {
  data: string;
  suite: keyof typeof SUITES;
  split: Split;
  tasks: string;
  arms: string[];
  model?: string;
  threads?: number;
  transcripts?: boolean;
  replies: string;
  replay?: boolean;
  copyUsed?: string;
}

export function addQualityOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--suite <name>", "quality: the tasks")
        .choices(Object.keys(SUITES))
        .default("bfcl"),
    )
    .addOption(
      new Option("--split <name>", "quality: tune on dev only")
        .choices(["dev", "test"])
        .default("dev"),
    )
    .option(
      "--tasks <which>",
      "quality: the first so many, a range such as 21-40, or ids with commas",
      "20",
    )
    .option("--arms <names>", `quality: some of ${ARMS.join(",")}`, armsOf, [APP, "baton"])
    .option("--threads <count>", "quality: the model's threads", wholeNumber(1, 1024))
    .option(
      "--replies <folder>",
      "quality: where replies are kept",
      path.join(import.meta.dirname, "replies"),
    )
    .option("--replay", "quality: stop at a request that has no kept reply, and start no model")
    .option("--copy-used <folder>", "quality: also write the replies that are used there");
}

const ARMS = [APP, ...Object.keys(AGENTS)];

function armsOf(text: string): string[] {
  const arms = [...new Set(text.split(","))];
  if (arms.every((arm) => ARMS.includes(arm))) return arms;
  throw new InvalidArgumentError(`Give some of ${ARMS.join(",")}.`);
}

/** A real model on public tasks, in Baton and in the obvious app. */
export async function* measureQuality(options: QualityOptions): AsyncGenerator<Figure> {
  const { model = DEFAULT_MODEL, threads, copyUsed } = options;
  const whole = SUITES[options.suite](options.data, options.split);
  const suite = { ...whole, tasks: chooseTasks(whole.tasks, options.tasks) };
  const name = path.basename(model, ".gguf");
  let server: ModelServer | undefined;
  const start = async () => {
    const { serveModel } = await import("../../cli/model/serve.ts");
    server = await serveModel({ model, threads, now: suite.now });
    return server.endpoint;
  };
  const running = runTrials(suite, options.arms, {
    model: name,
    file: path.join(options.replies, `${name}.jsonl`),
    copyTo: copyUsed && path.join(copyUsed, `${name}.jsonl`),
    start: options.replay ? undefined : start,
  });
  const trials: Trial[] = [];
  const figures = () => figuresOf(`${options.suite} ${options.split}, ${name}`, trials);
  // An error or a signal still leaves the figures so far.
  const printSoFar = () => {
    for (const figure of figures()) printFigure(figure);
  };
  process.once("exit", printSoFar).on("SIGINT", interrupt).on("SIGTERM", interrupt);
  try {
    for await (const trial of running) {
      trials.push(trial);
      if (options.transcripts) console.error(transcriptOf(trial));
      console.error(progressOf(trials));
    }
  } finally {
    await server?.close();
  }
  process.off("exit", printSoFar).off("SIGINT", interrupt).off("SIGTERM", interrupt);
  yield* figures();
}

const interrupt = () => process.exit(1);

/** The first so many, a range that counts from 1, or ids. */
export function chooseTasks(tasks: SuiteTask[], which: string): SuiteTask[] {
  const range = /^(?:([1-9]\d*)-)?(\d+)$/.exec(which);
  const chosen = range
    ? tasks.slice(Number(range[1] ?? 1) - 1, Number(range[2]))
    : [...new Set(which.split(","))].map((id) => tasks.find((task) => task.id === id));
  if (chosen.length > 0 && chosen.every((task) => task !== undefined)) return chosen;
  throw new Error(
    `--tasks ${which}: give a count, a range within 1-${tasks.length}, or ids of this split's tasks.`,
  );
}
