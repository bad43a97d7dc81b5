import type { Json, JsonObject } from "../api/json.ts";
import type { Returned } from "../api/results.ts";

/** All that is needed to reach a server. */
export interface ServerAccess {
  name: string;
  url: string;
  headers: Record<string, string>;
  timeout_seconds: number;
  /** What listing its tools found out about its transport and revision, to spare a probe. */
  protocol?: JsonObject;
}

/** A token that just got a 401, or the scopes that a 403 asked for. */
export type Refusal = string | { scope: string };

export interface ConnectionOptions {
  fetch: typeof fetch;
  /** The bearer token of a server that uses OAuth. */
  token?: (refusal?: Refusal) => Promise<string>;
  /** The server said, or showed, that its list of tools changed. */
  onToolsChanged?: () => void;
}

/** A question that a server puts to the user in the middle of a call. */
export interface Elicitation {
  message: string;
  schema?: JsonObject;
  url?: string;
}

export interface ElicitationAnswer {
  action: "accept" | "decline" | "cancel";
  content?: JsonObject;
}

export interface CallOptions {
  signal: AbortSignal;
  /** Sent as the request's `_meta`. */
  meta?: JsonObject;
  /** Answers a question that holds the call open, as in the 2025 revisions. */
  elicit: (question: Elicitation) => Promise<ElicitationAnswer>;
  /** Goes on with a call whose outcome was `input_required`. */
  resume?: { state: Json; answers: Record<string, ElicitationAnswer> };
}

export type CallOutcome =
  | ({ kind: "value" } & Returned)
  /** The server answered with a failure. */
  | { kind: "error"; message: string }
  /** The call was made, and its result is too large or too deep to pass on. */
  | { kind: "too_large"; message: string }
  /** The call was not delivered. */
  | { kind: "unavailable"; message: string }
  /** The call was sent and no answer came: it may have taken effect. */
  | { kind: "unknown"; message: string }
  /** The 2026 revision's elicitation, which holds nothing open. */
  | { kind: "input_required"; state: Json; questions: Record<string, Elicitation> };
