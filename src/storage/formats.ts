import { BatonError } from "../api/errors.ts";
import type { Database } from "./database.ts";

/**
 * A set of tables with a version. Migration `n` takes version `n` to `n + 1`, so a released
 * migration is never edited: a change is a new one at the end.
 */
export interface Format {
  name: string;
  migrations: (string | ((database: Database) => void))[];
}

/** Whether anything was ever stored here. Asking writes nothing. */
export function isInitialized(database: Database): boolean {
  return database.query("SELECT 1 FROM sqlite_master WHERE name = 'formats'").length > 0;
}

/** Creates or upgrades the tables, all or nothing. Writes nothing if they are current. */
export function migrate(database: Database, ...formats: Format[]): void {
  database.transaction(() => {
    database.query(
      "CREATE TABLE IF NOT EXISTS formats (name TEXT PRIMARY KEY, version INTEGER) WITHOUT ROWID",
    );
    for (const format of formats) upgrade(database, format);
  });
}

function upgrade(database: Database, { name, migrations }: Format): void {
  const [row] = database.query<{ version: number }>(
    "SELECT version FROM formats WHERE name = ?",
    name,
  );
  const stored = row?.version ?? 0;
  if (stored === migrations.length) return;
  if (stored > migrations.length) {
    throw new BatonError(
      "not_configured",
      `This ${name} is stored in format ${stored}, and this Baton reads up to ${migrations.length}. Deploy the newer Baton again.`,
    );
  }
  for (const migration of migrations.slice(stored)) {
    if (typeof migration === "string") database.query(migration);
    else migration(database);
  }
  database.query("INSERT OR REPLACE INTO formats VALUES (?, ?)", name, migrations.length);
}
