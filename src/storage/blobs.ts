import { Buffer } from "node:buffer";
import { parseExact } from "../api/exact-json.ts";
import type { Database } from "./database.ts";

/** Half of the 2 MB that a Durable Object's row may hold. */
const PART_BYTES = 1_000_000;

export const BLOBS_TABLE = `CREATE TABLE blobs (
  name TEXT, part INTEGER, bytes BLOB NOT NULL, PRIMARY KEY (name, part)
) WITHOUT ROWID`;

/** Stores bytes of any length under a name, split across rows. */
export function writeBlob(database: Database, name: string, bytes: Uint8Array): void {
  const parts = Math.max(1, Math.ceil(bytes.length / PART_BYTES));
  for (let part = 0; part < parts; part++) {
    const slice = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
    writeBlobPart(database, name, part, slice);
  }
  database.query("DELETE FROM blobs WHERE name = ? AND part >= ?", name, parts);
}

export function writeBlobPart(
  database: Database,
  name: string,
  part: number,
  bytes: Uint8Array,
): void {
  database.query("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)", name, part, bytes);
}

export function readBlobPart(database: Database, name: string, part: number): ArrayBuffer | null {
  const sql = "SELECT bytes FROM blobs WHERE name = ? AND part = ?";
  return database.query<{ bytes: ArrayBuffer }>(sql, name, part)[0]?.bytes ?? null;
}

export function readBlob(database: Database, name: string): Buffer | null {
  const rows = database.query<{ bytes: ArrayBuffer }>(
    "SELECT bytes FROM blobs WHERE name = ? ORDER BY part",
    name,
  );
  return rows.length > 0 ? Buffer.concat(rows.map((row) => new Uint8Array(row.bytes))) : null;
}

export function deleteBlob(database: Database, name: string): void {
  database.query("DELETE FROM blobs WHERE name = ?", name);
}

/** It looks first, since even a deletion of nothing counts as a write that replies wait for. */
export function deleteBlobsUnder(database: Database, prefix: string): void {
  const sql = "SELECT DISTINCT name FROM blobs WHERE name >= ? AND name < ?";
  for (const { name } of database.query<{ name: string }>(sql, prefix, `${prefix}\uffff`)) {
    deleteBlob(database, name);
  }
}

/** At three bytes a character, four such columns still fit in a row. */
const INLINE_CHARACTERS = 150_000;
/** No JSON text starts with this. */
const IN_BLOB = "@";

/** The text for a JSON column: the JSON itself or, if that is long, the name of its blob. */
export function packJson(database: Database, blobName: string, value: unknown): string {
  const text = JSON.stringify(value);
  if (text.length <= INLINE_CHARACTERS) return text;
  writeBlob(database, blobName, Buffer.from(text));
  return IN_BLOB + blobName;
}

export function unpackJson<Value>(database: Database, column: string): Value {
  const inBlob = column.startsWith(IN_BLOB);
  return parseExact(inBlob ? String(readBlob(database, column.slice(IN_BLOB.length))) : column);
}
