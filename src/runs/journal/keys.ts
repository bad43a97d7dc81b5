import type { ErrorBody } from "../../api/errors.ts";
import type { EventType } from "../../api/events.ts";
import { isWide, Numeral, parseExact } from "../../api/exact-json.ts";
import type { FileRef } from "../../api/files.ts";
import type { Reward } from "../../api/grades.ts";
import { hashJson } from "../../api/hash.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Returned } from "../../api/results.ts";
import type { CallOutcome } from "../../api/tool-source.ts";
import type { Binding, HostRequest } from "../../interpreter/cell.ts";
import type { CatalogTool } from "../../loader/catalog/catalog.ts";

// The keys of the steps that every policy shares, and the details that are stored under them.
// Both are stored formats. A policy's own keys are in the `keys.ts` of its folder.

declare const HOLDS: unique symbol;

/** Names a step by its place in the run. Its type says what the step stores. */
export type Key<Detail = unknown, Type extends EventType = EventType> = string & {
  readonly [HOLDS]: { detail: Detail; type: Type };
};

export function keyOf<Detail = undefined, Type extends EventType = EventType>(text: string) {
  return text as Key<Detail, Type>;
}

/** Whether `key` belongs to a step inside the step `outer`. */
export const isInside = (key: string, outer: string): boolean => key.startsWith(`${outer} `);

/** Any entry of the journal. One that is no step's has no key. */
type Keyed = { key: string | null };

// A run's end

export type Outcome = { reward?: Reward } & (
  | { status: "completed"; output: Json }
  | { status: "failed" | "cancelled"; error: ErrorBody }
);

export const STOPPING_KEY = keyOf<Outcome, "run.stopping">("stopping");

// Waits

export type WaitKey<Detail = undefined> = Key<Detail, "wait.started">;

/** A wait is named after the `seq` of the entry that starts it. */
export const waitIdAt = (seq: number) => `wait_${seq}`;

export const answerKey = (wait: string) => keyOf<undefined, "wait.ended">(`answer to ${wait}`);
/** One of a server's questions, under a `pausedKey` or a `sendingName`, or that of `ask_user`. */
export const questionKey = (under: string, index: number): WaitKey =>
  keyOf(`${under} question ${index}`);

/** The run's `nth` wait for its user's credential at a server, from 0. Its calls share it. */
export const authorizationKey = (server: string, nth: number): WaitKey =>
  keyOf(`authorization ${hashJson(server, 20)} ${nth}`);

// Model calls

/** The wait for a reply, when the caller is the policy. */
export const callerReplyKey = (ask: Key): WaitKey => keyOf(`${ask} wait`);
/** The charge for a request that was in flight at the run's `nth` crash. */
export const lostKey = (ask: Key, nth: number) =>
  keyOf<undefined, "model.abandoned">(`${ask} lost ${nth}`);
export const isLostIn = ({ key }: Keyed, nth: number): boolean => !!key?.endsWith(` lost ${nth}`);

// Tool calls

/** A call is named after the `seq` of its first entry: its approval, or else its intent. */
export const callIdAt = (seq: number | undefined) => `call_${seq}`;

export interface Call {
  tool: CatalogTool;
  arguments: JsonObject;
  needsApproval: boolean;
}

/** The detail of the entry that ends a call. */
export type CallResult = Returned | { error: string };

export const valueIn = (result: CallResult): Json => ("value" in result ? result.value : null);

/** What an action records under its key. `shown` is text for the model, beside any value. */
export type ActionResult = CallResult | { value: Json; shown: string };

/** Holds the result of a tool call, a search or a load. */
export type ActionKey = Key<ActionResult>;

export const approvalKey = (call: ActionKey): WaitKey<Call> => keyOf(`${call} approval`);
/** Stored before the call is first sent. */
export const intentKey = (call: ActionKey) => keyOf<Call, "tool.called">(`${call} sent 0`);
/** Stored before the call is sent again with the answers to a round of questions. From 1. */
export const resumedKey = (call: ActionKey, round: number) =>
  keyOf<undefined, "tool.resumed">(`${call} sent ${round}`);
export const pausedKey = (call: ActionKey, round: number) =>
  keyOf<CallOutcome, "tool.paused">(`${call} paused ${round}`);
