import type * as z from "zod";
import type { Json, JsonObject } from "./json.ts";
import type { Returned } from "./results.ts";
import type { Listing, ToolDefinition } from "./servers.ts";

/**
 * A kind of server, such as MCP. It lists tools and calls them. Baton does the rest for every kind:
 * it indexes the tools, checks arguments, asks for approval and journals each call.
 */
export interface ToolSource<
  Config extends z.ZodObject = z.ZodObject,
  Secrets extends SourceSecrets = SourceSecrets,
> {
  /** Stored with each server, so it never changes. */
  kind: string;
  /** The body of `PUT /v1/servers/{name}`. A body that has this schema's first field is of this kind. */
  config: Config;
  /** What `list` and `connect` need of the body. It is stored encrypted, and may be up to 300 KB. */
  secrets(config: z.output<Config>): Secrets;
  /** The fields of a body that would give these secrets. Without it, a `PATCH` is refused. */
  configOf?(secrets: Secrets): object;
  /** Baton runs MCP's OAuth flow against `secrets.url` when the server asks for it. */
  usesOAuth?: true;
  /**
   * Runs when the server is saved, and again when its listing is stale. Throw a `BatonError` if it
   * cannot be listed. Null keeps the tools that it has.
   */
  list(
    server: OpenServer<Secrets>,
    options: ListOptions<z.output<Config>>,
  ): Promise<Listing | null>;
  /** Runs once for each session that calls the server. It must not wait for the network. */
  connect(server: OpenServer<Secrets>, options: ConnectionOptions): Connection;
}

/** Finds the source of a request's body, or of a stored server. */
export interface ToolSources {
  forConfig(config: object): ToolSource;
  ofKind(kind: string | undefined): ToolSource;
}

/** Callers are shown these two: the URL masked, and the headers' names. */
export interface SourceSecrets {
  url?: string;
  headers?: Record<string, string>;
}

/** A server with its secrets decrypted. */
export type OpenServer<Secrets = SourceSecrets> = Secrets & {
  name: string;
  timeout_seconds: number;
  /** For `connect`: the `protocol` of the latest listing. */
  protocol?: JsonObject;
};

/** A token that a server just refused, or the scopes that it said the token lacks. */
export type Refusal = string | { scope: string };

export interface ConnectionOptions {
  /** Refuses the addresses that a tenant may not reach. Never use the global `fetch`. */
  fetch: typeof fetch;
  /** The bearer token of a server that uses OAuth. Null if its user must authorize again. */
  token?: (refusal?: Refusal) => Promise<string | null>;
  /** The credentials are one user's, so a 401 is to end a call as `unauthorized`. `Http` does so. */
  perUser?: boolean;
  /** Call it when the server says, or shows, that its list of tools changed. */
  onToolsChanged?: () => void;
}

export interface ListOptions<Config = Record<string, unknown>> extends ConnectionOptions {
  /** The whole body, only while the server is being saved. */
  config?: Config;
  /** The `protocol` of the listing that is being refreshed. */
  previous?: JsonObject;
  /** Throws, with the reason, for an address that `fetch` would refuse. */
  checkUrl(url: string): void;
}

export interface Connection {
  /** Every failure is an outcome. It rejects only when the signal aborts or `elicit` rejects. */
  call(tool: ToolDefinition, args: JsonObject, options: CallOptions): Promise<CallOutcome>;
  /** Closes every stream and timer, so that the session can hibernate. It may be called again after. */
  release?(): void;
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
  /** The ids of the call and its episode. MCP sends them as `_meta`. */
  meta?: JsonObject;
  /** The run's end user. */
  user?: string;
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
  /** The user's credential was missing or refused, and nothing was done. It is sent again with another. */
  | { kind: "unauthorized"; message: string }
  /** The call was sent and no answer came: it may have taken effect. */
  | { kind: "unknown"; message: string }
  /** The 2026 revision's elicitation, which holds nothing open. */
  | { kind: "input_required"; state: Json; questions: Record<string, Elicitation> };

/** The message of every `unknown` outcome says this. In a cell's output, it shows that the model was told. */
export const IN_DOUBT = "may have taken effect";
