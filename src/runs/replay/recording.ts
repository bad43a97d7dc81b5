import { BatonError } from "../../api/errors.ts";
import { REPLAY_LIMITS } from "../../api/replays.ts";
import { hasEnded, type Run } from "../../api/runs.ts";
import { addUsage, type Usage } from "../../api/usage.ts";
import { knownReadOnly } from "../effects/servers.ts";
import { type Action, callIdentity, questionIdentity, type Recording } from "../journal/actions.ts";
import type { StoredEntry } from "../journal/journal.ts";
import {
  type ActionKey,
  answerKey,
  approvalKey,
  callBegunBy,
  cellActionOf,
  cellOf,
  intentKey,
  keyOf,
} from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";
import { agentOf, type ReplaySettings } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { childOf, type SessionServices } from "../session-services.ts";

/** The idempotency key of a replay's run, by which its session finds it. */
export const REPLAY_KEY = "replay";

/** The settings of the replay that the session was made for, if it was made for one. */
export function replayIn({ runs }: SessionStore): ReplaySettings | undefined {
  const run = runs.withIdempotencyKey(REPLAY_KEY);
  return run && runs.settings(run.id).replay;
}

/** What a run did, for a replay to take its results from, or to be compared with. */
export async function recordingOf(
  store: SessionStore,
  id: string,
  services: SessionServices,
): Promise<Recording> {
  const row = store.row(id);
  const [run, record] = [store.view(row), store.record(row)];
  const actions = hasEnded(run.status) ? await actionsOf(record, services) : [];
  const { catalogVersion, replay } = record.settings;
  const agent = agentOf(record.settings);
  return {
    run: {
      ...run,
      usage: withoutJudge(record),
      seconds: hasEnded(run.status) ? secondsOf(record, actions) : null,
    },
    actions,
    cells: cellsOf(record),
    written: writtenBy(store, run, actions),
    cause: run.error?.code === "step_failed" ? causeOfFailedStep(record) : run.error?.code,
    catalogVersion,
    hasNotes: agent?.kind === "tools" && agent.memory === true && run.user !== null,
    replay,
  };
}

function cellsOf(record: RunView): Recording["cells"] {
  const cells: Recording["cells"] = {};
  for (const entry of record.entries) {
    const elapsed = entry.at - record.queuedAt;
    const key = cellOf(entry);
    if (entry.type === "cell.started")
      cells[key] = { seed: record.get(key).detail.seed, clock: [elapsed] };
    else if (cellActionOf(key, entry) === entry.key) cells[key]?.clock.push(elapsed);
  }
  return cells;
}

/** A file that came from a tool is part of a result, and a candidate may read less. */
function writtenBy({ files }: SessionStore, run: Run, actions: Action[]): Recording["written"] {
  const received = actions.flatMap((action) => {
    const detail = action.kind === "question" ? undefined : action.end?.detail;
    return (detail && "files" in detail && detail.files) || [];
  });
  const receivedIds = new Set(received.map(({ id }) => id));
  const receivedNames = new Set(received.map(({ name }) => name));
  const own = new Map(files.lastWrittenBy(run.id).map(({ name, id }) => [name, id]));
  return run.files
    .map((name) => ({ name, id: own.get(name) }))
    .filter(({ name, id }) => !(id ? receivedIds.has(id) : receivedNames.has(name)));
}

function causeOfFailedStep({ entries }: RunView): string | undefined {
  const errors = entries.map((entry) => entry.type === "step.finished" && entry.event.error);
  return errors.filter((error) => !!error).at(-1)?.code;
}

