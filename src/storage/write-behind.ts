import { logFault } from "../api/log.ts";
import type { Database, SqlValue } from "./database.ts";

/**
 * A database that can put off a write until the end of the current turn of the event loop.
 *
 * Cloudflare holds each outgoing request until all earlier writes are confirmed, and SQL has no
 * `allowUnconfirmed`. A write that is put off starts just after the request has left, so the two
 * overlap. Any other use of this database writes first, so order is kept and no read is stale.
 */
export class WriteBehind implements Database {
  readonly #database: Database;
  readonly #writes: { sql: string; parameters: SqlValue[]; written(): void }[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  query<Row>(sql: string, ...parameters: SqlValue[]): Row[] {
    this.write();
    return this.#database.query(sql, ...parameters);
  }

  transaction<Result>(work: () => Result): Result {
    this.write();
    return this.#database.transaction(work);
  }

  /** Not for use inside a transaction. */
  later(sql: string, parameters: SqlValue[], written: () => void): void {
    this.#writes.push({ sql, parameters, written });
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      try {
        this.write();
      } catch (error) {
        logFault("write_behind", error);
      }
    }, 0);
  }

  /** Makes the writes that were put off. One that fails stays first, so none can overtake it. */
  write(): void {
    for (let next = this.#writes[0]; next; next = this.#writes[0]) {
      this.#database.query(next.sql, ...next.parameters);
      this.#writes.shift();
      next.written();
    }
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
