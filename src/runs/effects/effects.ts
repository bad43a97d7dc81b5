import type { ToolCall } from "../../api/servers.ts";
import type { Answer } from "../../api/waits.ts";
import type { Cell } from "../../interpreter/cell.ts";
import type { Library } from "../../loader/library/library.ts";
import type { UserNotes } from "../../tenants/users/notes.ts";
import type { RunFiles } from "../files/run-files.ts";
import type { Conversation } from "../journal/conversation.ts";
import type { Entry, Recorded, StoredEntry } from "../journal/journal.ts";
import type {
  ActionKey,
  ActionResult,
  Call,
  CallResult,
  CellKey,
  Change,
  ChildKey,
  ChildOutcome,
  Key,
  Outcome,
  TaskCallPurpose,
  WaitKey,
} from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";
import type { RunSettings } from "../journal/run-store.ts";
import type { PastRun } from "../journal/session-store.ts";
import type { Variables } from "../journal/variables.ts";
import type { Activity } from "../session-services.ts";
import { activityOf } from "../views/activity.ts";
import { changesOf, classifiedChanges } from "../views/changes.ts";
import { type AskOptions, ask } from "./ask.ts";
import type { Attempt } from "./attempt.ts";
import { call } from "./call.ts";
import type { CallWords } from "./call-words.ts";
import { type CellRequest, type CellRun, cell } from "./cell.ts";
import { type Delegation, delegate } from "./delegate.ts";
import type { EffectScope } from "./effect-scope.ts";
import type { ServerConnections } from "./servers.ts";
import { taskCall } from "./task-call.ts";
import { type Question, wait } from "./wait.ts";

/** What a policy may read of its session. */
export interface SessionView {
  conversation: Conversation;
  variables: Variables;

  /** At most `limit` runs, latest first: before this run, or before the event `before`. */
  history(limit: number, before?: number): IteratorObject<PastRun>;
  endedRun(id: string): { record: RunView; outcome: Outcome };
}

/**
 * All that a policy may do. After a crash or a wait the policy is called again from its start, and
 * a step that is stored returns at once, so all that a policy decides must come out of a step.
 * `ask`, `call`, `delegate` and `taskCall` are steps too.
 */
export interface Effects
  extends SessionView,
    Pick<Attempt, "step" | "compositeStep" | "emit" | "work"> {
  input: string;
  settings: RunSettings;
  /** What the run has stored so far. */
  record: RunView;
  ask<Decision>(
    key: Key<Decision>,
    asking: AskOptions<NoInfer<Decision>>,
  ): Promise<Recorded<Decision>>;
  call(
    key: ActionKey,
    decide: () => Promise<Call | Entry<CallResult>>,
    words?: CallWords,
  ): Promise<Recorded<ActionResult>>;
  delegate(key: ChildKey, delegation: Delegation): Promise<ChildOutcome>;
  /** Puts a question to the run's caller. Not inside `step` or `work`, or the run never rests. */
  wait(key: WaitKey, question: Question): Promise<Answer>;
  /** Runs the Python of a cell whose start is stored under `key`. */
  cell(key: CellKey, request: CellRequest): Promise<CellRun>;
  /** Runs Python that has no tools, and stores nothing. */
  compute<Result>(
    run: (sandbox: Pick<Cell, "swapSpace" | "signal">) => Promise<Result>,
  ): Promise<Result>;
  /** A run makes at most one for each purpose. */
  taskCall(purpose: TaskCallPurpose, call: ToolCall): Promise<CallResult>;
  /** What a run of this session and its workers changed, may have, or were denied, for a model. */
  changes(record: RunView, entries?: StoredEntry[]): Promise<Change[]>;
  /** Those of its changes that were sent, for a grader. */
  classifiedChanges(record: RunView): Promise<Change[]>;
  /** What a run of this session and its workers did, up to the end of a conductor's round. */
  activity(record: RunView, round?: number): Promise<Activity>;
  loader: ServerConnections["loader"];
  /** The tenant's skills and examples. Like the loader, it is read only inside a step. */
  library: Library;
  /** The notes of end users. It is used only inside a step. */
  userNotes: UserNotes;
  files: RunFiles;
  hintsOf: ServerConnections["hintsOf"];
}

/** Takes a run's input to its outcome. A `BatonError` fails the run. */
export type Policy = (effects: Effects) => Promise<Outcome>;

export function effectsOf(scope: EffectScope, session: SessionView): Effects {
  const { attempt, servers, swapSpace, services } = scope;
  return {
    ...session,
    input: attempt.record.input,
    settings: attempt.record.settings,
    record: attempt.record,
    step: (key, work) => attempt.step(key, work),
    compositeStep: (key, work) => attempt.compositeStep(key, work),
    emit: (entry) => attempt.emit(entry),
    work: (task) => attempt.work(task),
    ask: (key, asking) => ask(scope, session.conversation, key, asking),
    call: (key, decide, words) => call(scope, key, decide, words),
    delegate: (key, delegation) => delegate(scope, key, delegation),
    wait: (key, question) => wait(attempt, key, () => question),
    cell: (key, request) => cell(scope, session.variables, key, request),
    compute: (run) =>
      attempt.work(async () => {
        // Computing could crash the isolate, which would undo the writes that are not yet on disk.
        await services.flush();
        attempt.signal.throwIfAborted();
        return run({ swapSpace, signal: attempt.signal });
      }),
    taskCall: (purpose, named) => taskCall(scope, purpose, named),
    changes: (record, entries) =>
      attempt.work(() => changesOf(record, services, { entries, brief: true })),
    classifiedChanges: (record) => classifiedChanges(scope, record),
    activity: (record, round) => attempt.work(() => activityOf(record, services, { round })),
    loader: (names, style, words) => servers.loader(names, style, words),
    library: services.tenant,
    userNotes: services.tenant,
    files: scope.files,
    hintsOf: (tool) => servers.hintsOf(tool),
  };
}