/** Where a replay stopped, since the past run has no result for the call. */
export const unrecordedKey = (call: ActionKey) =>
  keyOf<CallResult, "tool.rejected">(`${call} unrecorded`);
/** Tells apart the sendings of one intent, each of which may be asked questions of its own. */
export const sendingName = (intent: Key, seq: number): string => `${intent} try ${seq}`;

/** The intent of the call that a `tool.returned` entry ends. */
export const intentOf = ({ key }: Keyed) => intentKey(keyOf(String(key)));

/** The call whose approval or first intent an entry is, if it is either. */
export function callBegunBy({ key }: Keyed): ActionKey | undefined {
  const call = key && /^(.*) (?:approval|sent 0)$/.exec(key)?.[1];
  return call ? keyOf(call) : undefined;
}

export type TaskCallPurpose = "setup" | "verify";

export const taskCallKey = (purpose: TaskCallPurpose) => keyOf<CallResult>(purpose);
export const taskIntentKey = (purpose: TaskCallPurpose) => keyOf(`${purpose} sent`);

/** A call that changed something, may have, or was not allowed to. */
export interface Change {
  server: string;
  tool: string;
  /** `unknown`: no result came. `unapproved`: nobody answered its approval. */
  outcome: "made" | "unknown" | "denied" | "unapproved";
  /** Absent once the record has been abridged. */
  arguments?: JsonObject;
  /** The arguments in short. */
  preview: string;
  /** Why the user denied it. */
  reason?: string;
  /** Its tool was stored without saying whether it is read-only. */
  unclassified: boolean;
  /** The conductor's round in which a worker made it. */
  round?: number;
  /** How many calls before it, of its tool and with its outcome, were left out for room. */
  skipped?: number;
}

// Cells

/** What a replay needs besides the code, the variables and the results. */
export interface CellSetup {
  seed: string;
  bindings: Record<string, Binding>;
  builtIns?: string[];
  skills?: string[];
  /** The versions that it reads. Null if there is no bucket, and absent if it has no use of files. */
  files?: FileRef[] | null;
}

export type CellKey = Key<CellSetup, "cell.started">;

/**
 * A request's content in its key. It is taken over doubles, and over text for a number that no double
 * holds. Requests that differ only in spelling or in order are told apart by their occurrence.
 */
export function hashOf(request: HostRequest): string {
  const asDouble = (text: string) => (isWide(new Numeral(text)) ? text : Number(text));
  const plain = JSON.parse(JSON.stringify(parseExact(JSON.stringify(request), asDouble)));
  return hashJson(plain, 20);
}

/** The `nth` request that a cell makes with this content, from 0. */
export const cellActionKey = (cell: CellKey, hash: string, nth: number): ActionKey =>
  keyOf(`${cell} action ${hash}#${nth}`);

/** The action of `cell` that an entry belongs to: its result, or one of its intents and waits. */
export function cellActionOf(cell: CellKey, { key }: Keyed): ActionKey | undefined {
  const prefix = `${cell} action `;
  if (!key?.startsWith(prefix)) return undefined;
  const end = key.indexOf(" ", prefix.length);
  return keyOf(end < 0 ? key : key.slice(0, end));
}

/** The key of the cell that an entry starts, or of which it is an action. */
export const cellOf = ({ key }: Keyed): CellKey => keyOf(String(key).replace(/ action .*/s, ""));

// Child runs

/** `acted` is whether it had called tools by the time it failed. */
export type ChildOutcome = { output: Json } | { error: ErrorBody; acted: boolean };

/** Whether a larger model took over a run or one of its workers, and whether any model had no price. */
export interface Served {
  escalated: boolean;
  unpriced: boolean;
}

/** The detail of `child.finished`. Format 1 has no `changes` or `served`. */
export type FinishedChild = ChildOutcome & { changes?: Change[]; served?: Served };

export type ChildKey = Key<FinishedChild>;

/** Its detail is the child's input. */
export const childStartedKey = (child: ChildKey) =>
  keyOf<string, "child.started">(`${child} started`);
export const childStartedBy = ({ key }: Keyed): ChildKey =>
  keyOf(String(key).replace(/ started$/, ""));
/** A child's wait, as it is put to this run's caller. */
export const relayedKey = (child: ChildKey, wait: string): WaitKey => keyOf(`${child} ${wait}`);
