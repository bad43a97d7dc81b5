import { namesUsedBy } from "../../api/agents.ts";
import { isReplaySession } from "../../api/names.ts";
import type { ListedRun } from "../../api/run-search.ts";
import type { RunRequest } from "../../api/runs.ts";
import { NO_USAGE, totalTokens } from "../../api/usage.ts";
import { type RunEntry, runEntry, UNCONFIRMED } from "../../tenants/runs/run-entry.ts";
import { agentOf, type RunRow, type RunSettings } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";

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
  const { journal } = store;
  const escalations = journal.entriesOf(["run.escalated"], row.firstSeq, row.lastSeq ?? undefined);
  const escalated = escalations.some(({ run }) => run === row.id);
  const run = { ...store.view(row), escalated };
  const settings = store.settings(row);
  const unpriced = run.usage.model_calls > 0 && lacksPrice(settings, run);
  return { ...runEntry(run, journal.lastSeq), draw: settings.config.draw, unpriced };
}

function lacksPrice(settings: RunSettings, run: Pick<ListedRun, "escalated" | "usage">): boolean {
  const agent = agentOf(settings);
  if (!agent) return false;
  const { endpoints } = settings.config;
  const named = namesUsedBy(agent);
  const unpriced = (name: string) => !endpoints[name]?.price;
  // Tokens for nothing may have come from a fallback or from a worker's own endpoint.
  if (run.usage.cost === 0 && totalTokens(run.usage) > 0) {
    return named.agents.length > 0 || Object.keys(endpoints).some(unpriced);
  }
  return (agent.kind === "tools" && !run.escalated ? [agent.model] : named.endpoints).some(
    unpriced,
  );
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
