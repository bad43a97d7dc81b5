import { Buffer } from "node:buffer";
import { BatonError } from "../../api/errors.ts";
import { LIMITS } from "../../api/limits.ts";
import { nameTaken } from "../../api/name-taken.ts";
import { WORKER_URL } from "../../api/worker-models.ts";
import type { Database } from "../../storage/database.ts";
import { readState, writeState } from "../state.ts";
import {
  type Entry,
  FUNCTIONS_SOURCE,
  type Kind,
  type Revision,
  type Stored,
} from "./config-entries.ts";
import { VersionStore } from "./version-store.ts";

export const MAX_ENTRY_BYTES = 512 * 1024;
export const MAX_ENTRIES = {
  endpoint: 1_000,
  agent: 1_000,
  hook: 1_000,
  search: 1,
  server: LIMITS.serversPerTenant,
};

/**
 * A tenant's endpoints, servers, agents and hooks, beside its copies of the shared ones. Each change takes
 * the next revision, so that copies can follow.
 */
export class ConfigStore {
  readonly #database: Database;
  /** This is the operator's store, whose own entries are the shared ones. */
  readonly holdsShared: boolean;
  readonly versions: VersionStore;

  constructor(database: Database, holdsShared: boolean) {
    this.#database = database;
    this.holdsShared = holdsShared;
    this.versions = new VersionStore(database);
  }

  transaction<Result>(work: () => Result): Result {
    return this.#database.transaction(work);
  }

  own<K extends Kind>(kind: K, name: string): Entry<K> | null {
    return this.#read(kind, name, false);
  }

  shared<K extends Kind>(kind: K, name: string): Entry<K> | null {
    return this.#read(kind, name, true);
  }

  find<K extends Kind>(kind: K, name: string): Entry<K> | null {
    return this.own(kind, name) ?? this.shared(kind, name);
  }

  get<K extends Kind>(kind: K, name: string): Entry<K> {
    const entry = this.find(kind, name);
    if (!entry) throw unknownName(kind, name, this.holdsShared);
    return entry;
  }

  /** For what only the owner may do. */
  getOwn<K extends Kind>(kind: K, name: string): Entry<K> {
    const entry = this.get(kind, name);
    if (!entry.shared) return entry;
    throw new BatonError(
      "forbidden",
      `The ${kind} "${name}" is shared: only the operator can change it.`,
    );
  }

  /** Whether an own entry comes from `createBaton`. */
  isInWorker(kind: Kind, name: string): boolean {
    if (kind === "server") return this.own(kind, name)?.value.source === FUNCTIONS_SOURCE;
    return kind === "endpoint" && this.own(kind, name)?.value.base_url === WORKER_URL;
  }

  /** For a request that would replace or delete an entry. */
  refuseIfInWorker(kind: Kind, name: string): void {
    if (!this.isInWorker(kind, name)) return;
    const fix =
      kind === "server"
        ? "holds the Worker's own functions. Change them"
        : "is one of the Worker's own models. Change it";
    throw new BatonError("conflict", `The ${kind} "${name}" ${fix} in its code, and deploy.`);
  }

  /** A shared entry has its name too, since one of the tenant's own would hide it. */
  refuseTaken(kind: Kind, name: string): void {
    const taken = this.find(kind, name);
    if (taken) throw nameTaken(kind, name, taken.shared);
  }

  names(kind: Kind, after = "", limit = -1): string[] {
    return this.#database
      .query<{ name: string }>(
        `SELECT DISTINCT name FROM config WHERE kind = ? AND name > ? AND body IS NOT NULL
         ORDER BY name LIMIT ?`,
        kind,
        after,
        limit,
      )
      .map((row) => row.name);
  }

  put<K extends Kind>(kind: K, value: Stored[K]): void {
    checkSize(kind, value);
    const body = JSON.stringify(value);
    if (!this.own(kind, value.name) && this.#count(kind) >= MAX_ENTRIES[kind]) {
      throw new BatonError(
        "too_large",
        `A tenant may have ${MAX_ENTRIES[kind]} ${kind}s. Delete one first.`,
      );
    }
    this.#write({ kind, name: value.name, revision: this.revision() + 1, body }, false);
  }

