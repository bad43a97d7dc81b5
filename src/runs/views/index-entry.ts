import { isReplaySession } from "../../api/names.ts";
import type { RunRequest } from "../../api/runs.ts";
import { NO_USAGE } from "../../api/usage.ts";
import { type RunEntry, runEntry, UNCONFIRMED } from "../../tenants/runs/run-entry.ts";
import type { RunRow, RunSettings } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { servedOf } from "./served.ts";

// What a session tells its tenant's index of runs.

const ENTRIES_PER_PAGE = 100;

/**
 * A worker's run is found through its parent's, and a grading through the run that it graded. A
 * replay served no user, so it must not count in any figure.
 */
export const isIndexed = ({ parent, job, replay }: RunSettings): boolean =>
  !parent && !replay && "agent" in job;

/** Of a run that is about to be stored. */
export function admissionEntry(
  name: { id: string; session: string },
  { agent, input, user, metadata = {} }: RunRequest,
  { createdAt, queued }: { createdAt: number; queued: boolean },
): RunEntry {
  return runEntry(
    {
      ...{ ...name, agent, agent_version: null, user: user ?? null, input, metadata },
      status: queued ? "queued" : "running",
      ...{ output: null, files: [], error: null, waiting_for: [], usage: NO_USAGE, reward: null },
      ...{ created_at: new Date(createdAt).toISOString(), ended_at: null, escalated: false },
    },
    UNCONFIRMED,
  );
}

export function indexEntry(store: SessionStore, row: RunRow): RunEntry {
  const record = store.record(row);
  const { escalated, unpriced } = servedOf(record);
  const entry = runEntry({ ...store.view(row), escalated }, store.journal.lastSeq);
  return { ...entry, draw: record.settings.config.draw, unpriced };
}

/**
 * For an index that has not heard of these runs. It ignores news of such a run, and some may pass
 * this page on its way, so those that are still open are sent as unconfirmed.
 */
export function indexEntries(store: SessionStore, after: number) {
  // A replay has copies of the runs that came before the one that it replays.
  const rows = isReplaySession(store.name) ? [] : store.runs.after(after, ENTRIES_PER_PAGE);
  const data = rows
    .filter(({ id }) => isIndexed(store.runs.settings(id)))
    .map((row) => ({
      ...indexEntry(store, row),
      ...(row.lastSeq === null && { version: UNCONFIRMED }),
    }));
  return { data, next: rows[ENTRIES_PER_PAGE - 1]?.firstSeq ?? null };
}
