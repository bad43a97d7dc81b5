import type { EventBody, EventType } from "../../api/events.ts";
import { addUsage, NO_USAGE, type Usage } from "../../api/usage.ts";
import type { Wait } from "../../api/waits.ts";
import type { Entry, Journal, Recorded, StoredEntry } from "./journal.ts";
import type { Key } from "./keys.ts";
import type { RunRow, RunSettings } from "./run-store.ts";

/** The events whose bodies `#apply` reads. */
const TALLIED = new Set<EventType>([
  "model.replied",
  "judge.replied",
  "model.abandoned",
  "wait.started",
  "wait.ended",
  "child.started",
  "child.progressed",
  "child.finished",
]);

const ENDINGS = new Set<EventType>(["run.completed", "run.failed", "run.cancelled"]);

/** What a policy or a grader may read of a run. */
export type RunView = Omit<RunRecord, "append" | "journal">;

/** One run's part of the journal, and the tallies that follow from it. */
export class RunRecord {
  readonly id: string;
  readonly firstSeq: number;
  readonly settings: RunSettings;
  readonly journal: Journal;
  /** In the journal's order. */
  readonly entries: StoredEntry[] = [];
  /** By id, with the entry that began it. */
  readonly openWaits = new Map<string, { wait: Wait; started: StoredEntry }>();
  readonly children = new Map<string, { usage: Usage; finished: boolean }>();
  readonly usageByEndpoint = new Map<string, Usage>();
  toolCalls = 0;
  /** Also counted in `usage`. */
  judgeUsage = NO_USAGE;
  readonly #byKey = new Map<string, StoredEntry>();

  constructor(journal: Journal, row: RunRow, settings: RunSettings) {
    this.id = row.id;
    this.firstSeq = row.firstSeq;
    this.settings = settings;
    this.journal = journal;
    for (const stored of journal.entries(row.id, row.firstSeq, row.lastSeq ?? undefined)) {
      this.#apply(stored, TALLIED.has(stored.type) ? stored.event : null);
    }
  }

  get input(): string {
    return this.journal.body(this.firstSeq, "run.queued").input;
  }

  get queuedAt(): number {
    return this.entries[0]?.at ?? 0;
  }

  get ended(): boolean {
    return ENDINGS.has(this.entries.at(-1)?.type ?? "run.queued");
  }

  get unfinishedChildren(): string[] {
    return [...this.children].flatMap(([child, { finished }]) => (finished ? [] : child));
  }

  get waits(): Wait[] {
    return [...this.openWaits.values()].map((open) => open.wait);
  }

  /** What the run itself has spent, without its children. */
  get ownUsage(): Usage {
    const start = { ...NO_USAGE, tool_calls: this.toolCalls };
    return [...this.usageByEndpoint.values()].reduce(addUsage, start);
  }

  get usage(): Usage {
    return [...this.children.values()].map((child) => child.usage).reduce(addUsage, this.ownUsage);
  }

  find<Detail, Type extends EventType>(key: Key<Detail, Type>): Recorded<Detail, Type> | undefined {
    return this.#byKey.has(key) ? this.get(key) : undefined;
  }

  /** For a step that is known to have been stored. */
  get<Detail, Type extends EventType>(key: Key<Detail, Type>): Recorded<Detail, Type> {
    const recorded = this.#byKey.get(key);
    if (!recorded) throw new Error(`"${key}" is not recorded.`);
    // Only an entry of the key's type can have been stored under it: see `Attempt.append`.
    return recorded as Recorded<Detail, Type>;
  }

  append(key: Key | null, entry: Entry): StoredEntry {
    if (key !== null && this.#byKey.has(key)) throw new Error(`"${key}" is already recorded.`);
    const stored = this.journal.append(this.id, key, entry);
    this.#apply(stored, entry.event);
    return stored;
  }

  #apply(stored: StoredEntry, event: EventBody | null): void {
    this.entries.push(stored);
    if (stored.key !== null) this.#byKey.set(stored.key, stored);
    if (stored.type === "tool.called") this.toolCalls++;
    if (event?.type === "judge.replied" || (event?.type === "model.abandoned" && event.judge)) {
      this.judgeUsage = addUsage(this.judgeUsage, event.usage);
    }
    switch (event?.type) {
      case "judge.replied":
      case "model.abandoned":
      case "model.replied":
        if (event.endpoint !== undefined) {
          const before = this.usageByEndpoint.get(event.endpoint) ?? NO_USAGE;
          this.usageByEndpoint.set(event.endpoint, addUsage(before, event.usage));
        }
        break;
      case "wait.started":
        this.openWaits.set(event.wait.id, { wait: event.wait, started: stored });
        break;
      case "wait.ended":
        this.openWaits.delete(event.id);
        break;
      case "child.started":
        this.children.set(event.child, { usage: NO_USAGE, finished: false });
        break;
      case "child.progressed":
      case "child.finished":
        this.children.set(event.child, {
          usage: event.usage,
          finished: event.type === "child.finished",
        });
        break;
    }
  }
}
