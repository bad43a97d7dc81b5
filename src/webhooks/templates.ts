import { isDeepStrictEqual } from "node:util";
import { BatonError, invalidField } from "../api/errors.ts";
import { isObject } from "../api/exact-json.ts";
import { hashJson } from "../api/hash.ts";
import { PLACEHOLDER, pathsIn } from "../api/hooks.ts";
import type { Json, JsonObject } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { Name } from "../api/names.ts";
import { textOf } from "../api/text.ts";
import { isRounded, withDigitsAsText } from "./payload.ts";

export const MAX_RENDERED_CHARACTERS = LIMITS.requestBytes;
const HASH_CHARACTERS = 32;
const READABLE_CHARACTERS = 95;

/** Null where there is none. Only what the JSON holds counts: no `length`, no `constructor`. */
export function valueAt(payload: Json, path: string): Json {
  let value = payload;
  for (const key of path.split(".")) {
    if (!isObject(value) && !Array.isArray(value)) return null;
    if (!Object.prototype.propertyIsEnumerable.call(value, key)) return null;
    value = (value as JsonObject)[key] ?? null;
  }
  return value;
}

export function meets(payload: Json, conditions: JsonObject): boolean {
  return Object.entries(conditions).every(([path, wanted]) =>
    isDeepStrictEqual(withDigitsAsText(valueAt(payload, path)), wanted),
  );
}

/** A number beyond 2^53 lost digits when the hook was read, and would never be met. */
export function checkConditions(conditions: JsonObject): void {
  JSON.stringify(conditions, (_, value) => {
    if (!isRounded(value)) return value;
    throw invalidField(
      "when",
      "a number above 2^53 loses digits. Write it in quotes, which match that number too.",
    );
  });
}

/** A placeholder with no value becomes nothing, and the result is then not `complete`. */
export function render(template: string, payload: Json): { text: string; complete: boolean } {
  let complete = true;
  let characters = template.length;
  const text = template.replace(PLACEHOLDER, (placeholder, inside: string) => {
    const values = pathsIn(inside).map((path) => valueAt(payload, path));
    const filling = textOf(values.find((value) => value !== null && value !== "") ?? "");
    complete &&= filling !== "";
    characters += filling.length - placeholder.length;
    if (characters <= MAX_RENDERED_CHARACTERS) return filling;
    throw new BatonError(
      "too_large",
      `The hook's template makes more than ${MAX_RENDERED_CHARACTERS} characters of this payload. Name smaller parts of it.`,
    );
  });
  return { text, complete };
}

/** The text itself where it is a legal name that a URL can hold, else one that only it gives. */
export function sessionName(text: string): string {
  if (Name.safeParse(text).success && !/^\.\.?$/.test(text)) return text;
  const readable = text.slice(0, READABLE_CHARACTERS).replace(/[^\w.:-]/g, "_");
  return `${readable}-${hashJson(text, HASH_CHARACTERS)}`;
}
