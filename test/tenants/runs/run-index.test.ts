import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readSearches } from "../../../bench/run-search.ts";
import { RunQuery } from "../../../src/api/run-search.ts";
import { NO_USAGE } from "../../../src/api/usage.ts";
import { runEntry } from "../../../src/tenants/runs/run-entry.ts";
import { RunIndex } from "../../../src/tenants/runs/run-index.ts";
import { NOW, tenantParts, tenantWithAgent } from "../parts.ts";

const runOf = (n, fields = {}) => ({
  ...{ id: `run_${n}`, session: `s${n % 4}`, agent: "a", user: null, input: "", metadata: {} },
  ...{ status: "completed", output: null, error: null, files: [], waiting_for: [] },
  usage: NO_USAGE,
  ...{ reward: null, created_at: new Date(NOW + (n >> 1)).toISOString(), ended_at: null },
  escalated: false,
  ...fields,
});

function idsIn(index, query = {}) {
  const ids = [];
  for (let after: number | null | undefined; after !== null; ) {
    const page = index.page(RunQuery.parse({ limit: 7, ...query, after }));
    ids.push(...page.data.map((body) => JSON.parse(body).id));
    after = page.next;
  }
  return ids;
}

test("any search gives what a scan would, whatever was changed, late or erased before", () => {
  const fields = {
    status: fc.constantFrom("running", "failed", "completed"),
    agent: fc.constantFrom("a", "b"),
    user: fc.constantFrom("ada", "Ada"),
  };
  const score = fc.constantFrom(0, 0.29, 0.295, 0.3, 0.57, 0.99, 1);
  const word = fc.constantFrom("tea", "coffee");
  const change = fc.record({
    ...{ n: fc.nat(30), version: fc.nat(3), ...fields, input: word, score: fc.option(score) },
    does: fc.constantFrom("add", "add", "add", "update", "update", "search", "erase"),
  });
  const query = fc.record(
    { ...fields, query: word, min_score: score, until: fc.nat(16) },
    { requiredKeys: [] },
  );
  const changes = fc.array(change, { size: "large" });
  const property = fc.property(changes, fc.array(query), (all, queries) => {
    const { database, runs } = tenantParts();
    const model = new Map();
    for (const { does, n, version, score, ...rest } of all) {
      const run = runOf(n, { ...rest, reward: score === null ? null : { score, value: score } });
      if (does === "search") idsIn(runs.index);
      else if (does === "erase") {
        runs.index.remove(run.session);
        for (const [id, { session }] of model) if (session === run.session) model.delete(id);
      } else {
        runs.index[does](runEntry(run, version));
        const old = model.get(run.id);
        if (old ? version >= old.version : does === "add")
          model.set(run.id, { ...run, version, score, time: n >> 1 });
      }
    }
    for (const { until, ...query } of [{}, ...queries]) {
      const expected = [...model.values()].filter(
        (run) =>
          Object.keys(fields).every((name) => (query[name] ?? run[name]) === run[name]) &&
          (query.query ?? run.input) === run.input &&
          (run.score ?? -1) >= (query.min_score ?? -1) &&
          run.time < (until ?? Infinity),
      );
      const end = until === undefined ? undefined : new Date(NOW + until).toISOString();
      const ids = idsIn(runs.index, { ...query, until: end });
      expect(ids.toSorted()).toEqual(expected.map(({ id }) => id).sort());
      const times = ids.map((id) => model.get(id).time);
      expect(times).toEqual(times.toSorted((a, b) => b - a));
    }
    database.query("INSERT INTO run_search (run_search) VALUES ('integrity-check')");
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

test("a full index drops its oldest runs", () => {
  const index = new RunIndex(tenantParts().database, 20_000);
  for (let n = 0; n < 200; n++) index.add(runEntry(runOf(n), 1));
  const ids = idsIn(index, { agent: "a" });
  expect(ids.length).toBeGreaterThan(20);
  expect(ids.length).toBeLessThan(60);
  expect(ids).toEqual(ids.map((_, at) => `run_${199 - at}`));
});

test("a run that was admitted and never stored is dropped, and an erased one leaves no word", async () => {
  const session = () => ({ runEntry: async () => null, erase: async () => {} });
  const { admit, runs, sessions, database } = tenantWithAgent({ session });
  admit("s0", NOW, { entry: runEntry(runOf(0, { status: "running" }), 0) });
  admit("s1", NOW, { entry: runEntry(runOf(1, { input: "zyzzyx" }), 5) });
  expect((await runs.search(RunQuery.parse({}))).data).toHaveLength(1);
  const holdsWord = () =>
    database.query("SELECT 1 FROM run_search_data WHERE instr(block, CAST('yzzyx' AS BLOB))");
  expect(holdsWord()).toHaveLength(1);
  await sessions.delete("s1");
  expect([idsIn(runs.index), holdsWord()]).toEqual([[], []]);
});

test("with ten times the runs, no page reads twice the rows", { tags: "slow" }, async () => {
  const { readings, rowsPerRun } = await readSearches([500, 5_000], 1);
  for (const [search, [few, many]] of readings) {
    expect(many.rowsRead, search).toBeLessThan(2 * few.rowsRead + 4 * (many.found - few.found));
  }
  // The row and its key, the row again at the end, and its terms. Batches add a little.
  expect(Math.floor(rowsPerRun)).toBe(4);
});
