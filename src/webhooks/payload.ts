import { isUtf8 } from "node:buffer";
import { BatonError } from "../api/errors.ts";
import { type Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { Delivery } from "./signatures.ts";

export interface Payload {
  /** JSON, as the sender wrote it. */
  text: string;
  value: Json;
}

const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(text: string): Json;
  isRawJSON(value: unknown): value is { rawJSON: string };
};

export function readPayload(delivery: Delivery): Payload {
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
    return { text, value: JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined) };
  } catch {
    throw invalid("is not JSON. Send JSON, or a form.");
  }
}

/** `curl -d` calls any body a form, so one that opens as JSON does is not taken for one. */
export function formOf({ headers, body }: Delivery): URLSearchParams | null {
  if (!/^application\/x-www-form-urlencoded/i.test(headers.get("content-type") ?? "")) return null;
  const text = new TextDecoder().decode(body);
  return /^\s*[[{]/.test(text) ? null : new URLSearchParams(text);
}

/** Two 64-bit ids can round to one number, and would then share a session. */
function keepDigits(_key: string, value: Json, context?: { source?: string }): Json {
  return isRounded(value) && context?.source ? rawJSON(context.source) : value;
}

export function isRounded(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** A part of a payload, in which each number whose digits were kept is a string of them. */
export function withDigitsAsText(value: Json): Json {
  return JSON.parse(JSON.stringify(value, (_, part) => (isRawJSON(part) ? part.rawJSON : part)));
}

function invalid(fault: string): BatonError {
  return new BatonError("invalid_request", `The payload ${fault}`);
}
