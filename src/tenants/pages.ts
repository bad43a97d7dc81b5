import type { Page } from "../api/json.ts";

/** Makes a page from a query that asked for one row more than `limit`. */
export function pageOf<Row>(
  rows: Row[],
  limit: number,
  cursor: (row: Row) => string | number,
): Page<Row> {
  const data = rows.slice(0, limit);
  const last = data.at(-1);
  return { data, next: rows.length > limit && last !== undefined ? cursor(last) : null };
}
