import type { FileRef, SessionFile } from "../../api/files.ts";
import type { Page } from "../../api/json.ts";
import type { Database } from "../../storage/database.ts";
import { type Format, migrate } from "../../storage/formats.ts";

/**
 * `files` has a row for each object in the bucket, from before it is sent until after it is deleted,
 * so that a crash leaves none behind. A row with no name is on its way in, or out.
 */
const FILES_FORMAT: Format = {
  name: "list of files",
  migrations: [
    `CREATE TABLE files (
      id TEXT PRIMARY KEY,
      name TEXT UNIQUE,
      size INTEGER NOT NULL DEFAULT 0,
      content_type TEXT,
      run TEXT,
      created_at INTEGER,
      unlisted_seq INTEGER
    ) WITHOUT ROWID;
    CREATE TABLE written_files (run TEXT, name TEXT, UNIQUE (run, name))`,
  ],
};

const REF = "SELECT id, name, size, content_type FROM files";

type Row = FileRef & { run: string | null; created_at: number };

/** A session's files, without their bytes. A session that never has one never has the tables. */
export class FileTable {
  readonly #database: Database;
  #exists: boolean;

  constructor(database: Database) {
    this.#database = database;
    this.#exists = database.query("SELECT 1 FROM sqlite_master WHERE name = 'files'").length > 0;
    if (this.#exists) migrate(database, FILES_FORMAT);
  }

  get exists(): boolean {
    return this.#exists;
  }

  all(): FileRef[] {
    return this.#select(`${REF} WHERE name IS NOT NULL ORDER BY name`);
  }

  olderThan(time: number): FileRef[] {
    return this.#select(`${REF} WHERE name IS NOT NULL AND created_at <= ? ORDER BY name`, time);
  }

  find(name: string): FileRef | undefined {
    return this.#select<FileRef>(`${REF} WHERE name = ?`, name)[0];
  }

  /** In the order of their names. */
  page(after: string, limit: number): Page<SessionFile> {
    const sql = "SELECT * FROM files WHERE name > ? ORDER BY name LIMIT ?";
    const rows = this.#select<Row>(sql, after, limit + 1);
    const data = rows.slice(0, limit).map(viewOf);
    return { data, next: rows.length > limit ? (data.at(-1)?.name ?? null) : null };
  }

  /** When a file was last written, or 0. */
  get changedAt(): number {
    return (
      this.#select<{ at: number | null }>("SELECT max(created_at) AS at FROM files")[0]?.at ?? 0
    );
  }

  /** The bytes of the versions that are no longer listed, and not yet deleted. */
  get unlistedBytes(): number {
    const sql = "SELECT total(size) AS bytes FROM files WHERE name IS NULL";
    return this.#select<{ bytes: number }>(sql)[0]?.bytes ?? 0;
  }

  writtenBy(run: string): string[] {
    const sql = "SELECT name FROM written_files WHERE run = ? ORDER BY rowid";
    return this.#select<{ name: string }>(sql, run).map(({ name }) => name);
  }

  /** Those that nothing has replaced since. */
  lastWrittenBy(run: string): FileRef[] {
    return this.#select(`${REF} WHERE name IS NOT NULL AND run = ?`, run);
  }

  /** Notes an object that is about to be sent. `seq` is the journal's latest, here and below. */
  reserve(id: string, seq: number): void {
    if (!this.#exists) migrate(this.#database, FILES_FORMAT);
    this.#exists = true;
    this.#database.query("INSERT OR IGNORE INTO files (id, unlisted_seq) VALUES (?, ?)", id, seq);
  }

  /** Gives a reserved object its name, in place of any that had it. */
  list(file: FileRef, run: string | null, seq: number): SessionFile {
    const row = { ...file, run, created_at: Date.now() };
    this.#database.transaction(() => {
      this.unlist(file.name, null, seq);
      this.#database.query(
        `UPDATE files SET name = ?, size = ?, content_type = ?, run = ?, created_at = ?,
         unlisted_seq = NULL WHERE id = ?`,
        ...[row.name, row.size, row.content_type, run, row.created_at, row.id],
      );
      if (run)
        this.#database.query("INSERT OR IGNORE INTO written_files VALUES (?, ?)", run, row.name);
    });
    return viewOf(row);
  }

  unlist(name: string, run: string | null, seq: number): void {
    this.#select("UPDATE files SET name = NULL, unlisted_seq = ? WHERE name = ?", seq, name);
    if (run) this.#select("DELETE FROM written_files WHERE run = ? AND name = ?", run, name);
  }

  /** The objects that had no name by the time of the event `seq`. */
  unlistedBefore(seq: number): string[] {
    return this.#ids("WHERE name IS NULL AND unlisted_seq < ?", seq);
  }

  get objects(): string[] {
    return this.#ids("");
  }

  forget(ids: string[]): void {
    const sql = "DELETE FROM files WHERE id IN (SELECT value FROM json_each(?))";
    this.#database.query(sql, JSON.stringify(ids));
  }

  #ids(clause: string, ...parameters: number[]): string[] {
    const rows = this.#select<{ id: string }>(`SELECT id FROM files ${clause}`, ...parameters);
    return rows.map(({ id }) => id);
  }

  #select<Result>(sql: string, ...parameters: (string | number)[]): Result[] {
    return this.#exists ? this.#database.query(sql, ...parameters) : [];
  }
}

function viewOf({ name, size, content_type, run, created_at }: Row): SessionFile {
  return { name, size, content_type, run, created_at: new Date(created_at).toISOString() };
}