  delete(kind: Kind, name: string): void {
    this.#write({ kind, name, revision: this.revision() + 1, body: null }, false);
    if (kind === "agent") this.versions.deleteAll(name);
  }

  putCopy(revision: Revision): void {
    this.#write(revision, true);
  }

  hasOwn(kind: Kind): boolean {
    const sql = "SELECT 1 FROM config WHERE kind = ? AND shared = 0 AND body IS NOT NULL LIMIT 1";
    return this.#database.query(sql, kind).length > 0;
  }

  /** The revision of the tenant's own latest change. */
  revision(): number {
    const [row] = this.#database.query<{ revision: number | null }>(
      "SELECT max(revision) AS revision FROM config WHERE shared = 0",
    );
    return row?.revision ?? 0;
  }

  catalogVersion(): number {
    return readState(this.#database, "catalogVersion");
  }

  changeAfter(revision: number): Revision | undefined {
    return this.#database.query<Revision>(
      `SELECT kind, name, revision, body FROM config WHERE shared = 0 AND revision > ?
       ORDER BY revision LIMIT 1`,
      revision,
    )[0];
  }

  setStaleAt(server: string, time: number): void {
    this.#database.query(
      "UPDATE config SET stale_at = ? WHERE kind = 'server' AND name = ? AND shared = 0",
      time,
      server,
    );
  }

  /** The tenant's own servers whose listing is out of date, the oldest first. */
  staleServers(now: number, limit: number): string[] {
    // Every admission asks, and with a bare parameter as its LIMIT this would be compiled each time.
    return this.#database
      .query<{ name: string }>(
        "SELECT name FROM config WHERE stale_at <= ? ORDER BY stale_at LIMIT +?",
        now,
        limit,
      )
      .map((row) => row.name);
  }

  #read<K extends Kind>(kind: K, name: string, shared: boolean): Entry<K> | null {
    const [row] = this.#database.query<Revision>(
      "SELECT body, revision FROM config WHERE kind = ? AND name = ? AND shared = ?",
      kind,
      name,
      Number(shared),
    );
    return row?.body ? { value: JSON.parse(row.body), shared, revision: row.revision } : null;
  }

  #write({ kind, name, revision, body }: Revision, shared: boolean): void {
    this.#database.query(
      "INSERT OR REPLACE INTO config VALUES (?, ?, ?, ?, NULL, ?)",
      kind,
      name,
      Number(shared),
      revision,
      body,
    );
    // Only copies need to hear of a deletion.
    if (body === null && !this.holdsShared) {
      this.#database.query(
        "DELETE FROM config WHERE kind = ? AND name = ? AND shared = ?",
        kind,
        name,
        Number(shared),
      );
    }
    if (kind === "server") writeState(this.#database, "catalogVersion", this.catalogVersion() + 1);
  }

  #count(kind: Kind): number {
    const [row] = this.#database.query<{ count: number }>(
      "SELECT count(*) AS count FROM config WHERE kind = ? AND shared = 0 AND body IS NOT NULL",
      kind,
    );
    return row?.count ?? 0;
  }
}

export function checkSize(kind: Kind, value: { name: string; candidate?: object | null }): void {
  if (Buffer.byteLength(JSON.stringify(value)) <= MAX_ENTRY_BYTES) return;
  const what = `${kind} "${value.name}"${value.candidate ? " with its candidate" : ""}`;
  throw new BatonError(
    "too_large",
    `The ${what} is larger than ${MAX_ENTRY_BYTES / 1024} KB. Shorten its texts.`,
  );
}

export function unknownName(kind: Kind, name: string, shared: boolean): BatonError {
  const route = `/v1/${shared ? "shared/" : ""}${kind}s`;
  return new BatonError(
    "not_found",
    `There is no ${kind} named "${name}". GET ${route} lists them, and PUT ${route}/{name} adds one.`,
  );
}
