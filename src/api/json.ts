import * as z from "zod";
import type * as exact from "./exact-json.ts";
import { isObject, parseExact } from "./exact-json.ts";
import { LIMITS } from "./limits.ts";

export type Json = exact.Json;
export type JsonObject = exact.JsonObject;

/** For values that were parsed from JSON, which need no second walk. */
export const Json = z.unknown() as z.ZodType<Json>;
/** It gives the very object: `z.record` would copy it, losing `__proto__` and the order of keys. */
export const JsonObject = z
  .unknown()
  .refine((value) => isObject(value as Json), { error: "give it as an object", abort: true })
  .meta({ type: "object", additionalProperties: true }) as z.ZodType<JsonObject>;

export interface Page<Item> {
  data: Item[];
  /** What to pass as `after` for the next page; null on the last. */
  next: string | number | null;
}

/** Whether JSON text nests deeper than `limit`. Asked before parsing, which may overflow. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (inString) {
      if (character === "\\") at++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > limit) return true;
  }
  return false;
}

/** The text's exact value. Undefined if it is not JSON, or nests too deep. */
export function tryParse(text: string): Json | undefined {
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) return undefined;
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}
