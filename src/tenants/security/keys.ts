import { randomBytes } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import type { KeySummary, NewKey } from "../../api/tenants.ts";
import type { Database } from "../../storage/database.ts";

export const MAX_KEYS = 100;
const SUMMARY =
  "SELECT id, role, description, created_at, expires_at FROM keys WHERE (expires_at IS NULL OR expires_at > ?)";

/** A tenant's keys. Only their hashes ever come here. */
export class Keys {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(hash: string): KeySummary | null {
    return this.#inForce("AND hash = ?", hash)[0] ?? null;
  }

  list(): KeySummary[] {
    return this.#inForce("ORDER BY created_at, id");
  }

  add(hash: string, { role, description, expires_in_seconds: seconds }: NewKey): KeySummary {
    if (this.list().length >= MAX_KEYS) {
      throw new BatonError("too_large", `A tenant may have ${MAX_KEYS} keys. Revoke one first.`);
    }
    const id = `key_${randomBytes(8).toString("hex")}`;
    const now = new Date().toISOString();
    const expires = seconds ? new Date(Date.parse(now) + seconds * 1000).toISOString() : null;
    this.#database.query("DELETE FROM keys WHERE expires_at <= ?", now);
    this.#database.query(
      "INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)",
      id,
      hash,
      role,
      description,
      now,
      expires,
    );
    return this.#get(id);
  }

  rotate(id: string, hash: string): KeySummary {
    this.#database.query("UPDATE keys SET hash = ? WHERE id = ?", hash, id);
    return this.#get(id);
  }

  revoke(id: string): void {
    this.#get(id);
    this.#database.query("DELETE FROM keys WHERE id = ?", id);
  }

  #inForce(rest: string, ...values: string[]): KeySummary[] {
    return this.#database.query(`${SUMMARY} ${rest}`, new Date().toISOString(), ...values);
  }

  #get(id: string): KeySummary {
    const [key] = this.#inForce("AND id = ?", id);
    if (!key)
      throw new BatonError(
        "not_found",
        `There is no key with the id "${id}". List the keys to see their ids.`,
      );
    return key;
  }
}
