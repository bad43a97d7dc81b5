import { setTimeout as sleep } from "node:timers/promises";
import { all, type Baton, type Run, type Session } from "../../client/index.ts";
import { hasEnded } from "../../src/api/runs.ts";
import { clipMiddle, textOf } from "../../src/api/text.ts";
import { NO_USAGE, type Usage } from "../../src/api/usage.ts";
import { unless } from "../connection.ts";
import { patiently } from "./batch.ts";
import type { Result, Results } from "./results.ts";
import type { Task } from "./tasks.ts";

/** One task for one agent, once. */
export interface Trial {
  key: string;
  task: Task;
  agent: string;
}

const OUTPUT_CHARACTERS = 1_000;
const DENIAL = "Nobody is here to approve this.";

/** Asking again for a run that was started before gives that run, so none is paid for twice. */
export async function runTrial(
  baton: Baton,
  results: Results,
  trial: Trial,
  approve: boolean,
): Promise<Result> {
  const { key, task, agent } = trial;
  const before = results.latest.get(key);
  const retry = before ? before.retry + 1 : 0;
  const idempotencyKey = `eval:${results.id}:${key}:${retry}`;
  const { input, grade } = task;

  // With an answer and no faults, only the judge can have been down.
  if (before?.status === "completed" && grade.judge && !before.faults) {
    const session = baton.session(before.session);
    const grading = patiently(() => session.grade(before.run, { grade }, { idempotencyKey }));
    const graded = await unless("not_found", grading);
    if (graded) return { ...before, retry, reward: graded.reward };
  }
  const session = baton.session(idempotencyKey);
  const started = await patiently(() => session.run({ agent, input, grade }, { idempotencyKey }));
  const { id, status, error, reward, output, usage } = await finish(session, started, approve);
  return {
    key,
    retry,
    agent,
    task: task.id,
    session: session.name,
    run: id,
    status,
    error,
    reward,
    output: output === null ? "" : clipMiddle(textOf(output), OUTPUT_CHARACTERS),
    usage: without(usage, reward?.usage ?? NO_USAGE),
    ...(await measure(session)),
  };
}

async function finish(session: Session, started: Run, approve: boolean): Promise<Run> {
  let run = started;
  while (!hasEnded(run.status)) {
    const [wait] = run.waiting_for;
    if (!wait) run = await sleep(500).then(() => session.getRun(run.id));
    else if (approve && wait.kind === "approval")
      run = await session.resume(run.id, { id: wait.id, approve });
    else run = await session.resume(run.id, { id: wait.id, approve: false, reason: DENIAL });
  }
  return run;
}

/** By Baton's clock, from the run's start to the agent's last act, so without queueing or grading. */
async function measure(session: Session): Promise<Pick<Result, "turns" | "seconds" | "faults">> {
  let [turns, start, end, faults] = [0, 0, 0, 0];
  for await (const event of all((page) => session.listEvents(page))) {
    if (event.type === "run.started") start = Date.parse(event.at);
    if (event.type === "model.replied" && event.step === undefined) turns++;
    if (event.type === "step.finished" && event.error) faults++;
    if (event.type === "workflow.rejected" && event.error.code !== "invalid_plan") faults++;
    if (event.type !== "judge.replied" && event.type !== "run.completed")
      end = Date.parse(event.at);
  }
  return { turns, seconds: start && (end - start) / 1000, faults };
}

function without(usage: Usage, part: Usage): Usage {
  const names = Object.keys(usage) as (keyof Usage)[];
  return Object.fromEntries(names.map((name) => [name, usage[name] - part[name]])) as Usage;
}
