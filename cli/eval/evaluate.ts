import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { count, print, printJson, table, tell } from "../terminal.ts";
import { forEach } from "./batch.ts";
import { cellsOf, notesOf } from "./figures.ts";
import { isGradedByReply, mustRunAlone, refusalOf } from "./isolation.ts";
import { pageOf } from "./page.ts";
import { contentOf, type Plan, type Trial, trialsOf } from "./plan.ts";
import { type Report, reportOf } from "./report.ts";
import { isScored, Results } from "./results.ts";
import { type Grading, readTasks, type Task, warnOfIdleJudge } from "./tasks.ts";
import { runTrial } from "./trial.ts";

interface Options extends ConnectionOptions, Grading, Plan {
  limit?: number;
  concurrency: number;
  out?: string;
  fresh?: boolean;
  json?: boolean;
}

export async function evaluate(file: string, options: Options): Promise<void> {
  const tasks = readTasks(file, options);
  warnOfIdleJudge(tasks, options);
  const baton = connect(options);
  const trials = await trialsOf(baton, tasks.slice(0, options.limit), options);
  const folder = options.out ?? path.join("evals", path.parse(file).name);
  const results = await Results.open(folder, options.fresh);
  const vouchFor = (sound: Task[]) => results.setTasks(sound.map((one) => contentOf(one, options)));
  vouchFor(tasks);

  async function play(trial: Trial): Promise<void> {
    const result = await runTrial(baton, results, trial);
    results.add(result);
    const refusal = refusalOf(trial.task, result);
    if (!refusal) return;
    // A reply that scored on one of its kind may have been a claim with no deed.
    if (isGradedByReply(trial.task)) vouchFor(tasks.filter((task) => !isGradedByReply(task)));
    throw refusal;
  }

  const open = trials.filter((trial) => !isScored(results.of(trial)));
  const done = trials.length - open.length;
  if (done > 0)
    tell(`Going on from ${count(done, "run")} in ${folder}. --fresh would start again.`);
  const { together = [], alone = [] } = Object.groupBy(open, ({ task }) =>
    mustRunAlone(task, options) ? "alone" : "together",
  );
  if (alone.length > 1 && options.concurrency > 1) {
    tell(
      "Tasks with a setup run one at a time. If it makes a world for each episode, give --independent.",
    );
  }
  try {
    // Those that only read go first, while nothing has changed what they read.
    await forEach(together, { label: "runs", concurrency: options.concurrency, done }, play);
    await forEach(alone, { label: "runs", concurrency: 1, done: done + together.length }, play);
  } catch (error) {
    tell(
      `Stopped. What was done is kept in ${folder}, and the next evaluation goes on from there.`,
    );
    throw error;
  }
  await publish(reportOf(file, trials, results), folder, baton.url, options);
}

async function publish(
  report: Report,
  folder: string,
  url: string,
  { json }: Options,
): Promise<void> {
  const nulls = report.runs.filter((run) => run.score === null);
  const isEmpty = nulls.length === report.runs.length;
  const [data, page] = [path.join(folder, "report.json"), path.join(folder, "report.html")];
  if (json) printJson(report);
  else
    print(
      [table(cellsOf(report), 1), report.verdict?.text ?? [], notesOf(report)].flat().join("\n"),
    );
  if (isEmpty && existsSync(data)) {
    tell(`The earlier reports in ${folder} stay as they were.`);
  } else {
    writeFileSync(data, `${JSON.stringify(report, null, 2)}\n`);
    writeFileSync(page, await pageOf(report, url));
    tell(`Reports: ${page} and report.json`);
  }
  if (nulls.length === 0) return;
  const warning = `${count(nulls.length, "run")} got no score. The same command tries those again. The first cause: ${nulls[0]?.reward?.error?.message}`;
  if (isEmpty) throw new CliError(warning);
  tell(warning);
}
