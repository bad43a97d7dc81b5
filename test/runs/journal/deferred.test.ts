import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SESSION_FORMAT } from "../../../src/runs/journal/format.ts";
import { Journal } from "../../../src/runs/journal/journal.ts";
import { migrate } from "../../../src/storage/formats.ts";
import { memoryDatabase } from "../../support/database.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function open() {
  const database = memoryDatabase();
  migrate(database, SESSION_FORMAT);
  const journal = new Journal(database);
  const heard = [];
  journal.listen(({ seq }) => heard.push(seq));
  const append = (deferrable, detail?) =>
    journal.append("run", null, { event: { type: "tool.returned" }, detail, deferrable });
  const stored = () => database.query("SELECT seq FROM events").map(({ seq }) => seq);
  return { database, journal, heard, append, stored };
}

test("a deferred entry can be read at once, and is announced only when it is written", () => {
  const { heard, append, stored } = open();
  const value = "x".repeat(10_000);
  expect(append(true, { value }).detail).toEqual({ value });
  expect([stored(), heard]).toEqual([[], []]);
  vi.advanceTimersByTime(0);
  expect([stored(), heard]).toEqual([[1], [1]]);
});

test("nothing overtakes a deferred entry, and no read misses it", () => {
  const { journal, heard, append, stored } = open();
  append(true);
  append(false);
  expect(stored()).toEqual([1, 2]);
  append(true);
  expect(journal.page(0, 9).data).toHaveLength(3);
  append(true);
  expect(() => journal.atomically(() => JSON.parse(append(true).type))).toThrow();
  expect([stored(), heard, journal.lastSeq]).toEqual([[1, 2, 3, 4], [1, 2, 3, 4], 4]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a deferred write that fails holds back those after it", () => {
  const { database, append, stored } = open();
  append(true);
  vi.spyOn(database, "query").mockImplementationOnce(() => JSON.parse("full"));
  expect(() => append(false)).toThrow();
  append(false);
  expect(stored()).toEqual([1, 2]);
});
