import type { EventType } from "../../api/events.ts";
import type { Json } from "../../api/json.ts";
import type { RecordedCall, RecordedRun } from "../../api/recorded-runs.ts";
import { clipMiddle, textOf } from "../../api/text.ts";
import type { StoredEntry } from "../journal/journal.ts";
import { answerKey, callBegunBy, intentOf, valueIn } from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";
import {
  type Activity,
  type ActivityLine,
  childOf,
  type SessionServices,
} from "../session-services.ts";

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
  services: SessionServices,
  { round, most = MAX_LINES }: { round?: number; most?: number },
): Promise<Activity> {
  const next =
    round &&
    record.entries.find((entry) => entry.type === "round.started" && entry.event.round > round)
      ?.seq;
  const entries = record.entries.filter(
    (entry) => isShown(record, entry) && !(next && entry.seq > next),
  );
  const kept = ends(entries, most);
  const workers = kept.filter(({ type }) => type === "child.started").length;
  const lines: ActivityLine[] = [];
  for (const entry of kept) {
    if (entry.type !== "child.started") {
      lines.push(lineOf(record, entry));
      continue;
    }
    const { child, step } = entry.event;
    const worker = childOf(services, record.id, child);
    const { lines: own, total } = await worker.childActivity(Math.floor(most / workers));
    const gap = total > own.length ? [{ lines_left_out: String(total - own.length) }] : [];
    const shown = own.toSpliced(Math.ceil(own.length / 2), 0, ...gap);
    lines.push(...shown.map((line) => ({ ...line, in_step: String(step) })));
  }
  return { lines, total: lines.length + entries.length - kept.length };
}

/** A call stands beside its result, or alone if none came: it may still have taken effect. */
function isShown(record: RunView, entry: StoredEntry): boolean {
  // A worker's question is among its own lines.
  if (entry.type === "wait.started") {
    const { kind, worker } = entry.event.wait;
    return kind === "question" && !worker;
  }
  const call = entry.type === "tool.called" && callBegunBy(entry);
  return call ? !record.find(call) : SHOWN.has(entry.type);
}

/** The first and the last, `count` in all. */
export function ends<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  return [
    ...items.slice(0, Math.ceil(count / 2)),
    ...items.slice(items.length - Math.floor(count / 2)),
  ];
}

function lineOf(record: RunView, entry: StoredEntry): ActivityLine {
  switch (entry.type) {
    case "cell.started":
      return { code: entry.event.code };
    case "cell.finished":
      return { printed: entry.event.output };
    case "tool.called": {
      const { server, tool } = entry.event;
      return callLine({ server, tool, arguments: entry.detail.arguments });
    }
    case "tool.returned": {
      const { server, tool, error } = entry.event;
      const values = record.find(intentOf(entry))?.detail.arguments ?? null;
      const outcome = error ? { error: error.message } : { result: valueIn(entry.detail) };
      return callLine({ server, tool, arguments: values, ...outcome });
    }
    case "tool.rejected":
      return { refused: entry.event.error.message };
    case "wait.started": {
      const { wait } = entry.event;
      const answer = record.find(answerKey(wait.id))?.event.answer;
      return {
        asked_user: wait.kind === "question" ? read(wait.question) : "",
        reply: answer?.outcome === "replied" ? read(answer.reply) : "No reply came.",
      };
    }
    case "workflow.planned":
      return { plan: JSON.stringify(entry.event.steps) };
    case "step.finished": {
      const { step, error, output = null } = entry.event;
      return { step: String(step), reply: error?.message ?? read(output) };
    }
    default:
      return {};
  }
}

/** The same view of a run that Baton did not make. */
export function recordedActivity({ calls }: RecordedRun): Activity {
  return { lines: ends(calls, MAX_LINES).map(callLine), total: calls.length };
}

/** One line for a call and its result, so that a small judge has no ids to match. */
function callLine({
  server,
  tool,
  arguments: values = {},
  result,
  error,
}: RecordedCall): ActivityLine {
  const call = { call: server ? `${server}/${tool}` : tool, arguments: read(values) };
  if (error === undefined && result !== undefined) return { ...call, result: read(result) };
  return { ...call, error: error ?? "No result came." };
}

/** Clipped at once, since a run may hold hundreds of results of megabytes. */
function read(value: Json): string {
  return clipMiddle(textOf(value), LONGEST_TEXT);
}
