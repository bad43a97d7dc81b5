import { isObject } from "../../loader/schema.ts";
import type { Call } from "../../runs/keys.ts";

const DAY_IN_WORDS =
  /^(?:today|tomorrow|yesterday|(?:(?:next|last|this) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:next|last|this) (?:week|month|year))\b/i;
const WANTS_DIGITS = /yyyy-mm-dd|"format":"date(?:-time)?"/i;

/** A parameter that asks for a date in digits, and was given one such as "tomorrow". */
export function dateInWords({
  tool,
  arguments: values,
}: Omit<Call, "needsApproval">): string | undefined {
  const { properties } = tool.inputSchema;
  if (!isObject(properties)) return undefined;
  return Object.keys(values).find((name) => {
    const value = values[name];
    const words = typeof value === "string" && DAY_IN_WORDS.exec(value)?.[0];
    if (!words) return false;
    const schema = JSON.stringify(properties[name] ?? {});
    return WANTS_DIGITS.test(schema) && !schema.toLowerCase().includes(words.toLowerCase());
  });
}
