import type { EventType } from "../api/events.ts";
import type { Json } from "../api/json.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { Mark } from "./journal.ts";
import { callBegunBy, intentOf, valueIn } from "./keys.ts";
import type { RunView } from "./run-record.ts";
import { type Activity, childOf, type Line, type World } from "./world.ts";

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
  record: RunView,
  world: World,
  { round, most = MAX_LINES }: { round?: number; most?: number },
): Promise<Activity> {
  const next =
    round &&
    record.marks.find((mark) => mark.type === "round.started" && mark.event.round > round)?.seq;
  const marks = record.marks.filter((mark) => isShown(record, mark) && !(next && mark.seq > next));
  const kept = ends(marks, most);
  const workers = kept.filter(({ type }) => type === "child.started").length;
  const lines: Line[] = [];
  for (const mark of kept) {
    if (mark.type !== "child.started") {
      lines.push(lineOf(record, mark));
      continue;
    }
    const { child, step } = mark.event;
    const worker = childOf(world, record.id, child);
    const { lines: own, total } = await worker.childActivity(Math.floor(most / workers));
    const gap = total > own.length ? [{ lines_left_out: String(total - own.length) }] : [];
    const shown = own.toSpliced(Math.ceil(own.length / 2), 0, ...gap);
    lines.push(...shown.map((line) => ({ ...line, in_step: String(step) })));
  }
  return { lines, total: lines.length + marks.length - kept.length };
}

/** A call stands beside its result, or alone if none came: it may still have taken effect. */
function isShown(record: RunView, mark: Mark): boolean {
  const call = mark.type === "tool.called" && callBegunBy(mark);
  return call ? !record.find(call) : SHOWN.has(mark.type);
}

/** The first and the last, `count` in all. */
export function ends<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  return [
    ...items.slice(0, Math.ceil(count / 2)),
    ...items.slice(items.length - Math.floor(count / 2)),
  ];
}

function lineOf(record: RunView, mark: Mark): Line {
  switch (mark.type) {
    case "cell.started":
      return { code: mark.event.code };
    case "cell.finished":
      return { printed: mark.event.output };
    case "tool.called": {
      const { server, tool } = mark.event;
      return {
        call: `${server}/${tool}`,
        arguments: read(mark.detail.arguments),
        error: "No result came.",
      };
    }
    case "tool.returned": {
      // One line for a call and its result, so that a small judge has no ids to match.
      const { server, tool, error } = mark.event;
      const values = record.find(intentOf(mark))?.detail.arguments ?? null;
      const call = { call: `${server}/${tool}`, arguments: read(values) };
      return error
        ? { ...call, error: error.message }
        : { ...call, result: read(valueIn(mark.detail)) };
    }
    case "tool.rejected":
      return { refused: mark.event.error.message };
    case "workflow.planned":
      return { plan: JSON.stringify(mark.event.steps) };
    case "step.finished": {
      const { step, error, output = null } = mark.event;
      return { step: String(step), reply: error?.message ?? read(output) };
    }
    default:
      return {};
  }
}

/** Clipped at once, since a run may hold hundreds of results of megabytes. */
function read(value: Json): string {
  return clipMiddle(textOf(value), LONGEST_TEXT);
}
