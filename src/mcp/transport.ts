import { isObject, objectOf } from "../api/exact-json.ts";
import { type Json, type JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { statusFault } from "../http/client.ts";
import { readRefusal } from "../http/responses.ts";

/** The message and its `result` or `params`. */
const ENVELOPE_DEPTH = 2;

export interface RpcRequest {
  id: number;
  method: string;
  params: JsonObject;
}

/** A JSON-RPC message from a server, none of whose fields can be relied on. */
export interface Incoming {
  id?: Json;
  method?: Json;
  params?: Json;
  result?: Json;
  error?: Json;
  /** The JSON text that it came in. */
  text: string;
  /** It came with a status that may also mean that the session is over. */
  endsSession?: boolean;
}

/** Takes a server's notification or request, and the id of ours on whose stream it came, if any. */
export type Receiver = (message: Incoming, during?: number) => void;

export interface Transport {
  /** The revision, once it is agreed. */
  version: string | undefined;
  /** Gives the server's answer, or throws a Fault. */
  request(
    request: RpcRequest,
    signal: AbortSignal,
    headers?: Record<string, string>,
  ): Promise<Incoming>;
  /** Sends a notification or an answer. */
  post(message: JsonObject, signal: AbortSignal): Promise<void>;
  /** Opens the stream on which a server speaks outside any request, if it needs opening. */
  listen(): Promise<unknown> | undefined;
  /** Closes that stream. */
  release(): void;
  /** Ends the session, once released. */
  close(signal: AbortSignal): Promise<void>;
}

export function encode(message: RpcRequest | JsonObject): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}

/** The messages in a body or an event: one, a batch as in 2025-03-26, or none if it is not JSON. */
export function decode(text: string): Incoming[] {
  try {
    return [JSON.parse(text) as Json]
      .flat()
      .filter(isObject)
      .map((message) => ({ ...message, text }));
  } catch {
    return [];
  }
}

/** An error with a null id answers a request that the server could not read. */
export function answers(message: Incoming, { id }: RpcRequest): boolean {
  if (message.method !== undefined) return false;
  return message.id === id || message.id === String(id) || (message.id === null && !!message.error);
}

export function isTooDeep({ text }: Incoming): boolean {
  return nestsDeeperThan(text, LIMITS.jsonDepth + ENVELOPE_DEPTH);
}

export function errorText({ error }: Incoming): string {
  const { message } = objectOf(error);
  if (typeof message === "string") return message;
  return typeof error === "string" ? error : "an error with no message";
}

/** Codes with which servers refuse a revision or a request's form, before any tool is looked at. */
const REFUSAL_CODES: unknown[] = [-32022, -32600, -32601];
/** Servers use these for a dead session, but also for any failure of their own. */
const GENERAL_CODES: unknown[] = [-32000, -32001];
const ABOUT_SESSION = /session|initiali[sz]|protocol|version/i;
/** These turn the caller away, whatever it asked for. */
const NOT_ADMITTED = new Set([401, 403, 429]);

/** Reads a response that is not 2xx. Gives the server's verdict on this very request, or throws. */
export async function verdictIn(response: Response, request: RpcRequest): Promise<Incoming> {
  const { status } = response;
  const body = await readRefusal(response);
  const message = decode(body).find(({ error }) => error);
  if (!message) throw statusFault(status, body);
  const isOwn = message.id !== null && answers(message, request);
  if (isOwn && isVerdict(status, message, request))
    return { ...message, endsSession: status === 404 };
  throw statusFault(status, errorText(message));
}

/** A call that the server has answered may have taken effect, so in doubt it is not sent again. */
function isVerdict(status: number, message: Incoming, { method }: RpcRequest): boolean {
  if (status >= 500) return status === 500;
  if (NOT_ADMITTED.has(status)) return false;
  const { code } = objectOf(message.error);
  const general = GENERAL_CODES.includes(code);
  if (method !== "tools/call") return status === 400 && !general && !REFUSAL_CODES.includes(code);
  if (status !== 400) return true;
  return general ? !ABOUT_SESSION.test(errorText(message)) : !REFUSAL_CODES.includes(code);
}
