import type { ListedRun, RunQuery } from "../../api/run-search.ts";
import { totalTokens } from "../../api/usage.ts";
import type { Database } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import { readState, writeState } from "../state.ts";
import { PINNED, type RunEntry, UNCONFIRMED } from "./run-entry.ts";
import { matchOf, termsOf, UNCONFIRMED_TAG } from "./run-terms.ts";

/** `run_search` has the `terms` of the rows up to the state's `searchable.position`. */
export const RUN_INDEX_FORMAT: Format = {
  name: "run index",
  migrations: [
    `CREATE TABLE runs (
      position INTEGER PRIMARY KEY, session TEXT NOT NULL, id TEXT NOT NULL,
      version INTEGER NOT NULL, agent TEXT NOT NULL, user TEXT, status TEXT NOT NULL, error TEXT,
      escalated INTEGER NOT NULL, score REAL, cost REAL NOT NULL, tokens INTEGER NOT NULL,
      duration_ms INTEGER, agent_version INTEGER, draw TEXT, unpriced INTEGER NOT NULL,
      body TEXT NOT NULL, terms TEXT NOT NULL,
      UNIQUE (session, id)
    );
    CREATE VIRTUAL TABLE run_search USING fts5(
      terms, content = '', detail = none, columnsize = 0, tokenize = "porter ascii tokenchars '_'"
    );
    INSERT INTO run_search (run_search, rank) VALUES ('secure-delete', 1);
    CREATE TABLE unindexed_sessions (
      position INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
      after INTEGER NOT NULL DEFAULT 0
    );
    INSERT INTO unindexed_sessions (name) SELECT name FROM sessions ORDER BY position`,
  ],
};

/** A row's position is its time of creation times this, plus a count, so it orders runs by time. */
const POSITIONS_PER_MS = 1024;
/** A write to a full-text index costs several rows however much it adds, so runs go in together. */
const BATCH = 64;
/** With the full-text index, this is about 6 of the 10 GB that a Durable Object may hold. */
const MAX_BYTES = 4e9;
const PAGE_BYTES = 2 ** 21;
/** A scan lets the tenant's other requests in after this many runs. */
const SLICE = 2_000;

/** Cloudflare binds a number as a float, and a full-text index ignores a bound that is one. */
const INTEGER = "CAST(? AS INTEGER)";
const BYTES = "octet_length(body) + octet_length(terms)";

export interface RunName {
  session: string;
  id: string;
  position: number;
}

/** What summaries and comparisons read of a run. Booleans are 0 or 1. */
export interface RunFacts {
  position: number;
  created: number;
  session: string;
  agent: string;
  agent_version: number | null;
  draw: string | null;
  status: ListedRun["status"];
  escalated: number;
  score: number | null;
  cost: number;
  unpriced: number;
  tokens: number;
  duration_ms: number | null;
}

const FACTS = `position, position / ${POSITIONS_PER_MS} AS created, session, agent, agent_version, draw,
  status, escalated, score, cost, unpriced, tokens, duration_ms`;

/** A page whose runs are JSON. */
export type StoredPage = { data: string[]; next: number | null; incomplete?: true };

/** The runs of a tenant's sessions, for search. The sessions have the truth: see run-search.ts. */
export class RunIndex {
  readonly #database: Database;
  readonly #maxBytes: number;

  constructor(database: Database, maxBytes = MAX_BYTES) {
    this.#database = database;
    this.#maxBytes = maxBytes;
  }

  statusOf(session: string, id: string): ListedRun["status"] | null {
    const sql = "SELECT status FROM runs WHERE session = ? AND id = ?";
    return this.#database.query<Pick<ListedRun, "status">>(sql, session, id)[0]?.status ?? null;
  }

