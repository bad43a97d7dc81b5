import { BatonError } from "../../api/errors.ts";
import type { FileRef } from "../../api/files.ts";
import { REPLAY_LIMITS } from "../../api/replays.ts";
import type { RunRequest, RunStatus } from "../../api/runs.ts";
import type { Entry } from "../journal/journal.ts";
import type { RunRecord } from "../journal/run-record.ts";
import type { RunRow, RunSettings } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";

/** A run of the session that came before the one that is replayed. */
interface EarlierRun {
  id: string;
  status: RunStatus;
  settings: RunSettings;
  entries: (Entry & { key: string | null; at: number })[];
}

/** What a past run was asked, and what its session held when it began. */
export interface StartingPoint {
  request: RunRequest;
  startedAt: number;
  scheduled?: true;
  attached?: FileRef[];
  files: FileRef[];
  earlier: EarlierRun[];
}

const refusal = (id: string, cause: string) =>
  new BatonError("not_replayable", `The run ${id} cannot be replayed: ${cause}.`);

/** Refuses a run that no candidate could be given as it was. */
export function startingPointOf(store: SessionStore, id: string): StartingPoint {
  const row = store.row(id);
  const { record } = store.ended(id);
  const { job, user, timezone, context, limits, workers, ...settings } = record.settings;
  if (job.kind !== "agent") throw refusal(id, "it is not an agent's task. Name a run of an agent");
  if (settings.replay) throw refusal(id, "it is a replay itself. Name the run that it replayed");
  const started = record.entries.find(({ type }) => type === "run.started");
  if (!started || row.status === "cancelled") {
    throw refusal(id, "it was cancelled, so what it would have done is not known");
  }
  return {
    request: {
      ...{ agent: row.agent, input: record.input, user, timezone, context, limits, workers },
      ...{ output_schema: settings.outputSchema, read_only: settings.readOnly },
      now: settings.now ?? new Date(record.queuedAt).toISOString(),
      ...{ background: true, if_busy: "queue" },
    },
    startedAt: started.at,
    scheduled: settings.scheduled,
    attached: settings.files,
    files: filesAtStart(store, record, started.at),
    earlier: earlierRuns(store, row),
  };
}

function filesAtStart(store: SessionStore, record: RunRecord, startedAt: number): FileRef[] {
  const { files } = store;
  const opening = record.entries.find(({ type }) => type === "prompt.extended");
  const { files: listed } = (opening?.detail ?? {}) as { files?: FileRef[] };
  // Only a tool agent is told of every file, and so stores which there were.
  const seen = listed ?? files.olderThan(startedAt);
  const all = new Map([...(record.settings.files ?? []), ...seen].map((file) => [file.id, file]));
  for (const { id, name } of all.values()) {
    if (files.find(name)?.id === id) continue;
    const cause = `the file ${JSON.stringify(name)}, which it began with, has since been replaced or deleted`;
    throw refusal(record.id, cause);
  }
  return [...all.values()];
}

function earlierRuns(store: SessionStore, target: RunRow): EarlierRun[] {
  const runs: EarlierRun[] = [];
  let [events, characters] = [0, 0];
  for (let row = store.runs.before(target.firstSeq); row; row = store.runs.before(row.firstSeq)) {
    const record = store.record(row);
    const entries = record.entries.map(({ key, at, event, detail, conversation }) => {
      const entry = { key, at, event, detail, conversation };
      characters += JSON.stringify(entry).length;
      if (++events <= REPLAY_LIMITS.earlierEvents && characters <= REPLAY_LIMITS.characters)
        return entry;
      const cause = `the runs before it have over ${REPLAY_LIMITS.earlierEvents} events or ${REPLAY_LIMITS.characters} characters. Replay an earlier run of its session`;
      throw refusal(target.id, cause);
    });
    // Without its secrets, its callback and its grade, of which a later run has no use.
    const { job, catalogVersion, createdAt, user, timezone, now } = record.settings;
    const { agentVersion } = record.settings.config;
    const config = { endpoints: {}, agentDescriptions: {}, agentVersion };
    const settings = { job, config, catalogVersion, createdAt, user, timezone, now };
    runs.push({ id: row.id, status: row.status, settings, entries });
  }
  return runs.reverse();
}

/** Fills the empty session of a replay. The files' bytes stay where they are. */
export function restore(store: SessionStore, { earlier, files }: StartingPoint): void {
  const { journal, runs } = store;
  journal.atomically(() => {
    for (const run of earlier) {
      const firstSeq = journal.lastSeq + 1;
      for (const { key, at, ...entry } of run.entries) journal.append(run.id, key, entry, at);
      runs.insert(run, firstSeq);
      runs.end(run.id, run.status, journal.lastSeq);
    }
    for (const file of files) {
      store.files.reserve(file.id, journal.lastSeq);
      store.files.list(file, null, journal.lastSeq);
    }
  });
}
