import { isObject, objectOf } from "../api/exact-json.ts";
import { type Json, type JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";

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
