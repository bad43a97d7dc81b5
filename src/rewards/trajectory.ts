import { isDeepStrictEqual } from "node:util";
import { isObject } from "../api/exact-json.ts";
import { type Json, tryParse } from "../api/json.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { PastRun } from "../runs/journal/session-store.ts";
import type { Activity, ActivityLine } from "../runs/session-services.ts";
import { ends, LONGEST_TEXT, MAX_LINES } from "../runs/views/activity.ts";
import { fitting } from "./window.ts";

const SHORTEST_TEXT = 120;
/** The task and the answer get this many times the room of anything else. */
const MAIN_SHARE = 8;
/** The fields of a line that may hold JSON. */
const VALUES = new Set(["arguments", "result"]);
const FEWEST_ROWS = 3;

/** One answer of a run, with what led to it. It is all that a judge is shown. */
export interface Evidence {
  input: string;
  now?: string | null;
  earlier: PastRun[];
  activity: Activity;
  output: Json;
  /** Of a conductor: later rounds are left out. */
  round?: number;
}

/** What the agent did, without its own account of it, as JSON Lines within `tokens`. */
export function renderTrajectory(
  { input, now, earlier, activity: { lines, total }, output }: Evidence,
  tokens: number,
): string {
  const today = now ? [JSON.stringify({ today: dayOf(now) })] : [];
  const before = earlier.map((exchange) => ({
    earlier_task: exchange.input,
    earlier_answer: textOf(exchange.output),
  }));
  const [task, answer] = [input, textOf(output)];

  return fitting(tokens, LONGEST_TEXT, (size) => {
    // Texts shrink first. Once they are short, lines go from the middle.
    const length = Math.max(size, SHORTEST_TEXT);
    const kept = ends(lines, Math.floor(MAX_LINES * Math.min(1, (size / SHORTEST_TEXT) ** 2)));
    const shown = kept.map((line) => encode(line, length));
    const missing = total - kept.length;
    if (missing > 0) shown.splice(Math.ceil(kept.length / 2), 0, `{"lines_left_out":${missing}}`);
    const main = Math.max(size * MAIN_SHARE, 2 * SHORTEST_TEXT);
    const context = size < SHORTEST_TEXT ? [] : before.map((line) => encode(line, length));
    return [...today, ...context, encode({ task }, main), ...shown, encode({ answer }, main)].join(
      "\n",
    );
  });
}

/** Such as "Monday, 2026-03-02", without which no date that a task implies can be checked. */
function dayOf(time: string): string {
  const date = time.slice(0, 10);
  return `${new Date(date).toLocaleDateString("en", { weekday: "long", timeZone: "UTC" })}, ${date}`;
}

/** As a JSON string with no tag in it, no text can end its line, the record or the message. */
function encode(line: ActivityLine, length: number): string {
  const fields = Object.entries(line).map(([name, text]) => {
    const value = VALUES.has(name) ? compact(text) : text;
    const shown = textOf(value);
    return [name, shown.length <= length ? value : clipMiddle(shown, length)];
  });
  return JSON.stringify(Object.fromEntries(fields)).replace(/<(?=[^\s=\d])/g, "\\u003c");
}

/** JSON is shown as itself, which saves escaping it, and a list of like objects as a table. */
function compact(text: string): Json {
  const value = /^[[{]/.test(text) ? tryParse(text) : undefined;
  if (value === undefined) return text;
  if (!Array.isArray(value) || value.length < FEWEST_ROWS || !value.every(isObject)) return value;
  const columns = Object.keys(value[0] ?? {});
  const alike = value.every((row) => isDeepStrictEqual(Object.keys(row), columns));
  return alike ? { columns, rows: value.map((row) => Object.values(row)) } : value;
}
