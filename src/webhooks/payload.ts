import { isUtf8 } from "node:buffer";
import { BatonError } from "../api/errors.ts";
import { parseExact, simplified } from "../api/exact-json.ts";
import { type Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { WebhookRequest } from "./signatures.ts";

export interface Payload {
  /** JSON, as the sender wrote it. */
  text: string;
  value: Json;
}

export function readPayload(delivery: WebhookRequest): Payload {
  if (!isUtf8(delivery.body)) throw invalid("is not UTF-8. Send it as UTF-8.");
  const form = formOf(delivery);
  // GitHub, and Slack for a click, put their JSON in the one field of a form.
  const text = form
    ? (form.get("payload") ?? JSON.stringify(Object.fromEntries(form)))
    : new TextDecoder().decode(delivery.body);
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) {
    throw invalid(`nests more than ${LIMITS.jsonDepth} levels deep. Flatten it.`);
  }
  try {
    return { text, value: simplified(parseExact(text)) };
  } catch {
    throw invalid("is not JSON. Send JSON, or a form.");
  }
}

/** `curl -d` calls any body a form, so one that opens as JSON does is not taken for one. */
export function formOf({ headers, body }: WebhookRequest): URLSearchParams | null {
  if (!/^application\/x-www-form-urlencoded/i.test(headers.get("content-type") ?? "")) return null;
  const text = new TextDecoder().decode(body);
  return /^\s*[[{]/.test(text) ? null : new URLSearchParams(text);
}

export function isRounded(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** A part of a payload, in which each number beyond 2^53 is a string of its digits. */
export function withDigitsAsText(value: Json): Json {
  const read = (text: string) => (isRounded(Number(text)) ? text : Number(text));
  return parseExact(JSON.stringify(value), read);
}

function invalid(fault: string): BatonError {
  return new BatonError("invalid_request", `The payload ${fault}`);
}
