import type { FileRef } from "../api/files.ts";
import type { Json, JsonObject } from "../api/json.ts";
import type { Nearest } from "../loader/library/library.ts";
import type { OfferedTool } from "../loader/text/offer.ts";
import type { Message, ToolCall } from "../models/chat.ts";
import type { ToolsAndDate } from "../runs/journal/journal.ts";
import { type ActionKey, type CellKey, keyOf } from "../runs/journal/keys.ts";

// The keys of a tool agent's steps, and the details that are stored under them. Both are stored formats.

/** What a compaction keeps as the task, if that is more than the run's input, and the files that it lists. */
export type OpenedTask = { text: string; told?: ToolsAndDate; files?: FileRef[] } | undefined;

/** What a reply asks for. It is stored, so that no later version parses the past again. */
export type Decision =
  | { kind: "answer"; text: string }
  | { kind: "cell"; code: string }
  | { kind: "calls"; calls: ToolCall[] }
  /** The reply was of no use, and the model has been told why. */
  | { kind: "again"; unusable?: Unusable };

/** Why nothing at all could be read in a reply. */
export type Unusable = "looped" | "cut" | "empty";

/** The skills and examples that go with a task. `turns` and `tools` are the examples'. */
export type LibraryOffer = Omit<Nearest, "examples"> & { turns: Message[]; tools: OfferedTool[] };

/** The detail of `skill.called`. Python gets `value`: the `code` and its `bindings`, or an `earlier` result. */
export interface SkillBegun {
  value: JsonObject & { code?: string; earlier?: Json };
  call: number;
  identity?: string;
}

/** The detail of `skill.returned`. A skill that failed has no `result`. */
export interface SkillEnded {
  value: null;
  call: number;
  result?: { value?: Json };
}

export const LIBRARY_KEY = keyOf<LibraryOffer, "skills.offered">("library");
export const TASK_KEY = keyOf<OpenedTask, "prompt.extended">("task");
/** The one answer of a run that may be sent back. */
export const OBJECTION_KEY = keyOf<{ turn: number }, "prompt.extended">("objection");
export const ESCALATION_KEY = keyOf<undefined, "run.escalated">("escalation");

export const turnKey = (turn: number) => keyOf<Decision>(`turn ${turn}`);
/** Sends back an answer that does not fit `output_schema`. */
export const misfitKey = (turn: number) =>
  keyOf<{ answersNext: boolean }, "prompt.extended">(`turn ${turn} misfit`);
export const cellKey = (turn: number): CellKey => keyOf(`turn ${turn} cell`);
/** `answer` is what `final_answer` was given. */
export const cellFinishedKey = (turn: number) =>
  keyOf<{ answer: { value: Json } | null }, "cell.finished">(`turn ${turn} cell finished`);
export const nativeCallKey = (turn: number, index: number): ActionKey =>
  keyOf(`turn ${turn} call ${index}`);
/** The cell that runs a native call of a skill. */
export const skillCellKey = (call: ActionKey): CellKey => keyOf(`${call} cell`);
export const nativeResultsKey = (turn: number) =>
  keyOf<undefined, "prompt.extended">(`turn ${turn} results`);

/** The turn that a key belongs to, or 0. */
export function turnOf(key: string | null): number {
  return Number(key?.match(/^turn (\d+)/)?.[1] ?? 0);
}
