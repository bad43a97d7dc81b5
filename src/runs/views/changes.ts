import { GRADE_LIMITS } from "../../api/grades.ts";
import type { JsonObject } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";
import { ERROR_CODES } from "../effects/call.ts";
import type { EffectScope } from "../effects/effect-scope.ts";
import { knownReadOnly } from "../effects/servers.ts";
import type { StoredEntry } from "../journal/journal.ts";
import {
  type ActionKey,
  answerKey,
  approvalKey,
  type Change,
  callBegunBy,
  childStartedBy,
  pausedKey,
  resumedKey,
} from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";
import { childOf, type SessionServices } from "../session-services.ts";
import { abridged } from "./change-text.ts";

// The one record of what a run has done to the world. It is a view of the journal, so nothing can
// be sent and be missing from it. Models are told of it, and graders compare it.

const PREVIEW_CHARACTERS = 240;
const VALUE_CHARACTERS = 60;
const REASON_CHARACTERS = 200;
/** What is kept of a record that has grown too large to compare. */
const ABRIDGED_CHARACTERS = 20_000;

/**
 * The record of a run and its workers, or of the part of it that `entries` are. With `brief`, a worker
 * that has finished is not asked again, since its record was kept in short.
 */
export async function changesOf(
  record: RunView,
  services: SessionServices,
  { entries = record.entries, brief = false } = {},
): Promise<Change[]> {
  let changes: Change[] = [];
  let characters = 0;
  const add = (change: Change) => {
    changes.push(change);
    characters += JSON.stringify({ ...change, preview: undefined }).length;
    if (characters <= GRADE_LIMITS.changeCharacters) return;
    changes = abridged(changes, ABRIDGED_CHARACTERS);
    characters = 0;
  };
  for (const entry of [...entries]) {
    const change = changeAt(record, entry);
    if (change) add(change);
    if (entry.type !== "child.started") continue;
    const { child, round } = entry.event;
    const end = record.find(childStartedBy(entry));
    const kept = brief ? end?.detail.changes : undefined;
    const worker = childOf(services, record.id, child);
    // Its cancel may still be in the outbox, and until that arrives it can make more calls.
    if (record.ended && !end) await worker.cancelChild();
    for (const change of kept ?? (await worker.childChanges())) add({ ...change, round });
  }
  return changes;
}

/** The change that begins at an entry, if any does. Calls that failed or only read are none. */
export function changeAt(record: RunView, entry: StoredEntry): Change | undefined {
  // A worker's approval is relayed under another key, and is in that worker's own record.
  const key = callBegunBy(entry);
  const fate = key && fateOf(record, key, entry);
  if (!fate) return undefined;
  const { tool, arguments: values } =
    entry.type === "tool.called" ? entry.detail : record.get(approvalKey(key)).detail;
  const readOnly = knownReadOnly(tool);
  if (readOnly && entry.type === "tool.called") return undefined;
  return {
    ...{ server: tool.server, tool: tool.name, ...fate },
    ...{ arguments: values, preview: previewOf(values), unclassified: readOnly === undefined },
  };
}

function fateOf(record: RunView, key: ActionKey, entry: StoredEntry) {
  if (entry.type === "tool.called") {
    const end = record.find(key)?.event;
    const turnedAway = record.find(pausedKey(key, 0))?.detail.kind === "unauthorized";
    if (turnedAway && !record.find(resumedKey(key, 1))) return undefined;
    const code = end ? "error" in end && end.error?.code : ERROR_CODES.unknown;
    if (code === ERROR_CODES.unknown) return { outcome: "unknown" as const };
    return !code || code === ERROR_CODES.too_large ? { outcome: "made" as const } : undefined;
  }
  if (entry.type !== "wait.started") return undefined;
  const answer = record.find(answerKey(entry.event.wait.id))?.event.answer;
  if (answer?.outcome === "approved") return undefined;
  if (answer?.outcome !== "denied") return { outcome: "unapproved" as const };
  const reason = answer.reason ? clipEnd(answer.reason, REASON_CHARACTERS) : undefined;
  return { outcome: "denied" as const, reason };
}

/** Each text is clipped by itself, so that a long note does not hide the id after it. */
function previewOf(values: JsonObject): string {
  const text = JSON.stringify(values, (_, value) =>
    typeof value === "string" ? clipEnd(value, VALUE_CHARACTERS) : value,
  );
  if (text.length <= PREVIEW_CHARACTERS) return text;
  const half = PREVIEW_CHARACTERS / 2;
  return clipEnd(text, half) + text.slice(-half).toWellFormed();
}

/** The calls that were sent, once the servers have been asked about any that are unclassified. */
export async function classifiedChanges(
  { attempt, services, servers }: EffectScope,
  record: RunView,
): Promise<Change[]> {
  return attempt.work(async () => {
    const asked = new Map<string, boolean | undefined>();
    const kept: Change[] = [];
    for (const change of await changesOf(record, services)) {
      const { server, tool, outcome, unclassified } = change;
      if (outcome === "denied" || outcome === "unapproved") continue;
      const name = `${server}/${tool}`;
      if (unclassified && !asked.has(name)) asked.set(name, await servers.isReadOnly(server, tool));
      const readOnly = unclassified && asked.get(name);
      if (!readOnly) kept.push({ ...change, unclassified: readOnly === undefined });
    }
    return kept;
  });
}
