// What the command line and the console word alike. The package does not export it.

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
