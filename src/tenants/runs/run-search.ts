import pLimit from "p-limit";
import { logFault } from "../../api/log.ts";
import type { RunQuery } from "../../api/run-search.ts";
import type { Database } from "../../storage/database.ts";
import { readState } from "../state.ts";
import type { RunEntry } from "./run-entry.ts";
import { RunIndex, type RunName, type StoredPage } from "./run-index.ts";

const CONFIRMED_PER_SEARCH = 50;
const SESSIONS_PER_PASS = 200;
const AT_ONCE = 10;
/** A search waits this long for sessions, and then answers with what the index has. */
const PATIENCE_MS = 3_000;
const RETRY_MS = 30_000;

/** What the index asks of a session. One that was erased has no runs. */
export interface Indexable {
  /** Null if the session has no such run. It waits for an admission that is under way. */
  runEntry(id: string): Promise<RunEntry | null>;
  runEntries(after: number): Promise<{ data: RunEntry[]; next: number | null }>;
}

type Unindexed = { position: number; name: string; after: number };

/**
 * Keeps the index true to the sessions. A run is added when it is admitted, and its session's outbox
 * brings each change. That leaves two gaps, which are closed by asking the session: it may have
 * crashed between the admission and storing the run, and its runs may be older than the index.
 */
export class RunSearch {
  readonly index: RunIndex;
  readonly #database: Database;
  readonly #session: (name: string) => Indexable;
  #pass: Promise<number | null> | null = null;

  constructor(database: Database, session: (name: string) => Indexable) {
    this.index = new RunIndex(database);
    this.#database = database;
    this.#session = session;
  }

  search(query: RunQuery): Promise<StoredPage> {
    return this.read((index) => index.page(query), query.after === undefined);
  }

  /** Closes the gaps first, if `mend`, and says whether one is left. */
  async read<Reply extends object>(
    reply: (index: RunIndex) => Reply | Promise<Reply>,
    mend = true,
  ): Promise<Reply & { incomplete?: true }> {
    const { promise: late, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, PATIENCE_MS);
    if (mend) await Promise.race([late, this.#mend()]);
    clearTimeout(timer);
    const gap = this.#unindexed(1)[0] && { incomplete: true as const };
    return { ...(await reply(this.index)), ...gap };
  }

  /** For a session that was erased. `revived` says that a run has been admitted to it since. */
  forget(name: string, revived: boolean): void {
    this.index.remove(name);
    this.#database.query("DELETE FROM unindexed_sessions WHERE name = ?", name);
    if (revived) this.#database.query("INSERT INTO unindexed_sessions (name) VALUES (?)", name);
  }

  /** Takes in some of the runs that are older than the index. Returns when to go on, or null. */
  backfill(): Promise<number | null> {
    const pass = async () => {
      const sessions = this.#unindexed(SESSIONS_PER_PASS);
      const failures = await this.#forEach(sessions, (session) => this.#takeIn(session));
      if (sessions.length === 0 || !this.#unindexed(1)[0]) return null;
      return Date.now() + (failures === sessions.length ? RETRY_MS : 0);
    };
    this.#pass ??= pass().finally(() => {
      this.#pass = null;
    });
    return this.#pass;
  }

  async #mend(): Promise<void> {
    await this.backfill();
    await this.#forEach(this.index.unconfirmed(CONFIRMED_PER_SEARCH), (run) => this.#confirm(run));
  }

  async #confirm({ session, id, position }: RunName): Promise<void> {
    const entry = await this.#session(session).runEntry(id);
    if (entry) this.index.update(entry);
    else this.index.withdraw(session, id, position);
  }

  async #takeIn({ position, name, after }: Unindexed): Promise<void> {
    const { data, next } = await this.#session(name).runEntries(after);
    const database = this.#database;
    const row = "unindexed_sessions WHERE position = ?";
    database.transaction(() => {
      // Positions are never used again, so this one is gone if the session was erased meanwhile.
      if (database.query(`SELECT 1 FROM ${row}`, position).length === 0) return;
      for (const entry of data) this.index.add(entry);
      if (next === null) database.query(`DELETE FROM ${row}`, position);
      else
        database.query(
          "UPDATE unindexed_sessions SET after = ? WHERE position = ?",
          next,
          position,
        );
    });
  }

  #unindexed(limit: number): Unindexed[] {
    const sql = "SELECT * FROM unindexed_sessions ORDER BY position DESC LIMIT +?";
    return this.#database.query(sql, limit);
  }

  /** Returns how many failed. Those stay as they are, for the next time. */
  async #forEach<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<number> {
    const limit = pLimit(AT_ONCE);
    const outcomes = await Promise.allSettled(items.map((item) => limit(work, item)));
    const failed = outcomes.filter((outcome) => outcome.status === "rejected");
    if (failed[0]) {
      logFault("runs_not_indexed", failed[0].reason, { tenant: readState(this.#database, "id") });
    }
    return failed.length;
  }
}
