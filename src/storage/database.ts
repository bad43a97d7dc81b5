export type SqlValue = string | number | null | ArrayBuffer | Uint8Array;

/** One object's SQLite. Every call is synchronous, so no cursor lives across an `await`. */
export interface Database {
  query<Row>(sql: string, ...parameters: SqlValue[]): Row[];
  /** All of `work` is stored, or none. Transactions may nest. */
  transaction<Result>(work: () => Result): Result;
}