  /** Any one of them tells the session's side: all have the current trial's draw, or none has. */
  unpinnedRun(
    session: string,
    agent: string,
  ): Pick<RunFacts, "agent_version" | "draw"> | undefined {
    return this.#database.query<RunFacts>(
      "SELECT agent_version, draw FROM runs WHERE session = ? AND agent = ? AND draw IS NOT ? LIMIT 1",
      ...[session, agent, PINNED],
    )[0];
  }

  add(entry: RunEntry): void {
    this.#database.transaction(() => {
      this.#write(entry, true);
      const sql = `SELECT 1 FROM runs WHERE position > ? LIMIT 1 OFFSET ${BATCH - 1}`;
      if (this.#database.query(sql, this.#searchable.position).length > 0) this.#catchUp();
    });
  }

  /** It adds no run, so a message that comes after its session was erased brings nothing back. */
  update(entry: RunEntry): void {
    this.#database.transaction(() => this.#write(entry, false));
  }

  remove(session: string): void {
    this.#deleteWhere("session = ?", session);
  }

  /** Removes a run that its session never stored, unless it has been admitted again meanwhile. */
  withdraw(session: string, id: string, position: number): void {
    this.#deleteWhere("position = ? AND session = ? AND id = ?", position, session, id);
  }

  /** The newest runs that no session has vouched for. */
  unconfirmed(limit: number): RunName[] {
    this.#catchUp();
    return this.#database.query(
      `SELECT session, id, position FROM run_search CROSS JOIN runs ON position = run_search.rowid
       WHERE run_search MATCH ? ORDER BY run_search.rowid DESC LIMIT ?`,
      ...[`"${UNCONFIRMED_TAG}"`, limit],
    );
  }

  /** The newest first. A page ends early if it grows large. */
  page(query: RunQuery): StoredPage {
    this.#catchUp();
    const { limit } = query;
    const found = this.#select<{ position: number; bytes: number }>(
      "position, octet_length(body) AS bytes",
      { ...query, limit: limit + 1 },
    );
    let bytes = 0;
    const kept = found.slice(0, limit).filter((row) => {
      bytes += row.bytes;
      return bytes <= PAGE_BYTES;
    });
    const bodies = this.#database.query<{ body: string }>(
      `SELECT json_set(body, '$.agent_version', agent_version) AS body
       FROM json_each(?) CROSS JOIN runs ON position = value ORDER BY key`,
      JSON.stringify(kept.map(({ position }) => position)),
    );
    const last = kept.length < found.length ? kept.at(-1) : undefined;
    return { data: bodies.map(({ body }) => body), next: last?.position ?? null };
  }

  /** Visits at most `most` runs, newest first, until `visit` refuses one. Says where it stopped. */
  async scan(
    query: Partial<RunQuery>,
    most: number,
    visit: (run: RunFacts) => boolean,
  ): Promise<{ truncated_at?: string }> {
    this.#catchUp();
    let visited = 0;
    for (let after: number | undefined; ; ) {
      const runs = this.#select<RunFacts>(FACTS, { ...query, after, limit: SLICE });
      for (const run of runs) {
        if (visited++ < most && visit(run)) continue;
        return { truncated_at: new Date(run.created + 1).toISOString() };
      }
      after = runs[SLICE - 1]?.position;
      if (after === undefined) return {};
      await new Promise((resolve) => setTimeout(resolve, 0));
    }
  }

  #select<Row>(columns: string, query: Partial<RunQuery> & { limit: number }): Row[] {
    const { since = 0, until = Infinity, after = Number.MAX_SAFE_INTEGER, limit } = query;
    const match = matchOf(query);
    const [source, key] = match
      ? ["run_search CROSS JOIN runs ON position = run_search.rowid", "run_search.rowid"]
      : ["runs", "position"];
    const conditions = Object.entries({
      "run_search MATCH ?": match || undefined,
      [`${key} >= ${INTEGER}`]: since * POSITIONS_PER_MS,
      [`${key} < ${INTEGER}`]: Math.min(after, until * POSITIONS_PER_MS),
      "score >= ?": query.min_score,
      "score <= ?": query.max_score,
      // A tag is a hash, and one user's runs must never show as another's.
      "+user = ?": query.user,
    }).filter((pair): pair is [string, string | number] => pair[1] !== undefined);
    return this.#database.query(
      `SELECT ${columns} FROM ${source}
       WHERE ${conditions.map(([sql]) => sql).join(" AND ")} ORDER BY ${key} DESC LIMIT ?`,
      ...conditions.map(([, value]) => value),
      limit,
    );
  }

  #write({ version, body, agentVersion, text, draw, unpriced }: RunEntry, mayAdd: boolean): void {
    const run: ListedRun = JSON.parse(body);
    run.agent_version = agentVersion ?? null;
    const [old] = this.#database.query<{ position: number; version: number }>(
      "SELECT position, version FROM runs WHERE session = ? AND id = ?",
      ...[run.session, run.id],
    );
    if (old ? version < old.version : !mayAdd) return;
    const created = Date.parse(run.created_at);
    const terms = termsOf(run, text).concat(version === UNCONFIRMED ? UNCONFIRMED_TAG : []);
    const fields = {
      version,
      agent: run.agent,
      user: run.user,
      status: run.status,
      error: run.error?.code ?? null,
      escalated: Number(run.escalated),
      score: run.reward?.score ?? null,
      cost: run.usage.cost,
      tokens: totalTokens(run.usage),
      duration_ms: run.ended_at === null ? null : Math.max(0, Date.parse(run.ended_at) - created),
      agent_version: run.agent_version,
      draw: draw ?? null,
      unpriced: Number(unpriced ?? false),
      body,
      terms: terms.join(" "),
    };
    const names = Object.keys(fields);
    // A run that was admitted again after a crash has another time.
    const stays = old && Math.floor(old.position / POSITIONS_PER_MS) === created;
    const position = stays ? old.position : this.#freePosition(created);
    if (stays) this.#unlist(position);
    else if (old) this.#delete(old.position);
    this.#database.query(
      `INSERT INTO runs (position, session, id, ${names}) VALUES (?, ?, ?, ${names.map(() => "?")})
       ON CONFLICT (position) DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`)}`,
      ...[position, run.session, run.id, ...Object.values(fields)],
    );
    if (position <= this.#searchable.position) this.#list(position, position);
  }

  #freePosition(time: number): number {
    const first = time * POSITIONS_PER_MS;
    const sql = "SELECT max(position) AS position FROM runs WHERE position >= ? AND position < ?";
    const taken = this.#rows(sql, first, first + POSITIONS_PER_MS)[0]?.position;
    let position = taken ? taken + 1 : first;
    while (this.#rows("SELECT 1 FROM runs WHERE position = ?", position).length > 0) position++;
    return position;
  }

  #deleteWhere(condition: string, ...parameters: (string | number)[]): void {
    this.#database.transaction(() => {
      const rows = this.#rows(`SELECT position FROM runs WHERE ${condition}`, ...parameters);
      for (const { position } of rows) this.#delete(position);
    });
  }

  #delete(position: number): void {
    this.#unlist(position);
    this.#database.query("DELETE FROM runs WHERE position = ?", position);
  }

  get #searchable() {
    return readState(this.#database, "searchable");
  }

  /** Makes every row searchable, and then drops the oldest if there are too many. */
  #catchUp(): void {
    const from = this.#searchable.position + 1;
    const last = this.#rows("SELECT max(position) AS position FROM runs")[0]?.position ?? 0;
    if (last < from) return;
    this.#database.transaction(() => {
      this.#list(from, last);
      while (this.#searchable.bytes > this.#maxBytes) {
        const [oldest] = this.#rows("SELECT position FROM runs ORDER BY position LIMIT 1");
        if (!oldest) break;
        this.#delete(oldest.position);
      }
    });
  }

  #list(from: number, to: number): void {
    const rows = "FROM runs WHERE position BETWEEN ? AND ?";
    const sql = `INSERT INTO run_search (rowid, terms) SELECT position, terms ${rows}`;
    this.#database.query(sql, from, to);
    const added = this.#rows(`SELECT total(${BYTES}) AS bytes ${rows}`, from, to)[0]?.bytes ?? 0;
    const { position, bytes } = this.#searchable;
    const searchable = { position: Math.max(position, to), bytes: bytes + added };
    writeState(this.#database, "searchable", searchable);
  }

  #unlist(position: number): void {
    const searchable = this.#searchable;
    if (position > searchable.position) return;
    const row = "FROM runs WHERE position = ?";
    this.#database.query(
      `INSERT INTO run_search (run_search, rowid, terms) SELECT 'delete', position, terms ${row}`,
      position,
    );
    searchable.bytes -= this.#rows(`SELECT ${BYTES} AS bytes ${row}`, position)[0]?.bytes ?? 0;
    writeState(this.#database, "searchable", searchable);
  }

  #rows(sql: string, ...parameters: (string | number | null)[]) {
    return this.#database.query<{ position: number; bytes: number }>(sql, ...parameters);
  }
}
