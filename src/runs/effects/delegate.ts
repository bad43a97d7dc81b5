import { BatonError, errorBodyOf } from "../../api/errors.ts";
import type { RunPosition } from "../../api/event-type.ts";
import type { BodyOf } from "../../api/events.ts";
import { LIMITS } from "../../api/limits.ts";
import type { Run } from "../../api/runs.ts";
import { NO_USAGE, totalTokens, type Usage } from "../../api/usage.ts";
import type { Wait } from "../../api/waits.ts";
import { type ChildKey, type ChildOutcome, childStartedKey, relayedKey } from "../journal/keys.ts";
import type { ReplaySettings } from "../journal/run-store.ts";
import { type ChildSession, type ChildTask, childOf } from "../session-services.ts";
import type { Meter } from "../spending/meter.ts";
import type { ParentReply } from "../spending/parent-link.ts";
import { workerContext } from "../tracing/ids.ts";
import { abridged, RECORD_CHARACTERS } from "../views/change-text.ts";
import type { ChildRun } from "../views/served.ts";
import type { Attempt } from "./attempt.ts";
import { waitForCredential } from "./authorization.ts";
import type { EffectScope } from "./effect-scope.ts";
import { wait, withdrawWaits } from "./wait.ts";

export interface Delegation {
  agent: string;
  place: RunPosition;
  /** Not called again when the run is recovered or resumed. */
  input(): string;
  /** Set if this run is a replay of a past one. It gives the worker's replay settings. */
  replay?(): Promise<ReplaySettings>;
}

/**
 * Has another agent do a task, in a child session. The parent asks for the child's outcome until
 * it has it, so the parent's own recovery covers a crash of either.
 */
export async function delegate(
  scope: EffectScope,
  key: ChildKey,
  delegation: Delegation,
): Promise<ChildOutcome> {
  const finished = await scope.attempt.compositeStep(key, () => runChild(scope, key, delegation));
  const { changes: _, served: __, ...outcome } = finished.detail;
  return outcome;
}

async function runChild(scope: EffectScope, key: ChildKey, delegation: Delegation) {
  const { attempt } = scope;
  const { record } = attempt;
  const started = await attempt.step(childStartedKey(key), () => (seq) => ({
    event: {
      type: "child.started",
      ...delegation.place,
      child: `child_${seq}`,
      agent: delegation.agent,
    },
    detail: delegation.input(),
  }));
  const { child } = started.event;
  const input = started.detail;

  const { output, error, usage, files, served } = await follow(
    scope,
    key,
    started.event,
    input,
    delegation.replay,
  ).catch((error) => {
    const usage = record.children.get(child)?.usage ?? NO_USAGE;
    return { output: null, error: errorBodyOf(error), usage, files: [], served: undefined };
  });
  withdrawWaits(attempt, key);
  const session = childOf(scope.services, record.id, child);
  const changes = abridged(await attempt.work(() => session.childChanges()), RECORD_CHARACTERS);
  const written = files.length > 0 ? await attempt.work(() => session.childFiles()) : undefined;
  const outcome = error ? { error, acted: usage.tool_calls > 0 } : { output };
  const finished = attempt.append(key, {
    event: { type: "child.finished", child, usage, error: error ?? undefined },
    detail: { ...outcome, changes, served },
    alongside: written && scope.files.adopt(written).commit,
  });
  scope.meter.releaseChild(child);
  return finished;
}

/** Follows the child's run to its end, and meanwhile puts its questions to this run's caller. */
async function follow(
  scope: EffectScope,
  key: ChildKey,
  { child, agent, round, step }: BodyOf<"child.started">,
  input: string,
  replay: Delegation["replay"],
): Promise<ChildRun> {
  const { attempt, services } = scope;
  const { id, settings } = attempt.record;
  const depth = (settings.parent?.depth ?? 1) + 1;
  if (depth > LIMITS.agentDepth) {
    throw new BatonError("max_depth", `Agents may nest ${LIMITS.agentDepth} deep at most.`);
  }
  const parent = {
    session: services.session,
    run: id,
    child,
    depth,
    trace: workerContext(attempt.record, key),
  };
  const { user, timezone, context, now, readOnly, scheduled } = settings;
  const files = scope.files.forWorkers();
  const lent = files.length > 0 ? files : undefined;
  const task = {
    agent,
    input,
    parent,
    replay: await replay?.(),
    lent,
    scheduled,
    user,
    timezone,
    context,
    now,
    read_only: readOnly,
  };
  const session = childOf(services, id, child);

  scope.meter.budget.release();

  const relay = async (run: Run, question: Wait) => {
    const asked = { ...question, worker: question.worker ?? agent, round, step };
    const under = relayedKey(key, question.id);
    const answer = await (asked.kind === "authorization"
      ? waitForCredential(scope, under, asked)
      : wait(attempt, under, () => asked));
    await attempt.work(() => session.answerChild(run.id, question.id, answer));
  };
  const relays = new Map<string, Promise<void>>();
  for (;;) {
    const run = await attempt.work(() => untilAtRest(scope.meter, child, session, task));
    if (run.status !== "waiting") return run;
    noteUsage(attempt, child, run.usage);
    scope.meter.releaseChild(child);
    const open = run.waiting_for.map((question) => {
      const relayed = relays.get(question.id) ?? relay(run, question);
      relays.set(question.id, relayed);
      return relayed;
    });
    await Promise.race(open);
  }
}

/** Meanwhile it answers the child's reports, since this run's caps bind the child's model calls. */
async function untilAtRest(meter: Meter, child: string, session: ChildSession, task: ChildTask) {
  for (let reply: ParentReply | undefined; ; ) {
    const news = await session.followChild(task, reply);
    if ("run" in news) return news.run;
    const { id } = news.report;
    reply = await meter.receiveReport(child, news.report).then(
      (granted) => ({ id, granted }),
      (error) => ({ id, error: errorBodyOf(error) }),
    );
  }
}

/** A child's reports go with its model calls, so by the time it waits it may have done more. */
function noteUsage(attempt: Attempt, child: string, usage: Usage): void {
  const known = attempt.record.children.get(child)?.usage ?? NO_USAGE;
  const grown = totalTokens(usage) > totalTokens(known) || usage.tool_calls > known.tool_calls;
  if (grown) attempt.emit({ event: { type: "child.progressed", child, usage } });
}
