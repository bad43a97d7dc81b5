import type { Json } from "../api/json.ts";
import type { ToolCall } from "../models/chat.ts";
import type { ToolsAndDate } from "../runs/journal/journal.ts";
import { type ActionKey, type CellKey, keyOf } from "../runs/journal/keys.ts";

// The keys of a tool agent's steps, and the details that are stored under them. Both are stored formats.

/** What a compaction keeps as the task, if that is more than the run's input. */
export type OpenedTask = { text: string; told: ToolsAndDate } | undefined;

/** What a reply asks for. It is stored, so that no later version parses the past again. */
export type Decision =
  | { kind: "answer"; text: string }
  | { kind: "cell"; code: string }
  | { kind: "calls"; calls: ToolCall[] }
  /** The reply was of no use, and the model has been told why. */
  | { kind: "again"; unusable?: Unusable };

/** Why nothing at all could be read in a reply. */
export type Unusable = "looped" | "cut" | "empty";

export const TASK_KEY = keyOf<OpenedTask, "prompt.extended">("task");
/** The one answer of a run that may be sent back. */
export const OBJECTION_KEY = keyOf<{ turn: number }, "prompt.extended">("objection");
export const ESCALATION_KEY = keyOf<undefined, "run.escalated">("escalation");

export const turnKey = (turn: number) => keyOf<Decision>(`turn ${turn}`);
export const cellKey = (turn: number): CellKey => keyOf(`turn ${turn} cell`);
/** `answer` is what `final_answer` was given. */
export const cellFinishedKey = (turn: number) =>
  keyOf<{ answer: { value: Json } | null }, "cell.finished">(`turn ${turn} cell finished`);
export const nativeCallKey = (turn: number, index: number): ActionKey =>
  keyOf(`turn ${turn} call ${index}`);
export const nativeResultsKey = (turn: number) =>
  keyOf<undefined, "prompt.extended">(`turn ${turn} results`);

/** The turn that a key belongs to, or 0. */
export function turnOf(key: string | null): number {
  return Number(key?.match(/^turn (\d+)/)?.[1] ?? 0);
}
