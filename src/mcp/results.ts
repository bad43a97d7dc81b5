import { Buffer } from "node:buffer";
import { type Json, type JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { Fault, TooLarge } from "./fault.ts";
import { type Incoming, isObject, objectOf } from "./transport.ts";

/** A result may come twice, as text and as `structuredContent`, and inside an envelope. */
export const ANSWER_BYTES = 2 * LIMITS.toolResultBytes + 64 * 1024;
const INEXACT_NUMBER = /\d{16}|\d[eE]\+?\d{3}/;

/** A call's result, with its numbers as the server wrote them. */
export function resultIn({ id, result, text }: Incoming): JsonObject {
  if (!isObject(result)) throw new Fault("error", "its answer has no result");
  if (result.structuredContent === undefined || !INEXACT_NUMBER.test(text)) return result;
  const messages = [parseExactly(text)].flat().map(objectOf);
  return objectOf(messages.find((message) => message.id === id && message.result)?.result);
}

/** What Python gets: `structuredContent`, else the one block's value, else a list of them. */
export function valueIn(result: JsonObject, wireCharacters: number): Json {
  const blocks = blocksIn(result).map(blockValue);
  const value = result.structuredContent ?? (blocks.length > 1 ? blocks : (blocks[0] ?? null));
  // No UTF-16 unit takes more than three bytes, so most results need no measuring.
  if (wireCharacters * 3 <= LIMITS.toolResultBytes) return value;
  const bytes = Buffer.byteLength(typeof value === "string" ? value : JSON.stringify(value));
  if (bytes > LIMITS.toolResultBytes) throw new TooLarge();
  return value;
}

/** What a result with `isError` has to say. */
export function failureIn(result: JsonObject): string {
  const texts = blocksIn(result).flatMap(({ text }) => (typeof text === "string" ? text : []));
  if (texts.join("").trim()) return texts.join("\n");
  const { structuredContent } = result;
  return structuredContent
    ? JSON.stringify(structuredContent)
    : "The tool failed and gave no reason.";
}

function blocksIn({ content }: JsonObject): JsonObject[] {
  return Array.isArray(content) ? content.filter(isObject) : [];
}

function blockValue(block: JsonObject): Json {
  if (block.type === "text" && typeof block.text === "string") return textValue(block.text);
  const { _meta, annotations: _, resource, ...rest } = block;
  const { _meta: __, ...embedded } = objectOf(resource);
  return { ...rest, ...embedded };
}

function textValue(text: string): Json {
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) return text;
  try {
    return INEXACT_NUMBER.test(text) ? parseExactly(text) : JSON.parse(text);
  } catch {
    return text;
  }
}

/** An integer that a double cannot hold stays as its digits, where parsing would round it. */
function parseExactly(text: string): Json {
  return JSON.parse(text, (_key, value, context?: { source?: string }) => {
    if (typeof value !== "number" || Number.isSafeInteger(value)) return value;
    const source = context?.source ?? "";
    return /^-?\d+$/.test(source) || !Number.isFinite(value) ? source : value;
  });
}
