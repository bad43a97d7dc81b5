import { setTimeout as sleep } from "node:timers/promises";
import { all, type Baton, type Run, type Session } from "../../client/index.ts";
import { hasEnded } from "../../src/api/runs.ts";
import { clipMiddle, textOf } from "../../src/api/text.ts";
import { NO_USAGE, type Usage } from "../../src/api/usage.ts";
import { unless } from "../connection.ts";
import { patiently } from "./batch.ts";
import { agentIn, hashOf, type Trial } from "./plan.ts";
import { isScored, type Result, type Results } from "./results.ts";

const OUTPUT_CHARACTERS = 1_000;
export const DENIAL = "Nobody is here to approve this.";

/** Asking again for a run that was started before gives that run, so none is paid for twice. */
export async function runTrial(baton: Baton, results: Results, trial: Trial): Promise<Result> {
  const { key, content, judging, task, agent, pinned, readOnly } = trial;
  const retry = results.tries(trial);
  const idempotencyKey = `eval:${results.id}:${hashOf([key, judging, readOnly, ...(pinned ? [pinned] : [])])}:${retry}`;
  const { input, grade, setup, now } = task;

  const before = judging && results.history(trial).findLast(needsOnlyAJudge);
  if (before) {
    const session = baton.session(before.session);
    const grading = patiently(() => session.grade(before.run, { grade }, { idempotencyKey }));
    const graded = await unless("not_found", grading);
    if (graded) return { ...before, retry, judging, reward: graded.reward };
  }
  const session = baton.session(idempotencyKey);
  const request = {
    agent: agentIn(agent).name,
    agent_version: pinned,
    input,
    grade,
    setup,
    now,
    read_only: readOnly,
  };
  const started = await patiently(() => session.run(request, { idempotencyKey }));
  const ended = await finish(session, started, trial.approve);
  const { id, status, error, reward, output, usage } = ended;
  return {
    key,
    content,
    judging,
    readOnly,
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
    ...(await measure(session, trial.approve)),
  };
}

/** With an answer and no faults, a run can lack a score only because the judge was down. */
function needsOnlyAJudge(result: Result): boolean {
  return isScored(result) || (result.status === "completed" && !result.faults);
}

/** Answers a run's waits until it ends. `reply` plays the model, for an external policy. */
export async function finish(
  session: Session,
  started: Run,
  approve: boolean,
  reply?: () => Promise<string>,
): Promise<Run> {
  let run = started;
  while (!hasEnded(run.status)) {
    const [wait] = run.waiting_for;
    if (!wait) run = await sleep(500).then(() => session.getRun(run.id));
    else if (reply && wait.kind === "reply")
      run = await session.resume(run.id, { id: wait.id, reply: await reply() });
    else if (approve && wait.kind === "approval")
      run = await session.resume(run.id, { id: wait.id, approve });
    else run = await session.resume(run.id, { id: wait.id, approve: false, reason: DENIAL });
  }
  return run;
}

/** By Baton's clock, from the agent's start to its last act, so without queueing, setup or grading. */
async function measure(
  session: Session,
  approve: boolean,
): Promise<Pick<Result, "turns" | "seconds" | "faults" | "denied">> {
  let [turns, start, end, faults, denied] = [0, 0, 0, 0, 0];
  for await (const event of all((page) => session.listEvents(page))) {
    if (event.type === "run.started" || event.type === "setup.returned")
      start = Date.parse(event.at);
    if (event.type === "model.replied" && event.step === undefined) turns++;
    if (event.type === "wait.started" && event.wait.kind === "approval" && !approve) denied++;
    if (event.type === "step.finished" && event.error) faults++;
    if (event.type === "workflow.rejected" && event.error.code !== "invalid_plan") faults++;
    if (event.type !== "judge.replied" && event.type !== "run.completed")
      end = Date.parse(event.at);
    if (event.type === "verify.called") break;
  }
  return { turns, seconds: start && (end - start) / 1000, faults, denied };
}

function without(usage: Usage, part: Usage): Usage {
  const names = Object.keys(usage) as (keyof Usage)[];
  return Object.fromEntries(
    names.map((name) => [name, (usage[name] ?? 0) - (part[name] ?? 0)]),
  ) as Usage;
}
