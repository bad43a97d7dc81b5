import { expect, test } from "vitest";
import { measureRows } from "../../bench/rows.ts";

test("streamed tokens write no row", async () => {
  const values = Object.fromEntries(
    (await measureRows()).map(({ figure, value }) => [figure, value]),
  );
  expect(values["More rows when every character is streamed"]).toBe(0);
  // Each of the ten calls stores its intent and its result.
  expect(values["Rows written by a run, warm session"]).toBeGreaterThan(20);
});
