import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import type { Database, SqlValue } from "../../src/storage/database.ts";

/** The `Database` interface on Node's SQLite, for testing a room without workerd. */
export function memoryDatabase(): Database {
  const sqlite = new DatabaseSync(":memory:");
  return {
    query<Row>(sql: string, ...parameters: SqlValue[]) {
      if (parameters.length > 0 || !/;\s*\S/.test(sql))
        return sqlite.prepare(sql).all(...(parameters as SQLInputValue[])) as Row[];
      sqlite.exec(sql);
      return [];
    },
    transaction(work) {
      sqlite.exec("SAVEPOINT work");
      try {
        return work();
      } catch (error) {
        sqlite.exec("ROLLBACK TO work");
        throw error;
      } finally {
        sqlite.exec("RELEASE work");
      }
    },
  };
}
