import { logFault } from "../../api/log.ts";
import type { Database } from "../../storage/database.ts";
import type { CredentialHolder } from "../admission/admission.ts";

const WOKEN_AT_ONCE = 100;
export const WAKE_RETRY_MS = 5_000;

export interface Wakeable {
  /** Ends the session's waits for that server, whose calls then look for a credential again. */
  credentialChanged(server: string): Promise<void>;
}

/**
 * The sessions that wait for a user's credential. A row is `due` from the transaction that stores
 * one until its session has heard, so it is also the outbox of that news.
 */
export class CredentialWaits {
  readonly #database: Database;
  readonly #session: (name: string) => Wakeable;

  constructor(database: Database, session: (name: string) => Wakeable) {
    this.#database = database;
    this.#session = session;
  }

  add({ user, server }: CredentialHolder, session: string): void {
    const sql = "INSERT OR REPLACE INTO credential_waits VALUES (?, ?, ?, NULL)";
    this.#database.query(sql, session, server, user);
  }

  has({ user, server }: CredentialHolder): boolean {
    const sql = "SELECT 1 FROM credential_waits WHERE user = ? AND server = ? LIMIT 1";
    return this.#database.query(sql, user, server).length > 0;
  }

  get anyDue(): boolean {
    return this.#due(1).length > 0;
  }

  /** With no `user`, everyone's. */
  markDue(server: string, user?: string): void {
    const whose = user === undefined ? [] : [user];
    this.#database.query(
      `UPDATE credential_waits SET due = ? WHERE server = ? ${whose[0] ? "AND user = ?" : ""}`,
      ...[crypto.randomUUID(), server, ...whose],
    );
  }

  forget(session: string): void {
    this.#database.query("DELETE FROM credential_waits WHERE session = ?", session);
  }

  /** Tells some of the sessions that are due. Returns when to go on, or null. */
  async wake(now: number): Promise<number | null> {
    const waking = this.#due(WOKEN_AT_ONCE).map(async ({ session, server, due }) => {
      await this.#session(session).credentialChanged(server);
      // The session may have begun to wait again, and that row must stay.
      const sql = "DELETE FROM credential_waits WHERE session = ? AND server = ? AND due = ?";
      this.#database.query(sql, session, server, due);
    });
    const failed = (await Promise.allSettled(waking)).find(({ status }) => status === "rejected");
    if (failed?.status === "rejected") logFault("session_not_woken", failed.reason);
    if (!this.anyDue) return null;
    return failed ? now + WAKE_RETRY_MS : now;
  }

  /** Each marking has a random `due`, so sessions that keep failing do not always come first. */
  #due(limit: number) {
    const sql = "SELECT * FROM credential_waits WHERE due IS NOT NULL ORDER BY due LIMIT ?";
    return this.#database.query<Record<"session" | "server" | "due", string>>(sql, limit);
  }
}
