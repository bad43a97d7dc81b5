import type { Json } from "../api/json.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { RunView } from "../runs/journal/run-record.ts";
import type { PastRun } from "../runs/journal/session-store.ts";
import type { Activity, ActivityLine } from "../runs/session-services.ts";
import { ends, LONGEST_TEXT, MAX_LINES } from "../runs/views/activity.ts";
import { fitting } from "./window.ts";

const SHORTEST_TEXT = 120;
/** The task and the answer get this many times the room of anything else. */
const MAIN_SHARE = 8;

/** One answer of a run, with what led to it. */
export interface Episode {
  record: RunView;
  earlier: PastRun[];
  output: Json;
  /** Of a conductor: later rounds are left out. */
  round?: number;
}

/** What the agent did, without its own account of it, as JSON Lines within `tokens`. */
export function renderTrajectory(
  { record, earlier, output }: Episode,
  { lines, total }: Activity,
  tokens: number,
): string {
  const before = earlier.map((exchange) => ({
    earlier_task: exchange.input,
    earlier_answer: textOf(exchange.output),
  }));
  const [task, answer] = [record.input, textOf(output)];

  return fitting(tokens, LONGEST_TEXT, (size) => {
    // Texts shrink first. Once they are short, lines go from the middle.
    const length = Math.max(size, SHORTEST_TEXT);
    const kept = ends(lines, Math.floor(MAX_LINES * Math.min(1, (size / SHORTEST_TEXT) ** 2)));
    const shown = kept.map((line) => encode(line, length));
    const missing = total - kept.length;
    if (missing > 0) shown.splice(Math.ceil(kept.length / 2), 0, `{"lines_left_out":${missing}}`);
    const main = Math.max(size * MAIN_SHARE, 2 * SHORTEST_TEXT);
    const context = size < SHORTEST_TEXT ? [] : before.map((line) => encode(line, length));
    return [...context, encode({ task }, main), ...shown, encode({ answer }, main)].join("\n");
  });
}

/** As a JSON string with no tag in it, no text can end its line, the record or the message. */
function encode(line: ActivityLine, length: number): string {
  const clipped = Object.entries(line).map(([name, text]) => [name, clipMiddle(text, length)]);
  return JSON.stringify(Object.fromEntries(clipped)).replace(/<(?=[^\s=\d])/g, "\\u003c");
}
