import type { EventType } from "../api/events.ts";
import type { Json } from "../api/json.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import { childSession } from "./delegate.ts";
import type { Mark } from "./journal.ts";
import type { RunRecord } from "./run-record.ts";
import type { World } from "./world.ts";

export type Line = Record<string, string>;

/** What a run and its workers did, for a judge: cells, calls, results, plans and replies. */
export interface Activity {
  lines: Line[];
  /** How many there would be, had none been left out of the middle. */
  total: number;
}

export const LONGEST_TEXT = 4_000;
export const MAX_LINES = 400;

const SHOWN = new Set<EventType>([
  "cell.started",
  "cell.finished",
  "tool.returned",
  "tool.rejected",
  "workflow.planned",
  "child.started",
  "step.finished",
]);

/** Up to the end of a conductor's `round`. The run gets `most` lines, and its workers share as many. */
export async function activityOf(
  record: RunRecord,
  world: World,
  { round, most = MAX_LINES }: { round?: number; most?: number },
): Promise<Activity> {
  const next = round && record.find(`round ${round + 1}`)?.seq;
  const marks = record.marks.filter((mark) => isShown(record, mark) && !(next && mark.seq > next));
  const kept = ends(marks, most);
  const workers = kept.filter(({ type }) => type === "child.started").length;
  const lines: Line[] = [];
  for (const mark of kept) {
    if (mark.type !== "child.started") {
      lines.push(lineOf(record, mark));
      continue;
    }
    const { child, step } = record.journal.body<"child.started">(mark.seq);
    const worker = world.relative(childSession(world.session, record.id, child));
    const { lines: own, total } = await worker.childActivity(Math.floor(most / workers));
    const gap = total > own.length ? [{ lines_left_out: String(total - own.length) }] : [];
    const shown = own.toSpliced(Math.ceil(own.length / 2), 0, ...gap);
    lines.push(...shown.map((line) => ({ ...line, in_step: String(step) })));
  }
  return { lines, total: lines.length + marks.length - kept.length };
}

/** A call stands beside its result, or alone if none came: it may still have taken effect. */
function isShown(record: RunRecord, { type, key }: Mark): boolean {
  if (type !== "tool.called") return SHOWN.has(type);
  return !record.find(String(key).replace(/ sent 0$/, ""));
}

/** The first and the last, `count` in all. */
export function ends<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  return [
    ...items.slice(0, Math.ceil(count / 2)),
    ...items.slice(items.length - Math.floor(count / 2)),
  ];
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
