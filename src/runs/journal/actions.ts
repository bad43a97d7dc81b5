import type { BodyOf } from "../../api/events.ts";
import { canonical } from "../../api/exact-json.ts";
import { hashJson } from "../../api/hash.ts";
import type { JsonObject } from "../../api/json.ts";
import type { Replay } from "../../api/replays.ts";
import type { Answer } from "../../api/waits.ts";
import type { ActionResult } from "./keys.ts";
import type { ReplaySettings } from "./run-store.ts";

// What a run asked of the world, and what came back. A replay is served from these.

interface Asked {
  /** A hash of the call or question. A replay gets the result of a past action with the same one. */
  identity: string;
  /** When it began and ended. */
  from: number;
  to: number;
  /** A replay made it, and the past run had no result for it. */
  unrecorded: boolean;
  /** To the question, or to the call's approval. */
  answer?: Answer;
}

export interface CallAction extends Asked {
  kind: "read" | "change";
  server: string;
  tool: string;
  arguments: JsonObject;
  needsApproval: boolean;
  /** Absent if the run ended first. */
  end?: { event: BodyOf<"tool.returned" | "tool.rejected">; detail: ActionResult };
}

export interface QuestionAction extends Asked {
  kind: "question";
  question: string;
}

export type Action = CallAction | QuestionAction;

export interface Recording {
  run: Replay["original"];
  /** Empty until the run has ended. */
  actions: Action[];
  /** By the key of each one's start. */
  cells: Record<string, PastCell>;
  /** The files that it made itself: one has no `id` once it has been replaced or deleted. */
  written: { name: string; id?: string }[];
  /** The code of its error, or for a conductor's failed step, of what made that fail. */
  cause?: string;
  catalogVersion: number;
  /** Its agent reads the notes of its user. */
  hasNotes: boolean;
  /** If the run is itself a replay. */
  replay?: ReplaySettings;
}

/** What a cell's calls may depend on, besides its code, its variables and their results. */
export interface PastCell {
  seed: string;
  /** At its start and at each result, in milliseconds since the run was queued. */
  clock: number[];
}

export const callIdentity = (server: string, tool: string, values: JsonObject): string =>
  hashJson(canonical([server, tool, values]), 32);

/** Case, spacing and the closing punctuation do not change a question. */
export function questionIdentity(question: string): string {
  const words = question.normalize().toLowerCase().split(/\s+/).join(" ");
  return hashJson(["question", words.replace(/[ .?!]{1,5}$/, "")], 32);
}
