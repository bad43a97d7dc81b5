import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import path from "node:path";
import type { Baton } from "../../client/index.ts";
import { namesUsedBy } from "../../src/api/agents.ts";
import { type ConnectionOptions, connect, unless } from "../connection.ts";
import { CliError } from "../errors.ts";
import { count, print, printJson, table, tell } from "../terminal.ts";
import { forEach } from "./batch.ts";
import { cellsOf } from "./figures.ts";
import { pageOf } from "./page.ts";
import { type Report, reportOf } from "./report.ts";
import { Results } from "./results.ts";
import { type Grading, readTasks, type Task } from "./tasks.ts";
import { runTrial, type Trial } from "./trial.ts";

interface Options extends ConnectionOptions, Grading {
  agent: string[];
  limit?: number;
  repeat: number;
  concurrency: number;
  approve?: boolean;
  out?: string;
  fresh?: boolean;
  json?: boolean;
}

/** A local model's port changes with every start, so it says nothing of the model. */
const LOOPBACK = /^https?:\/\/(?:127\.0\.0\.1|localhost|\[::1\])(?:[:/]|$)/;

export async function evaluate(file: string, options: Options): Promise<void> {
  const { concurrency, approve = false } = options;
  const tasks = readTasks(file, options).slice(0, options.limit);
  const baton = connect(options);
  const trials = await trialsOf(baton, tasks, options);
  const folder = options.out ?? path.join("evals", path.parse(file).name);
  const results = await Results.open(folder, options.fresh);

  const open = trials.filter(
    ({ key }) => typeof results.latest.get(key)?.reward?.score !== "number",
  );
  const done = trials.length - open.length;
  if (done > 0)
    tell(`Going on from ${count(done, "run")} in ${folder}. --fresh would start again.`);
  await forEach(open, { label: "runs", concurrency, done }, async (trial) => {
    results.add(await runTrial(baton, results, trial, approve));
  }).catch((error) => {
    tell(`Stopped. What was done is kept in ${folder}, and the same command goes on from there.`);
    throw error;
  });

  const report = reportOf(file, trials, results.latest);
  writeFileSync(path.join(folder, "report.json"), `${JSON.stringify(report, null, 2)}\n`);
  writeFileSync(path.join(folder, "report.html"), await pageOf(report));
  if (options.json) printJson(report);
  else print(table(cellsOf(report), 1));
  tell(`Reports: ${path.join(folder, "report.html")} and report.json`);
  warnOfNulls(report);
}

/** Task by task, so that every agent meets the same load. */
async function trialsOf(baton: Baton, tasks: Task[], options: Options): Promise<Trial[]> {
  const agents = options.agent;
  const setups = await Promise.all(agents.map((agent) => setupOf(baton, agent)));
  const seen = new Map<string, number>();
  return tasks.flatMap((task) => {
    const content = hashOf([task.input, task.grade, options.approve]);
    const copy = seen.get(content) ?? 0;
    seen.set(content, copy + 1);
    return Array.from({ length: options.repeat }).flatMap((_, repeat) =>
      agents.map((agent, at) => ({
        task,
        agent,
        key: hashOf([agent, setups[at], content, copy, repeat]),
      })),
    );
  });
}

/** All that would make an agent's earlier results stale. A key that may only run can read none of it. */
async function setupOf(baton: Baton, name: string, depth = 1): Promise<string> {
  const agent = await unless("forbidden", baton.agents.get(name));
  if (!agent || depth > 3) return "";
  const { endpoints, agents } = namesUsedBy(agent);
  const models = endpoints.map(async (endpoint) => {
    const { base_url = "", ...model } = await baton.endpoints.get(endpoint);
    return LOOPBACK.test(base_url) ? model : { ...model, base_url };
  });
  const workers = [...new Set(agents)].map((worker) => setupOf(baton, worker, depth + 1));
  return hashOf([agent, await Promise.all([...models, ...workers])]);
}

function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}

function warnOfNulls({ runs }: Report): void {
  const nulls = runs.filter((run) => run.score === null);
  if (nulls.length === 0) return;
  const warning = `${count(nulls.length, "run")} got no score. The same command tries those again. The first cause: ${nulls[0]?.reward?.error?.message}`;
  if (nulls.length === runs.length) throw new CliError(warning);
  tell(warning);
}
