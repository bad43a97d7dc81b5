import { BatonError } from "../../api/errors.ts";
import type { Page } from "../../api/json.ts";
import type { RunStatus } from "../../api/runs.ts";
import type { Schedule, ScheduleConfig } from "../../api/schedules.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { Database } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import type { Sealed } from "../admission/admission.ts";

const MAX_SCHEDULES = 100_000;
const PAGE_CHARACTERS = 2_000_000;

/** Apart from the rest of the configuration, since an app may keep some for each of its users. */
export const SCHEDULES_FORMAT: Format = {
  name: "schedules",
  migrations: [
    `CREATE TABLE schedules (
      name TEXT PRIMARY KEY, agent TEXT NOT NULL, user TEXT, wake_at INTEGER, body TEXT NOT NULL
    );
    CREATE INDEX schedules_by_agent ON schedules (agent);
    CREATE INDEX schedules_by_user ON schedules (user, name) WHERE user IS NOT NULL;
    CREATE INDEX schedules_to_wake ON schedules (wake_at) WHERE wake_at IS NOT NULL`,
  ],
};

export type ScheduledRun = Omit<NonNullable<Schedule["last_run"]>, "status">;
type StatusOf = (run: ScheduledRun) => RunStatus | null;

/** A stored format. */
export interface StoredSchedule {
  name: string;
  /** With the callback's URL masked. */
  config: Omit<ScheduleConfig, "callback"> & Pick<Schedule, "callback">;
  /** JSON of `{url, secret}`. */
  callback?: Sealed;
  /** The earliest due time that has been neither run nor skipped. */
  dueAt: number | null;
  /** `dueAt`, or when to try again. */
  wakeAt: number | null;
  /** Stored before its session is asked, so that after a crash the same run is asked for again. */
  starting?: ScheduledRun;
  lastRun: ScheduledRun | null;
  lastError: Schedule["last_error"];
}

export class ScheduleStore {
  readonly #database: Database;
  readonly #statusOf: StatusOf;
  /** Counting reads every row, so it is done once. */
  #count: number | undefined;

  constructor(database: Database, statusOf: StatusOf) {
    this.#database = database;
    this.#statusOf = statusOf;
  }

  view(name: string): Schedule {
    const { config, dueAt, lastRun, lastError } = this.get(name);
    return {
      name,
      ...config,
      next_run_at: dueAt === null ? null : new Date(dueAt).toISOString(),
      last_run: lastRun && { ...lastRun, status: this.#statusOf(lastRun) },
      last_error: lastError,
    };
  }

  find(name: string): StoredSchedule | undefined {
    const sql = "SELECT body FROM schedules WHERE name = ?";
    const [row] = this.#database.query<{ body: string }>(sql, name);
    return row && JSON.parse(row.body);
  }

  get(name: string): StoredSchedule {
    const stored = this.find(name);
    if (stored) return stored;
    throw new BatonError(
      "not_found",
      `There is no schedule named "${name}". GET /v1/schedules lists them.`,
    );
  }

  /** A page ends early where its schedules are large. */
  page({ after, limit, user }: PageQuery & { user?: string }): Page<Schedule> {
    const names =
      user === undefined
        ? this.#names("name > ? ORDER BY name LIMIT ?", after, limit + 1)
        : this.#names("user = ? AND name > ? ORDER BY name LIMIT ?", user, after, limit + 1);
    const data: Schedule[] = [];
    let characters = 0;
    for (const name of names.slice(0, limit)) {
      const view = this.view(name);
      data.push(view);
      characters += JSON.stringify(view).length;
      if (characters > PAGE_CHARACTERS) break;
    }
    return { data, next: data.length < names.length ? (data.at(-1)?.name ?? null) : null };
  }

  namesFor(agent: string): string[] {
    return this.#names("agent = ?", agent);
  }

  toWake(now: number, limit: number): string[] {
    return this.#names("wake_at <= ? ORDER BY wake_at LIMIT ?", now, limit);
  }

  get wakeAt(): number | null {
    const sql = "SELECT min(wake_at) AS time FROM schedules WHERE wake_at IS NOT NULL";
    return this.#database.query<{ time: number | null }>(sql)[0]?.time ?? null;
  }

  add(stored: StoredSchedule): void {
    const sql = "SELECT count(*) AS count FROM schedules";
    const count = this.#count ?? this.#database.query<{ count: number }>(sql)[0]?.count ?? 0;
    if (count >= MAX_SCHEDULES) {
      const message = `A tenant may have ${MAX_SCHEDULES} schedules. Delete one first.`;
      throw new BatonError("too_large", message);
    }
    this.write(stored);
    this.#count = count + 1;
  }

  write(stored: StoredSchedule): void {
    const { name, config, wakeAt } = stored;
    this.#database.query(
      "INSERT OR REPLACE INTO schedules VALUES (?, ?, ?, ?, ?)",
      ...[name, config.agent, config.user ?? null, wakeAt, JSON.stringify(stored)],
    );
  }

  delete(name: string): void {
    this.get(name);
    this.#database.query("DELETE FROM schedules WHERE name = ?", name);
    if (this.#count !== undefined) this.#count--;
  }

  deleteAllOf(user: string): void {
    for (const name of this.#names("user = ?", user)) this.delete(name);
  }

  #names(condition: string, ...values: (string | number)[]): string[] {
    return this.#database
      .query<{ name: string }>(`SELECT name FROM schedules WHERE ${condition}`, ...values)
      .map(({ name }) => name);
  }
}