/** The calls and questions of a run and its workers, in the order in which they began. */
export async function actionsOf(record: RunView, services: SessionServices): Promise<Action[]> {
  const actions: Action[] = [];
  let characters = 0;
  const add = (action: Action) => {
    actions.push(action);
    characters += JSON.stringify(action).length;
    if (characters <= REPLAY_LIMITS.characters) return;
    const message = `The run's calls and their results hold over ${REPLAY_LIMITS.characters} characters. Replay a smaller run.`;
    throw new BatonError("not_replayable", message);
  };
  for (const entry of [...record.entries]) {
    const action = actionAt(record, entry);
    if (action) add(action);
    if (entry.type !== "child.started") continue;
    (await childOf(services, record.id, entry.event.child).childActions()).forEach(add);
  }
  return actions;
}

/** The action that begins at an entry, if any does. */
export function actionAt(record: RunView, entry: StoredEntry): Action | undefined {
  if (entry.type === "wait.started") {
    const { wait } = entry.event;
    // A worker's question is in that worker's own record.
    if (wait.kind === "question" && wait.worker === undefined) {
      const end = record.find(answerKey(wait.id));
      const unrecorded = entry.detail === "unrecorded";
      return {
        ...{ kind: "question", question: wait.question, identity: questionIdentity(wait.question) },
        ...{ from: entry.at, to: end?.at ?? entry.at, unrecorded },
        answer:
          unrecorded || end?.event.answer.outcome === "withdrawn" ? undefined : end?.event.answer,
      };
    }
  }
  if (entry.type === "tool.rejected") return refusedAt(record, entry);
  const key = callBegunBy(entry);
  const approval = key && record.find(approvalKey(key));
  if (!key || (approval && approval.seq !== entry.seq)) return undefined;
  const {
    tool,
    arguments: values,
    needsApproval,
  } = (approval ?? record.get(intentKey(key))).detail;
  const { event, detail, at = entry.at } = record.find(key) ?? {};
  const isEnd = event?.type === "tool.returned" || event?.type === "tool.rejected";
  return {
    kind: knownReadOnly(tool) ? "read" : "change",
    ...{ server: tool.server, tool: tool.name, arguments: values, needsApproval },
    identity: callIdentity(tool.server, tool.name, values),
    ...{ from: entry.at, to: at, unrecorded: false },
    answer: approval && record.find(answerKey(approval.event.wait.id))?.event.answer,
    end: isEnd && detail ? { event, detail } : undefined,
  };
}

/** A valid call that never began: its user had no credential, or a replay had no result for it. */
function refusedAt(record: RunView, entry: StoredEntry<"tool.rejected">): Action | undefined {
  const { event, at } = entry;
  const { server, tool, arguments: values } = event;
  if (!server || !tool || !values) return undefined;
  const key: ActionKey = keyOf(String(entry.key));
  if (record.find(approvalKey(key))) return undefined;
  const { detail } = entry;
  const { unrecorded } = detail;
  return {
    // One that lacked a credential could change nothing.
    kind: unrecorded?.kind ?? "read",
    ...{ server, tool, arguments: values, needsApproval: unrecorded?.needsApproval ?? false },
    identity: callIdentity(server, tool, values),
    ...{ from: at, to: at, unrecorded: unrecorded !== undefined },
    end: { event, detail },
  };
}

/** From its first step to its last. A replay waits for neither tools nor people, so they do not count. */
function secondsOf({ entries }: RunView, actions: Action[]): number {
  const steps = entries.filter(({ type }) => !/^(?:run|setup|verify|judge)\./.test(type));
  let [since, worked] = [steps[0]?.at ?? 0, 0];
  for (const { from, to } of actions.toSorted((a, b) => a.from - b.from)) {
    worked += Math.max(0, from - since);
    since = Math.max(since, to);
  }
  return (worked + Math.max(0, (steps.at(-1)?.at ?? 0) - since)) / 1000;
}

/** A replay is not graded, so a judge's part would make the past run look dearer than it was. */
function withoutJudge({ usage, judgeUsage }: RunView): Usage {
  const refund = Object.entries(judgeUsage).map(([name, amount]) => [name, -amount]);
  return addUsage(usage, Object.fromEntries(refund));
}
