import type { EventBody } from "../../api/events.ts";
import type { Reward } from "../../api/grades.ts";
import type { Wait } from "../../api/waits.ts";
import type { RunEntry } from "../../tenants/runs/run-entry.ts";
import { type Post, postsForEnd, postsForWait } from "../../webhooks/slack/posts.ts";
import { type Outcome, STOPPING_KEY } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentNameOf, type NewRun, type SlackOrigin } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { childSessionName } from "../session-services.ts";
import { carriedOver } from "../situation/situation.ts";
import { usageReport } from "../spending/budget-lease.ts";
import type { SpanExporter } from "../tracing/exporter.ts";
import { indexEntry, isIndexed } from "../views/index-entry.ts";
import type { ChildRun } from "../views/served.ts";
import type { Outbox } from "./outbox.ts";

/** Listing them all after each answer would make a run's events grow with the square of its waits. */
const OLDER_WAITS_LISTED = 5;

export const isStopping = (record: RunRecord): boolean => record.find(STOPPING_KEY) !== undefined;

/** A run's changes of status. Each is one transaction, with its event and all that it owes. */
export class Lifecycle {
  readonly #store: SessionStore;
  readonly #outbox: Outbox;
  readonly #spans: SpanExporter;

  constructor(store: SessionStore, outbox: Outbox, spans: SpanExporter) {
    this.#store = store;
    this.#outbox = outbox;
    this.#spans = spans;
  }

  queue(run: NewRun, input: string): void {
    const { journal, runs } = this.#store;
    const agent = agentNameOf(run.settings);
    journal.atomically(() => {
      const files = run.settings.files?.map(({ name }) => name);
      const event = { type: "run.queued" as const, agent, input, files };
      const { seq } = journal.append(run.id, null, { event });
      const before = runs.before(seq);
      const settings = carriedOver(run.settings, before && runs.settings(before.id));
      runs.insert({ ...run, settings }, seq);
    });
  }

  /** `answer` stores what lets the run resume. */
  proceed(record: RunRecord, type: "run.started" | "run.resumed", answer?: () => void): void {
    this.#store.journal.atomically(() => {
      record.append(null, { event: { type } });
      this.#store.runs.setStatus(record.id, "running");
      answer?.();
      // A run that did not have to queue was indexed as running when it was admitted.
      if (type === "run.resumed" || record.settings.queued !== false) this.#reindex(record);
    });
  }

  wait(record: RunRecord): void {
    const since = record.entries.findLast(({ type }) => type === "run.waiting")?.seq ?? 0;
    this.#store.journal.atomically(() => {
      const entry = record.append(null, {
        event: {
          type: "run.waiting",
          waiting_for: waitsToList(record, since),
          usage: record.usage,
        },
      });
      this.#store.runs.setStatus(record.id, "waiting");
      this.#outbox.add(record.id, {
        kind: "settle",
        report: usageReport(record, this.#store.name, false),
        entry: this.#entryOf(record),
      });
      this.#callBack(record, entry);
      if (record.settings.trace) this.#spans.enqueue(record.id);
      this.#post(record, entry, (to) =>
        [...record.openWaits.values()]
          .filter(({ started }) => started.seq > since)
          .flatMap(({ wait }) => postsForWait(record.id, wait, to)),
      );
    });
  }

  /** For a run whose waits have changed while other parts of it go on. */
  noteWaits(record: RunRecord): void {
    this.#store.journal.atomically(() => this.#reindex(record));
  }

  /** Stores the outcome of a run that must first stop its workers, and hear what they spent. */
  stop(record: RunRecord, outcome: Outcome): void {
    this.#store.journal.atomically(() => {
      record.append(STOPPING_KEY, { event: { type: "run.stopping" }, detail: outcome });
      this.#store.runs.setStatus(record.id, "running");
      this.#reindex(record);
    });
  }

  /** Ends a stopping run. `children` are the runs of the workers that have said that they ended. */
  stopped(record: RunRecord, children: Map<string, ChildRun | null>): void {
    const { journal } = this.#store;
    const outcome = record.get(STOPPING_KEY).detail;
    journal.atomically(() => {
      for (const [child, run] of children) {
        if (!run) continue;
        const { usage, error, served } = run;
        record.append(null, {
          event: { type: "child.finished", child, usage, error: error ?? undefined },
          detail: { served },
        });
      }
      this.end(record, outcome);
    });
  }

  end(record: RunRecord, outcome: Outcome): void {
    const { journal, runs, name } = this.#store;
    const { usage, settings } = record;
    // A run that is cancelled or given up is ended from outside, with no chance to be graded.
    const cutShort =
      "error" in outcome ? { value: null, score: null, error: outcome.error } : undefined;
    const reward = outcome.reward ?? (settings.grade && cutShort);
    const event: EventBody =
      outcome.status === "completed"
        ? { type: "run.completed", output: outcome.output, kind: settings.job.kind, usage, reward }
        : { type: `run.${outcome.status}`, error: outcome.error, usage, reward };
    journal.atomically(() => {
      const entry = record.append(null, { event });
      runs.end(record.id, outcome.status, entry.seq);
      if (settings.job.kind === "grader" && outcome.status === "completed") {
        this.#regrade(settings.job.run, outcome.output as Reward, entry.seq);
      }
      this.#outbox.add(record.id, {
        kind: "settle",
        report: usageReport(record, name, true),
        entry: this.#entryOf(record),
      });
      for (const child of record.unfinishedChildren) {
        const session = childSessionName(name, record.id, child);
        this.#outbox.add(record.id, { kind: "cancel_child", session });
      }
      this.#callBack(record, entry);
      if (settings.trace) this.#spans.enqueue(record.id);
      this.#post(record, entry, () => postsForEnd(this.#store.view(this.#store.row(record.id))));
    });
  }

  /** A grading tells the index of the run that it graded. */
  #entryOf({ id, settings }: RunRecord): RunEntry | undefined {
    const run = settings.job.kind === "grader" ? settings.job.run : isIndexed(settings) && id;
    return run ? indexEntry(this.#store, this.#store.row(run)) : undefined;
  }

  #reindex(record: RunRecord): void {
    const entry = isIndexed(record.settings) && this.#entryOf(record);
    if (entry) this.#outbox.add(record.id, { kind: "index", entry });
  }

  /** A grading that came to no score leaves an earlier score in place. */
  #regrade(run: string, { score }: Reward, seq: number): void {
    const earlier = this.#store.view(this.#store.row(run)).reward?.score ?? null;
    if (score !== null || earlier === null) this.#store.runs.setReward(run, seq);
  }

  #post(
    { id, settings: { slack: to } }: RunRecord,
    { seq, type }: { seq: number; type: string },
    write: (to: SlackOrigin) => Post[],
  ): void {
    if (!to) return;
    const posts = write(to).map((post) => ({ kind: "post" as const, to, type, post }));
    this.#outbox.addPosts(id, seq, posts);
  }

  #callBack(record: RunRecord, { type, at }: { type: string; at: number }): void {
    const { callback } = record.settings;
    if (!callback) return;
    const data = this.#store.view(this.#store.row(record.id));
    const body = JSON.stringify({ type, timestamp: new Date(at).toISOString(), data });
    this.#outbox.add(record.id, { kind: "callback", callback, type, body });
  }
}

/** The oldest few of the open waits, and all that began since the run last waited. */
function waitsToList(record: RunRecord, since: number): Wait[] {
  return [...record.openWaits.values()]
    .filter(({ started }, at) => at < OLDER_WAITS_LISTED || started.seq > since)
    .map(({ wait }) => wait);
}
