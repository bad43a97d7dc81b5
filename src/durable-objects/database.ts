import type { Database, SqlValue } from "../storage/database.ts";

export function databaseOf(storage: DurableObjectStorage): Database {
  return {
    query: <Row>(sql: string, ...parameters: SqlValue[]) =>
      storage.sql.exec(sql, ...parameters).toArray() as Row[],
    transaction: (work) => storage.transactionSync(work),
  };
}
