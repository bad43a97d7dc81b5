import { randomBytes } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import type { Page } from "../../api/json.ts";
import type { PageQuery } from "../../api/tenants.ts";
import { totalTokens, type Usage } from "../../api/usage.ts";
import type { User, UserLimits } from "../../api/users.ts";
import type { Database } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import { withRun } from "../admission/rate.ts";
import { pageOf } from "../pages.ts";
import { readState } from "../state.ts";

export const USERS_FORMAT: Format = {
  name: "users",
  migrations: [
    `CREATE TABLE users (
      name TEXT PRIMARY KEY, epoch TEXT NOT NULL, deleting INTEGER NOT NULL DEFAULT 0, limits TEXT,
      admissions TEXT, month TEXT, tokens INTEGER NOT NULL DEFAULT 0, cost REAL NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE INDEX users_to_erase ON users (name) WHERE deleting;
    ALTER TABLE sessions ADD COLUMN user TEXT;
    CREATE INDEX sessions_by_user ON sessions (user, position) WHERE user IS NOT NULL;
    ALTER TABLE leases ADD COLUMN user TEXT`,
  ],
};

interface Row {
  name: string;
  /** Random. A token holds it, so one that was made before the user was deleted stays dead. */
  epoch: string;
  deleting: number;
  limits: string | null;
  admissions: string | null;
  /** The month that `tokens` and `cost` are of. */
  month: string | null;
  tokens: number;
  cost: number;
}

const NO_LIMITS = { tokens_per_month: null, cost_per_month: null, runs_per_minute: null };
/** No user has it. */
export const NO_EPOCH = "";
const wasDeleted = () =>
  new BatonError("unauthorized", "The user was deleted while this request was under way.");
const monthOf = (time: number) => new Date(time).toISOString().slice(0, 7);

/** A tenant's end users, a row each. A run reads only its own user's. */
export class Users {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /**
   * Call this or `confirm` before anything is stored for a user. It refuses one who is being deleted.
   * A request that holds their epoch may have been on its way during a deletion, and adds no user.
   */
  enter(user: string, held?: string): { epoch: string } {
    const row = this.#row(user);
    if (row?.deleting) {
      throw new BatonError("conflict", "This user is being deleted. Try again once that is done.");
    }
    if (held !== undefined && held !== row?.epoch) throw wasDeleted();
    if (row) return row;
    const epoch = randomBytes(8).toString("hex");
    this.#database.query("INSERT INTO users (name, epoch) VALUES (?, ?)", user, epoch);
    return { epoch };
  }

  /** For what comes of a user's run, which may arrive after their deletion has ended. */
  confirm(user: string): void {
    this.enter(user, this.#row(user)?.epoch ?? NO_EPOCH);
  }

  /** What a token of this user must hold. Null if none is good. */
  epochOf(user: string): string | null {
    const row = this.#row(user);
    return row && !row.deleting ? row.epoch : null;
  }

  /** Someone who has never been seen has the default limits, and has spent nothing. */
  view(user: string, now: number): User {
    return this.#view(user, this.#row(user), now);
  }

  /** Refuses someone who has never been seen. */
  get(user: string, now: number): User {
    const row = this.#row(user);
    if (row) return this.#view(user, row, now);
    throw new BatonError("not_found", `There is no user "${user}". GET /v1/users lists them.`);
  }

  page({ after, limit }: PageQuery, now: number): Page<User> {
    const sql = "SELECT * FROM users WHERE name > ? ORDER BY name LIMIT ?";
    const rows = this.#database.query<Row>(sql, after, limit + 1);
    const { data, next } = pageOf(rows, limit, (row) => row.name);
    return { data: data.map((row) => this.#view(row.name, row, now)), next };
  }

  ownLimits(user: string): UserLimits {
    return JSON.parse(this.#row(user)?.limits ?? "{}");
  }

  setLimits(user: string, limits: UserLimits): void {
    if (Object.keys(limits).length > 0) this.enter(user);
    const sql = "UPDATE users SET limits = ? WHERE name = ?";
    this.#database.query(sql, JSON.stringify(limits), user);
  }

  /** Counts a run toward the user's rate, or throws. */
  countRun(user: string, now: number): void {
    const row = this.#row(user);
    const limit = this.#view(user, row, now).limits.runs_per_minute;
    if (limit === null) return;
    const admissions = withRun(JSON.parse(row?.admissions ?? "[]"), limit, now, "user");
    const sql = "UPDATE users SET admissions = ? WHERE name = ?";
    this.#database.query(sql, JSON.stringify(admissions), user);
  }

  /** A report that comes after the user was deleted does not bring them back. */
  spend(user: string, usage: Usage, now: number): void {
    this.#database.query(
      `UPDATE users SET tokens = ?2 + iif(month = ?1, tokens, 0), cost = ?3 + iif(month = ?1, cost, 0),
       month = ?1 WHERE name = ?4`,
      ...[monthOf(now), totalTokens(usage), usage.cost, user],
    );
  }

  /** Ends the user's tokens, and refuses all that is new for them until `remove`. */
  markDeleting(user: string): void {
    this.#database.query("UPDATE users SET deleting = 1 WHERE name = ?", user);
  }

  beingDeleted(limit: number): string[] {
    const sql = "SELECT name FROM users INDEXED BY users_to_erase WHERE deleting LIMIT ?";
    return this.#database.query<Row>(sql, limit).map((row) => row.name);
  }

  remove(user: string): void {
    this.#database.query("DELETE FROM users WHERE name = ? AND deleting", user);
  }

  #row(user: string): Row | undefined {
    return this.#database.query<Row>("SELECT * FROM users WHERE name = ?", user)[0];
  }

  #view(user: string, row: Row | undefined, now: number): User {
    const { tokens, cost } = row?.month === monthOf(now) ? row : { tokens: 0, cost: 0 };
    const own = JSON.parse(row?.limits ?? "{}");
    const limits = { ...NO_LIMITS, ...readState(this.#database, "userLimits"), ...own };
    return { user, limits, spent: { tokens, cost }, deleting: Boolean(row?.deleting) };
  }
}
