import type { Format } from "../storage/formats.ts";

/** Every run writes to `sessions`, `reports` and `usage`, and an index row costs as a row does. */
export const TENANT_FORMAT: Format = {
  name: "tenant",
  migrations: [
    `CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE keys (
      id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, role TEXT NOT NULL,
      description TEXT NOT NULL, created_at TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE config (
      kind TEXT, name TEXT, shared INTEGER, revision INTEGER NOT NULL, stale_at INTEGER, body TEXT,
      UNIQUE (kind, name, shared)
    );
    CREATE INDEX config_by_revision ON config (shared, revision);
    CREATE INDEX config_by_staleness ON config (stale_at) WHERE stale_at IS NOT NULL;
    CREATE TABLE sessions (
      position INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, agent TEXT NOT NULL,
      runs INTEGER NOT NULL, created_at INTEGER NOT NULL, last_run_at INTEGER NOT NULL,
      last_run TEXT NOT NULL
    );
    CREATE TABLE reports (
      run TEXT PRIMARY KEY, body TEXT NOT NULL, forget_at INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE usage (
      day TEXT, agent TEXT, endpoint TEXT, shared INTEGER, input_tokens INTEGER,
      output_tokens INTEGER, model_calls INTEGER, tool_calls INTEGER, cost REAL,
      PRIMARY KEY (day, agent, endpoint, shared)
    ) WITHOUT ROWID;
    CREATE TABLE leases (
      run TEXT PRIMARY KEY, tokens INTEGER NOT NULL, cost REAL NOT NULL, free_at INTEGER NOT NULL,
      renewed INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE deliveries (
      day INTEGER, key TEXT, session TEXT NOT NULL, PRIMARY KEY (day, key)
    ) WITHOUT ROWID;
    CREATE TABLE grants (
      server TEXT PRIMARY KEY, credential TEXT NOT NULL, sealed TEXT NOT NULL,
      needed_scope TEXT NOT NULL DEFAULT ''
    ) WITHOUT ROWID;
    CREATE TABLE authorizations (
      state TEXT PRIMARY KEY, server TEXT NOT NULL, credential TEXT NOT NULL,
      expires_at INTEGER NOT NULL, sealed TEXT NOT NULL
    )`,
    "ALTER TABLE keys ADD COLUMN expires_at TEXT",
  ],
};

export const DIRECTORY_FORMAT: Format = {
  name: "directory",
  migrations: [
    `CREATE TABLE tenants (
      name TEXT PRIMARY KEY, internal_id TEXT NOT NULL, created_at TEXT NOT NULL
    ) WITHOUT ROWID`,
  ],
};
