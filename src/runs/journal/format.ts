import { BLOBS_TABLE } from "../../storage/blobs.ts";
import type { Format } from "../../storage/formats.ts";

/** A session's tables. docs/journal.md explains them. */
export const SESSION_FORMAT: Format = {
  name: "session",
  migrations: [
    `CREATE TABLE events (
      seq INTEGER PRIMARY KEY,
      run TEXT NOT NULL,
      type TEXT NOT NULL,
      at INTEGER NOT NULL,
      key TEXT,
      body TEXT NOT NULL,
      detail TEXT,
      conversation TEXT
    );
    CREATE TABLE runs (
      first_seq INTEGER PRIMARY KEY,
      last_seq INTEGER,
      id TEXT NOT NULL UNIQUE,
      agent TEXT NOT NULL,
      status TEXT NOT NULL,
      settings TEXT NOT NULL,
      idempotency_key TEXT,
      fingerprint TEXT,
      recoveries INTEGER NOT NULL DEFAULT 0,
      stalls INTEGER NOT NULL DEFAULT 0,
      progress_seq INTEGER NOT NULL DEFAULT 0,
      reward_seq INTEGER
    );
    CREATE INDEX open_runs ON runs (first_seq) WHERE last_seq IS NULL;
    CREATE UNIQUE INDEX idempotency ON runs (idempotency_key) WHERE idempotency_key IS NOT NULL;
    CREATE TABLE outbox (
      id TEXT PRIMARY KEY,
      run TEXT NOT NULL,
      message TEXT NOT NULL,
      attempts INTEGER NOT NULL DEFAULT 0,
      due_at INTEGER,
      error TEXT
    ) WITHOUT ROWID;
    ${BLOBS_TABLE}`,
  ],
};
