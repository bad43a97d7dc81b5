import { BatonError, invalidField } from "../../api/errors.ts";
import { hashJson } from "../../api/hash.ts";
import type { Page } from "../../api/json.ts";
import { logFault } from "../../api/log.ts";
import { REPLAY_PREFIX, TEMPORARY_PREFIX } from "../../api/names.ts";
import type { SessionQuery, SessionSummary } from "../../api/tenants.ts";
import type { Database } from "../../storage/database.ts";
import { pageOf } from "../pages.ts";
import { readState } from "../state.ts";
import type { AdmissionRequest } from "./admission.ts";

const DAY = 86_400_000;
const HOUR = 3_600_000;
const ERASED_AT_ONCE = 20;
/** Keeps one alarm within the 10,000 requests that an invocation may make. */
export const ERASED_PER_SWEEP = 2_000;
const ERASED_PER_USER = 200;
const UNUSED_PER_USER = 100;
const RETRY_MS = 30_000;
const TEMPORARY_MS = 7 * DAY;
/** When a row is past retention, or null. It takes that of a temporary session, and of any other. */
const EXPIRY = `last_run_at + iif(name GLOB '${TEMPORARY_PREFIX}*', ?, ?)`;

/** How the names of the replays of a session's runs begin. */
export const replayPrefixOf = (session: string) => `${REPLAY_PREFIX}${hashJson(session, 20)}:`;

export interface Erasable {
  /** With a `user`, only if it is still theirs. */
  erase(user?: string): Promise<void>;
  eraseIfIdleSince(time: number): Promise<boolean>;
}

/** Removes what else the tenant keeps of a session. `revived` says that it has had a run since. */
type Erased = (name: string, revived: boolean) => void;

type Retentions = [temporary: number, other: number | null];

interface Row {
  position: number;
  name: string;
  agent: string;
  runs: number;
  created_at: number;
  last_run_at: number;
  user: string | null;
}

/** A tenant's sessions. One leaves the list only after it was erased, so none is left behind. */
export class SessionList {
  readonly #database: Database;
  readonly #session: (name: string) => Erasable;
  readonly #erased: Erased;
  /** Where a sweep that was cut short goes on. */
  #sweptTo = 0;

  constructor(database: Database, session: (name: string) => Erasable, erased: Erased) {
    this.#database = database;
    this.#session = session;
    this.#erased = erased;
  }

  /** A session admits one run at a time, so a request that comes twice is for its last run. */
  isLastRun({ session, run }: AdmissionRequest): boolean {
    const sql = "SELECT 1 FROM sessions WHERE name = ? AND last_run = ?";
    return this.#database.query(sql, session, run).length > 0;
  }

