// What the command line and the console word alike. The package does not export it.

import { changeBetween } from "../src/api/changes.ts";
import { type Json, type JsonObject, numberFrom, simplified } from "../src/api/exact-json.ts";
import { visible } from "../src/api/text.ts";

/** Longer than the half second that systems allow between the clicks of a double click. */
export const GESTURE_MS = 700;

const LONG_TEXT = 300;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/**
 * A call's arguments, given as JSON, laid out for someone who must approve them. Nothing is left
 * out. Long texts are moved out and shown first, so that none can push an amount out of sight.
 */
export function layOutArguments(json: string) {
  const texts: { title: string; text: string }[] = [];
  const outline = json.replace(JSON_STRING, (text) => {
    if (text.length <= LONG_TEXT) return text;
    const title = `Text ${texts.length + 1}`;
    texts.push({ title, text: visible(text) });
    return `<${title}, above: ${count(JSON.parse(text).length, "character")}>`;
  });
  return { texts, outline: visible(outline) };
}

/** The settings in which two versions of an agent differ, each as lines of text to compare. */
export function changedSettings(from: { config: object }, to: { config: object }) {
  const [before, after] = [from.config as JsonObject, to.config as JsonObject];
  const lines = (value?: Json) =>
    value === undefined
      ? ""
      : `${typeof value === "string" ? value : JSON.stringify(value, null, 2)}\n`;
  return Object.keys(changeBetween(before, after)).map((name) => ({
    name,
    before: lines(before[name]),
    after: lines(after[name]),
  }));
}

/** A number as a person typed it, with all of its digits. What is no number stays text. */
export function typedNumber(text: string): Json {
  const parts = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[-+]?\d+)?$/i.exec(text);
  if (!parts) return text;
  const [, sign = "", whole, fraction, exponent = ""] = parts;
  return simplified(numberFrom(`${sign}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent}`));
}
