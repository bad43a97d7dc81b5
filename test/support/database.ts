import { DatabaseSync } from "node:sqlite";

/** The `Database` interface on Node's SQLite, for testing a room without workerd. */
export function memoryDatabase() {
  const sqlite = new DatabaseSync(":memory:");
  return {
    query(sql, ...parameters) {
      if (parameters.length > 0 || !/;\s*\S/.test(sql))
        return sqlite.prepare(sql).all(...parameters);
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
