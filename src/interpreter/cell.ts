import type { Json, JsonObject } from "../api/json.ts";
import type { Returned } from "../api/results.ts";
import type { UtcOffset } from "../api/time-zones.ts";

export const LOADING_ACTIONS = ["search_tools", "load_server", "load_tools"] as const;

/** `call` numbers the skills' calls in a cell. Large arguments and values are left out. */
export type SkillRequest = { name: string; call: number } & (
  | { action: "skill_began"; wants_code: boolean; given?: [Json[], JsonObject] }
  | { action: "skill_ended"; failed: boolean; value?: Json }
);

/** What a cell asks of its host. Python can forge these, so their shape is checked on the way. */
export type HostRequest =
  /** From a function of tools.py, with its arguments inline. Stored journals are keyed by this form. */
  | ({ action: (typeof LOADING_ACTIONS)[number] } & JsonObject)
  | { action: "built_in"; name: string; positional: Json[]; keywords: JsonObject }
  | SkillRequest
  /** `tool` and the keywords are as the cell spelled them. */
  | { action: "call"; server: string; tool: string; positional: Json[]; keywords: JsonObject };

export type HostReply =
  /** For `load_server` and `load_tools` the value is `{server, alias}`, which the cell binds. */
  | (Pick<Returned, "value" | "content"> & { files?: ListedFile[] })
  /** Raised in the cell as a `ToolError`. */
  | { error: string };

export interface RecordedReply {
  id: number;
  reply: HostReply;
  /** When the reply was recorded. The cell's clock moves to this. */
  at: number;
}

/**
 * A cell's whole world. Given the same deliveries in the same order, a cell makes the same
 * requests, which is what lets it resume by replay.
 */
export interface CellHost {
  /** Takes the requests that the cell made since it last waited. It may throw to stop the cell. */
  start(requests: { id: number; request: HostRequest }[]): void;
  /**
   * One reply to a started request, or null if `deadline` comes first, in which case the cell's
   * clock moves to the deadline. It may reject to stop the cell.
   */
  next(deadline: number | null): Promise<RecordedReply | null>;
}

export type ListedFile = [name: string, size: number];

/** A block of a file, or all the text of one that is a PDF. */
export type FileRead = { file: string } & ({ offset: number; length: number } | { pdf: true });

/** The files that a cell finds. The same read must always give the same bytes. */
export interface CellFiles {
  /** Null if there is nowhere to keep files. A reply of the host may list more. */
  listed: ListedFile[] | null;
  /** An `error` is raised in the cell as an `OSError`. It may reject to stop the cell. */
  read(request: FileRead): Promise<Uint8Array | { error: string }>;
}

/** A file that a cell wrote, or with null, deleted. */
export interface FileChange {
  name: string;
  bytes: Uint8Array | null;
}

/** Room outside the isolate, for the memory of a cell that is too large to park. */
export interface SwapSpace {
  /** Copies each part, of a little over 1 MB at most, before it asks for the next. */
  put(parts: Iterable<Uint8Array>): SwappedOut;
}

export interface SwappedOut {
  stored(): Promise<void>;
  /** Hands each part back, for the length of the call. */
  read(apply: (part: Uint8Array) => void): void;
  drop(): void;
}

/**
 * A name that the cell can use, or import, without defining it: a server, or one tool of it. A
 * tool's name may be `module.name`, and is then added to that module.
 */
export interface Binding {
  server: string;
  tool?: string;
}

export interface Cell {
  code: string;
  /** What an earlier cell saved. */
  variables: Uint8Array | null;
  bindings: Record<string, Binding>;
  /** More functions for the cell, each of which sends its arguments to the host. */
  builtIns?: string[];
  /** The skills that it may call. It asks the host for their code. */
  skills?: string[];
  /** Without them, `open` fails as any other use of the system does. */
  files?: CellFiles;
  /** The cell's clock when it starts, in milliseconds. */
  now: number;
  /** Gives its local time, which is UTC by default. */
  utcOffset?: UtcOffset;
  /** 64 hex digits, from which all of the cell's random bytes follow. */
  seed: string;
  host: CellHost;
  swapSpace: SwapSpace;
  /** Stops the cell within a slice of fuel, and `runCell` rejects with its reason. */
  signal: AbortSignal;
}

export interface VariableSummary {
  name: string;
  type: string;
  preview: string;
}

export type CellResult =
  | {
      /** The code ran to its end, to `final_answer`, or to an ordinary exception. */
      status: "finished";
      /** What it printed, its last value and any error or notice, clipped for the model. */
      output: string;
      failed: boolean;
      /** What it could not keep or restore. These are in `output` too. */
      notices: string[];
      /** The name behind a `NameError` or `ModuleNotFoundError`, which may be a tool's. */
      unknownName: string | null;
      /** If it failed for want of files or a network, words to search for the tool by. */
      wanted: string | null;
      /** What was passed to `final_answer`. */
      answer: { value: Json } | null;
      files: FileChange[];
      /** Null if nothing changed. */
      saved: { variables: Uint8Array; summaries: VariableSummary[] } | null;
    }
  /** Out of fuel or memory, or a crash. The variables stay as they were; `output` says why. */
  | { status: "stopped"; output: string }
  /** It lost its memory to other cells while it was suspended, and has to be replayed. */
  | { status: "evicted" };
