import { readdirSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

/** Calls `read` with each SQLite file of a stopped workerd, and returns the results by file. */
export function readDatabases(storage, read) {
  const files = readdirSync(storage, { recursive: true }).filter((file) =>
    file.endsWith(".sqlite"),
  );
  return files.sort().map((file) => {
    const database = new DatabaseSync(path.join(storage, file));
    try {
      return [file, read(database)];
    } finally {
      database.close();
    }
  });
}

/** The tables that hold rows: a full-text index is there as the tables behind it. */
export function tablesOf(database) {
  const sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY name";
  return database
    .prepare(sql)
    .all()
    .map(({ name }) => {
      const columns = database.prepare("SELECT name FROM pragma_table_info(?)").all(name);
      return { name, columns: columns.map((column) => `"${column.name}"`) };
    });
}
