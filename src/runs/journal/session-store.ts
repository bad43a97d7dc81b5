import { BatonError } from "../../api/errors.ts";
import type { Reward } from "../../api/grades.ts";
import type { Json, Page } from "../../api/json.ts";
import { hasEnded, type Run, type SessionState } from "../../api/runs.ts";
import { NO_USAGE } from "../../api/usage.ts";
import type { Database } from "../../storage/database.ts";
import { FileTable } from "../files/file-table.ts";
import { Conversation } from "./conversation.ts";
import { Journal } from "./journal.ts";
import type { Outcome } from "./keys.ts";
import { RunRecord } from "./run-record.ts";
import { type RunRow, type RunSettings, RunStore } from "./run-store.ts";
import { Variables } from "./variables.ts";

const PAGE_CHARACTERS = 2 ** 20;

/** An earlier run of the session that started. The texts and `inConversation` are read on demand. */
export interface PastRun {
  id: string;
  completed: boolean;
  input: string;
  output: Json;
  /** Whether a tool agent put it among the conversation's messages. A conductor does not. */
  inConversation: boolean;
}

/** All that a session has stored, and the views of it. */
export class SessionStore {
  readonly name: string;
  readonly journal: Journal;
  readonly runs: RunStore;
  readonly variables: Variables;
  readonly files: FileTable;
  #conversation: Conversation | undefined;
  /** Of the one run that has started and not ended. */
  #record: RunRecord | undefined;
  #user: string | null | undefined;

  constructor(database: Database, name: string) {
    this.name = name;
    this.journal = new Journal(database);
    this.runs = new RunStore(database);
    this.variables = new Variables(database);
    this.files = new FileTable(database);
  }

  get conversation(): Conversation {
    this.#conversation ??= new Conversation(this.journal);
    return this.#conversation;
  }

  /** The run whose turn it is. */
  get head(): RunRow | undefined {
    return this.runs.firstOpen();
  }

  /** The user of its first run: null if that had none, and undefined until there is a run. */
  get user(): string | null | undefined {
    if (this.#user !== undefined) return this.#user;
    const [first] = this.runs.after(0, 1);
    if (first) this.#user = this.settings(first).user ?? null;
    return this.#user;
  }

  row(id: string): RunRow {
    const row = this.runs.get(id);
    if (row) return row;
    throw new BatonError("not_found", `The session "${this.name}" has no run "${id}".`);
  }

  /** A run's record. The head has only one, so that its tallies miss nothing. */
  record(row: RunRow): RunRecord {
    if (this.#record?.id === row.id) return this.#record;
    const record = new RunRecord(this.journal, row, this.runs.settings(row.id));
    if (this.head?.id === row.id) this.#record = record;
    return record;
  }

  /** A run as callers see it. */
  view(row: RunRow): Run {
    const { user = null, metadata = {}, createdAt, trace, config } = this.settings(row);
    const timeOf = (seq: number) => new Date(this.journal.timeOf(seq)).toISOString();
    return {
      id: row.id,
      session: this.name,
      agent: row.agent,
      agent_version: config.agentVersion ?? null,
      user,
      input: this.journal.body(row.firstSeq, "run.queued").input,
      metadata,
      status: row.status,
      ...this.#progress(row),
      files: this.files.writtenBy(row.id),
      created_at: createdAt ? new Date(createdAt).toISOString() : timeOf(row.firstSeq),
      ended_at: row.lastSeq === null ? null : timeOf(row.lastSeq),
      ...(trace && { trace_id: trace.traceId }),
    };
  }

  settings({ id }: RunRow): RunSettings {
    return this.#record?.id === id ? this.#record.settings : this.runs.settings(id);
  }

  #progress(row: RunRow): Pick<Run, "output" | "error" | "waiting_for" | "usage" | "reward"> {
    const run = { output: null, error: null, waiting_for: [], usage: NO_USAGE, reward: null };
    if (row.status === "queued") return run;
    if (!hasEnded(row.status) || row.lastSeq === null) {
      const { waits, usage } = this.record(row);
      return { ...run, waiting_for: waits, usage };
    }
    const last = this.journal.body(row.lastSeq, "run.completed", "run.failed", "run.cancelled");
    const outcome = last.type === "run.completed" ? { output: last.output } : { error: last.error };
    const later =
      row.rewardSeq && (this.journal.body(row.rewardSeq, "run.completed").output as Reward);
    return { ...run, ...outcome, usage: last.usage, reward: later || last.reward || null };
  }

  /** Refuses a run that has not ended. */
  ended(id: string): { record: RunRecord; outcome: Outcome } {
    const row = this.row(id);
    if (!hasEnded(row.status)) {
      throw new BatonError("conflict", `The run is ${row.status}. Wait until it has ended.`);
    }
    const { output, error } = this.#progress(row);
    const status = row.status === "cancelled" ? "cancelled" : "failed";
    return {
      record: this.record(row),
      outcome: error ? { status, error } : { status: "completed", output },
    };
  }

  /** A page ends early if its inputs and outputs grow large. */
  runPage(after: number, limit: number): Page<Run> {
    const rows = this.runs.after(after, limit + 1);
    const data: Run[] = [];
    let characters = 0;
    for (const row of rows.slice(0, limit)) {
      data.push(this.view(row));
      characters += JSON.stringify(data.at(-1)).length;
      if (characters > PAGE_CHARACTERS) break;
    }
    const last = data.length < rows.length ? rows[data.length - 1] : undefined;
    return { data, next: last?.firstSeq ?? null };
  }

  get summary(): SessionState {
    const { head, journal } = this;
    // A caller may follow the events from `last_seq`, so a crash must not give that seq to another.
    journal.writeDeferred();
    return {
      name: this.name,
      status: head ? (head.status === "waiting" ? "waiting" : "running") : "idle",
      last_seq: journal.lastSeq,
      updated_at: new Date(Math.max(journal.lastAt, this.files.changedAt)).toISOString(),
    };
  }

  /** It reads a row at a time, since most readers want only the latest run. */
  *history(before: number, limit: number): Generator<PastRun> {
    for (let count = 0, next = before; count < limit; count++) {
      const row = this.runs.before(next);
      if (!row) return;
      next = row.firstSeq;
      const exchange = this.#exchange(row);
      if (exchange) yield exchange;
    }
  }

  /** Undefined for a run that was cancelled in the queue, since no model has heard of it. */
  #exchange(row: RunRow): PastRun | undefined {
    const { journal, runs } = this;
    const { id, firstSeq, lastSeq } = row;
    const completed = row.status === "completed";
    const entries = completed ? [] : journal.entries(id, firstSeq, lastSeq ?? undefined);
    if (!completed && !entries.some(({ type }) => type === "run.started")) return undefined;
    const opened = entries.some(({ type }) => type === "prompt.extended");
    const progress = () => this.#progress(row);
    return {
      id,
      completed,
      get input() {
        return journal.body(firstSeq, "run.queued").input;
      },
      get output() {
        return progress().output;
      },
      get inConversation() {
        if (!completed) return opened;
        const { job } = runs.settings(id);
        return job.kind === "agent" && job.agent.kind === "tools";
      },
    };
  }
}