  /** A later grading counts as a run, but the session stays that of the agent that it graded. */
  noteRun({ session, agent, run, job, user }: AdmissionRequest, now: number): void {
    this.#database.query(
      `INSERT INTO sessions VALUES (NULL, ?, ?, 1, ?, ?, ?, ?) ON CONFLICT (name)
       DO UPDATE SET agent = coalesce(?, agent), runs = runs + 1, last_run_at = excluded.last_run_at,
         last_run = excluded.last_run, user = excluded.user`,
      ...[session, agent, now, now, run, user ?? null, job ? null : agent],
    );
  }

  /** It counts as activity. The time always moves, so that an erasing under way can tell. */
  noteUpload(session: string, user: string | undefined, now: number): void {
    if (user !== undefined) this.#checkUnused(session, user);
    this.#database.query(
      `INSERT INTO sessions (name, agent, runs, created_at, last_run_at, last_run, user)
       VALUES (?1, '', 0, ?2, ?2, '', ?3) ON CONFLICT (name)
       DO UPDATE SET last_run_at = max(?2, last_run_at + 1), user = ?3`,
      ...[session, now, user ?? null],
    );
  }

  /** Only runs count toward a user's rate, so uploads alone could begin sessions without end. */
  #checkUnused(session: string, user: string): void {
    const database = this.#database;
    if (database.query("SELECT 1 FROM sessions WHERE name = ?", session).length > 0) return;
    const sql = "SELECT 1 FROM sessions WHERE user = ? AND runs = 0";
    if (database.query(sql, user).length < UNUSED_PER_USER) return;
    throw new BatonError(
      "rate_limited",
      `This user has ${UNUSED_PER_USER} sessions with files and no run. Use or delete one of those.`,
    );
  }

  /** The newest first, and with replays. */
  page(after: number | undefined, limit: number, user?: string): Page<SessionSummary> {
    return this.search({ after: after?.toString(), limit, user }, true);
  }

  /** By `last_run`, a session that gets a run between two pages moves to the first. */
  search(
    { user, agent, query, order, after, limit }: SessionQuery,
    replays = false,
  ): Page<SessionSummary> {
    const keys: (keyof Row)[] = order === "last_run" ? ["last_run_at", "position"] : ["position"];
    const cursor = after?.split("-").map(Number) ?? keys.map(() => Number.MAX_SAFE_INTEGER);
    if (cursor.length !== keys.length) {
      throw invalidField("after", "it is from a list in another order.");
    }
    const filters = Object.entries({
      "user = ?": user,
      "agent = ?": agent,
      "name NOT GLOB ?": replays ? undefined : `${REPLAY_PREFIX}*`,
      "instr(lower(name), lower(?))": query,
    }).filter((pair): pair is [string, string] => pair[1] !== undefined);
    const conditions = [...filters.map(([sql]) => sql), `(${keys}) < (${keys.map(() => "?")})`];
    const rows = this.#database.query<Row>(
      `SELECT * FROM sessions WHERE ${conditions.join(" AND ")}
       ORDER BY ${keys.map((key) => `${key} DESC`)} LIMIT ?`,
      ...[...filters.map(([, value]) => value), ...cursor, limit + 1],
    );
    const { data, next } = pageOf(rows, limit, (row) =>
      order === "last_run" ? `${row.last_run_at}-${row.position}` : row.position,
    );
    return { data: data.map(summaryOf), next };
  }

  /** With a `user`, another's session is refused as a missing one is. */
  async delete(name: string, user?: string): Promise<void> {
    const [row] = this.#database.query<Row>("SELECT * FROM sessions WHERE name = ?", name);
    if (!row || (user !== undefined && row.user !== user))
      throw new BatonError(
        "not_found",
        `There is no session named "${name}". GET /v1/sessions lists them.`,
      );
    await this.#session(name).erase(user);
    await this.#eraseReplays(name);
    this.#unlist(row);
  }

  /** They hold what the session held, so it stays listed until they are gone. */
  async #eraseReplays(session: string): Promise<void> {
    const prefix = replayPrefixOf(session);
    const sql = "SELECT * FROM sessions WHERE name > ? AND name < ? LIMIT ?";
    for (;;) {
      const rows = this.#database.query<Row>(sql, prefix, `${prefix}~`, ERASED_AT_ONCE);
      if (rows.length === 0) return;
      await Promise.all(rows.map(({ name }) => this.#session(name).erase()));
      for (const row of rows) this.#unlist(row);
    }
  }

  /** Erases some of a user's sessions. */
  async eraseOf(user: string): Promise<void> {
    for (let erased = 0; erased < ERASED_PER_USER; erased += ERASED_AT_ONCE) {
      const sql = "SELECT * FROM sessions WHERE user = ? LIMIT ?";
      const rows = this.#database.query<Row>(sql, user, ERASED_AT_ONCE);
      if (rows.length === 0) return;
      const erasing = rows.map(async (row) => {
        await this.#session(row.name).erase(user);
        this.#unlist(row);
      });
      await Promise.allSettled(erasing);
      await Promise.all(erasing);
    }
  }

  /** Erases some of a deleted tenant's sessions. Returns when to go on, or null if none is left. */
  async eraseAll(now: number): Promise<number | null> {
    const finished = await this.#sweep([0, 0], Number.MAX_SAFE_INTEGER, (name) =>
      this.#session(name)
        .erase()
        .then(() => true),
    );
    if (!finished) return now;
    return this.page(undefined, 1).data.length > 0 ? now + RETRY_MS : null;
  }

  /** Erases the sessions that are past retention. Returns when to look again, or null. */
  async eraseExpired(now: number): Promise<number | null> {
    const temporary = this.retentionMs(TEMPORARY_PREFIX) as number;
    const retentions: Retentions = [temporary, this.retentionMs("")];
    const finished = await this.#sweep(retentions, now, (name) =>
      this.#session(name).eraseIfIdleSince(now - (this.retentionMs(name) ?? now)),
    );
    if (!finished) return now;
    const [row] = this.#database.query<{ first: number | null }>(
      `SELECT min(${EXPIRY}) AS first FROM sessions`,
      ...retentions,
    );
    // A sweep reads the whole list, since an index would cost each run a write. So they are spaced.
    const soonest = now + Math.min(HOUR, temporary / 10);
    return row?.first ? Math.ceil(Math.max(row.first, soonest)) : null;
  }

  /** How long a session of this name is kept once it is idle. Null is for ever. */
  retentionMs(name: string): number | null {
    const days = readState(this.#database, "settings").retention_days;
    const kept = days && Math.ceil(days * DAY);
    return name.startsWith(TEMPORARY_PREFIX) ? Math.min(kept ?? Infinity, TEMPORARY_MS) : kept;
  }

  /** Whether it reached the end of the list. A session that fails stays for the next sweep. */
  async #sweep(
    retentions: Retentions,
    expiredBy: number,
    erase: (name: string) => Promise<boolean>,
  ): Promise<boolean> {
    for (let asked = 0; asked < ERASED_PER_SWEEP; asked += ERASED_AT_ONCE) {
      const rows = this.#database.query<Row>(
        `SELECT * FROM sessions WHERE position > ? AND ${EXPIRY} <= ? ORDER BY position LIMIT ?`,
        ...[this.#sweptTo, ...retentions, expiredBy, ERASED_AT_ONCE],
      );
      this.#sweptTo = rows.at(-1)?.position ?? 0;
      if (rows.length === 0) return true;
      const outcomes = await Promise.allSettled(
        rows.map(async (row) => {
          if (!(await erase(row.name))) return;
          await this.#eraseReplays(row.name);
          this.#unlist(row);
        }),
      );
      const failed = outcomes.find((outcome) => outcome.status === "rejected");
      if (failed)
        logFault("session_not_erased", failed.reason, { tenant: readState(this.#database, "id") });
    }
    return false;
  }

  /** A run or an upload that came meanwhile made the session again, and keeps it listed. */
  #unlist({ name, runs, last_run_at, user }: Row): void {
    const database = this.#database;
    database.transaction(() => {
      const same = "name = ? AND runs = ? AND last_run_at = ? AND user IS ?";
      database.query(`DELETE FROM sessions WHERE ${same}`, name, runs, last_run_at, user);
      this.#erased(name, database.query("SELECT 1 FROM sessions WHERE name = ?", name).length > 0);
    });
  }
}

function summaryOf({ name, agent, user, runs, created_at, last_run_at }: Row): SessionSummary {
  return {
    name,
    agent,
    user,
    runs,
    created_at: new Date(created_at).toISOString(),
    last_run_at: new Date(last_run_at).toISOString(),
  };
}
