import type { ToolCall } from "../api/servers.ts";
import type { Shelf } from "../interpreter/cell.ts";
import { type Activity, activityOf } from "./activity.ts";
import { type Asking, ask } from "./ask.ts";
import type { Attempt } from "./attempt.ts";
import { type Call, type CallResult, call } from "./call.ts";
import { type Change, changesOf, classifiedChanges } from "./changes.ts";
import type { Conversation } from "./conversation.ts";
import { type ChildOutcome, type Delegation, delegate } from "./delegate.ts";
import type { EffectScope } from "./effect-scope.ts";
import type { Exchange } from "./history.ts";
import type { Entry, Mark } from "./journal.ts";
import type { Outcome } from "./lifecycle.ts";
import type { RunRecord } from "./run-record.ts";
import type { RunSettings } from "./run-store.ts";
import type { Servers } from "./servers.ts";
import { type Purpose, taskCall } from "./task-call.ts";
import type { Variables } from "./variables.ts";

/** What a policy may read of its session. */
export interface SessionView {
  conversation: Conversation;
  variables: Variables;
  shelf: Shelf;
  /** At most `limit` runs, latest first: before this run, or before the event `before`. */
  history(limit: number, before?: number): IteratorObject<Exchange>;
  endedRun(id: string): { record: RunRecord; outcome: Outcome };
}

/**
 * All that a policy may do. A key names an effect by its place in the run, never by its order of
 * arrival. After a crash or a wait the policy is called again from its start, and an effect that
 * is recorded returns at once, so all that a policy decides must come out of an effect.
 */
export interface Effects extends SessionView {
  input: string;
  settings: RunSettings;
  /** Records a decision: `decide` is called only if `key` has no entry yet. */
  once<Detail>(key: string, decide: () => Promise<Entry<Detail>>): Promise<Detail>;
  ask<Decision>(key: string, asking: Asking<Decision>): Promise<Decision>;
  call(key: string, decide: () => Promise<Call | Entry<CallResult>>): Promise<void>;
  delegate(key: string, delegation: Delegation): Promise<ChildOutcome>;
  /** A run makes at most one for each purpose. */
  taskCall(purpose: Purpose, call: ToolCall): Promise<CallResult>;
  /** What a run of this session and its workers changed, may have, or were denied, for a model. */
  changes(record: RunRecord, marks?: Mark[]): Promise<Change[]>;
  /** Those of its changes that were sent, for a grader. */
  classifiedChanges(record: RunRecord): Promise<Change[]>;
  /** What a run of this session and its workers did, up to the end of a conductor's round. */
  activity(record: RunRecord, round?: number): Promise<Activity>;
  loader: Servers["loader"];
  hintsOf: Servers["hintsOf"];
  /** Before computing that could crash the isolate, which would undo the writes of this turn. */
  stored(): Promise<void>;
  /** For an effect made of other effects, such as a cell, which reads their order. */
  attempt: Attempt;
}

/** Takes a run's input to its outcome. A `BatonError` fails the run. */
export type Policy = (effects: Effects) => Promise<Outcome>;

export function effectsOf(scope: EffectScope, session: SessionView): Effects {
  const { attempt, servers } = scope;
  return {
    ...session,
    input: attempt.record.input,
    settings: attempt.record.settings,
    once: (key, decide) => attempt.once(key, decide),
    ask: (key, asking) => ask(scope, session.conversation, key, asking),
    call: (key, decide) => call(scope, key, decide),
    delegate: (key, delegation) => delegate(scope, key, delegation),
    taskCall: (purpose, named) => taskCall(scope, purpose, named),
    changes: (record, marks) =>
      attempt.work(() => changesOf(record, scope.world, { marks, brief: true })),
    classifiedChanges: (record) => classifiedChanges(scope, record),
    activity: (record, round) => attempt.work(() => activityOf(record, scope.world, { round })),
    loader: (names, style) => servers.loader(names, style),
    hintsOf: (tool) => servers.hintsOf(tool),
    stored: () => attempt.work(scope.world.stored),
    attempt,
  };
}
