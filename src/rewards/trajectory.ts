import type { EventType } from "../api/events.ts";
import type { Json } from "../api/json.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { Exchange } from "../runs/history.ts";
import type { Mark } from "../runs/journal.ts";
import type { RunRecord } from "../runs/run-record.ts";
import { fitting } from "./window.ts";

type Line = Record<string, string>;

const LONGEST_TEXT = 4_000;
const SHORTEST_TEXT = 120;
const MAX_LINES = 400;
/** The task and the answer get this many times the room of anything else. */
const MAIN_SHARE = 8;

const SHOWN = new Set<EventType>([
  "cell.started",
  "cell.finished",
  "tool.returned",
  "tool.rejected",
  "workflow.planned",
  "step.finished",
]);

/** One answer of a run, with what led to it. */
export interface Episode {
  record: RunRecord;
  earlier: Exchange[];
  output: Json;
  /** Of a conductor: later rounds are left out. */
  round?: number;
}

/** What the agent did, without its own account of it, as JSON Lines within `tokens`. */
export function renderTrajectory(
  { record, earlier, output, round }: Episode,
  tokens: number,
): string {
  const next = round && record.find(`round ${round + 1}`)?.seq;
  const marks = record.marks.filter((mark) => isShown(record, mark) && !(next && mark.seq > next));
  const lines = ends(marks, MAX_LINES).map((mark) => lineOf(record, mark));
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
    const missing = marks.length - kept.length;
    if (missing > 0) shown.splice(Math.ceil(kept.length / 2), 0, `{"lines_left_out":${missing}}`);
    const main = Math.max(size * MAIN_SHARE, 2 * SHORTEST_TEXT);
    const context = size < SHORTEST_TEXT ? [] : before.map((line) => encode(line, length));
    return [...context, encode({ task }, main), ...shown, encode({ answer }, main)].join("\n");
  });
}

/** A call stands beside its result, or alone if none came: it may still have taken effect. */
function isShown(record: RunRecord, { type, key }: Mark): boolean {
  if (type !== "tool.called") return SHOWN.has(type);
  return !record.find(String(key).replace(/ sent 0$/, ""));
}

function ends<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  return [
    ...items.slice(0, Math.ceil(count / 2)),
    ...items.slice(items.length - Math.floor(count / 2)),
  ];
}

/** As a JSON string with no tag in it, no text can end its line, the record or the message. */
function encode(line: Line, length: number): string {
  const clipped = Object.entries(line).map(([name, text]) => [name, clipMiddle(text, length)]);
  return JSON.stringify(Object.fromEntries(clipped)).replace(/<(?=[^\s=\d])/g, "\\u003c");
}

function lineOf(record: RunRecord, { seq, key }: Mark): Line {
  const { journal } = record;
  const event = journal.body(seq);
  switch (event.type) {
    case "cell.started":
      return { code: event.code };
    case "cell.finished":
      return { printed: event.output };
    case "tool.called": {
      const { arguments: values } = journal.detail<{ arguments: Json }>(seq);
      const call = `${event.server}/${event.tool}`;
      return { call, arguments: read(values), error: "No result came." };
    }
    case "tool.returned": {
      // One line for a call and its result, so that a small judge has no ids to match.
      const sent = record.find(`${key} sent 0`);
      const values = sent ? journal.detail<{ arguments: Json }>(sent.seq).arguments : null;
      const call = { call: `${event.server}/${event.tool}`, arguments: read(values) };
      if (event.error) return { ...call, error: event.error.message };
      return { ...call, result: read(journal.detail<{ value: Json }>(seq).value) };
    }
    case "tool.rejected":
      return { refused: event.error.message };
    case "workflow.planned":
      return { plan: JSON.stringify(event.steps) };
    case "step.finished":
      return {
        step: String(event.step),
        reply: event.error?.message ?? read(event.output ?? null),
      };
    default:
      return {};
  }
}

/** Clipped at once, since a run may hold hundreds of results of megabytes. */
function read(value: Json): string {
  return clipMiddle(textOf(value), LONGEST_TEXT);
}
