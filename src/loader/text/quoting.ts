import { Buffer } from "node:buffer";
import { Numeral } from "../../api/exact-json.ts";
import type { Json } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";

/** A chat template's control tokens and tags: `<|im_end|>`, `</think>`, `<tool_call>`. */
const TAG_START = /<(?=[|｜/]|think|tool_|start_of|end_of)/giu;
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Third-party text as one bounded line, which can open no fence, tag or line of its own. */
export function oneLine(text: string, limit: number): string {
  const line = text
    .slice(0, limit * 4)
    .toWellFormed()
    .replace(/\s/g, " ")
    .replace(INVISIBLE, "")
    .replace(/ +/g, " ")
    .replace(/`{2,}|~{3,}/g, "'")
    .replace(TAG_START, "‹")
    .trim();
  return clipEnd(line, limit);
}

/** A string literal of both Python and JSON, as inert as `oneLine` but with nothing lost. */
export function quote(text: string): string {
  return JSON.stringify(text)
    .replace(INVISIBLE, escapeCharacter)
    .replace(/`/g, escapeCharacter)
    .replace(TAG_START, escapeCharacter);
}

/** Python and JSON escape characters past U+FFFF differently, so those are left as they are. */
function escapeCharacter(character: string): string {
  if (character.length > 1) return character;
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Repeats something that the model wrote, which may be of any length. */
export function echo(text: string): string {
  return quote(clipEnd(text, 80));
}

export function pythonLiteral(value: Json): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return quote(value);
  if (typeof value === "number" || value instanceof Numeral) return String(value);
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(", ")}]`;
  const fields = Object.entries(value).map(
    ([key, item]) => `${quote(key)}: ${pythonLiteral(item)}`,
  );
  return `{${fields.join(", ")}}`;
}

/** The leading items that fit in `bytes`, with two bytes between each and the next. */
export function leading<Item>(items: Item[], bytes: number, text: (item: Item) => string): Item[] {
  let left = bytes;
  const end = items.findIndex((item) => {
    left -= Buffer.byteLength(text(item)) + 2;
    return left < 0;
  });
  return end < 0 ? items : items.slice(0, end);
}

/** Joins as many items as fit, and marks the rest, which are never asked for. */
export function joinWithin(items: Iterable<string>, separator: string, bytes: number): string {
  const kept: string[] = [];
  let left = bytes;
  for (const item of items) {
    left -= Buffer.byteLength(item + separator);
    kept.push(left < 0 ? "..." : item);
    if (left < 0) break;
  }
  return kept.join(separator);
}
