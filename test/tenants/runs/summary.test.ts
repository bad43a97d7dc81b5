import { expect, test } from "vitest";
import { hashJson } from "../../../src/api/hash.ts";
import { SummaryQuery } from "../../../src/api/run-summary.ts";
import { NO_USAGE } from "../../../src/api/usage.ts";
import { compareRuns } from "../../../src/tenants/runs/comparison.ts";
import { runEntry } from "../../../src/tenants/runs/run-entry.ts";
import { summarize } from "../../../src/tenants/runs/summary.ts";
import { NOW, tenantParts } from "../parts.ts";

const HOUR = 3_600_000;

function indexOf(runs) {
  const { index } = tenantParts().runs;
  for (const [n, { at = NOW, ms = 1000, cost = 0, unpriced, score, ...fields }] of runs.entries()) {
    const run = {
      ...{ id: `run_${n}`, session: `s${n}`, agent: "a", agent_version: 1, user: null, input: "" },
      ...{ metadata: {}, status: "completed", output: null, error: null, escalated: false },
      ...{ files: [], waiting_for: [], usage: { ...NO_USAGE, input_tokens: 10, cost } },
      reward: score === undefined ? null : { value: score, score },
      created_at: new Date(at).toISOString(),
      ended_at: ms === null ? null : new Date(at + ms).toISOString(),
      ...fields,
    };
    index.add({ ...runEntry(run, 1), unpriced });
  }
  return (query = {}, limits?) => summarize(index, SummaryQuery.parse(query), limits);
}

const counts = ({ data }) => Object.fromEntries(data.map(({ key, runs }) => [key, runs]));

test("a row adds up its runs, and a cost that is not known is null", async () => {
  const summary = indexOf([
    { score: 1, cost: 0.5, ms: 100 },
    { score: 0.5, cost: 0.25, ms: 200, escalated: true, unpriced: true },
    { status: "failed", ms: 900 },
    { status: "cancelled", ms: 50_000 },
    { status: "waiting", ms: null },
    { agent: "b", unpriced: true },
    { agent: "c", agent_version: null },
  ]);
  const { data, total } = await summary({ by: "agent" });
  expect(data[0]).toEqual({
    ...{ key: "a", runs: 5, completed: 2, failed: 1, cancelled: 1, escalated: 1 },
    ...{ completed_alone: 1, graded: 2, score: 0.75, cost: 0.75, unpriced: 1, tokens: 50 },
    share_alone: 1 / 3,
    duration_ms: { mean: 400, median: 200, p95: 900 },
  });
  expect([...data, total].map(({ cost }) => cost)).toEqual([0.75, null, 0, 0.75]);
  expect(counts(await summary({ by: "version", agent: "c" }))).toEqual({ none: 1 });
});

test("the gateway's cells do not count as finished alone", async () => {
  const cell = { agent: "(mcp)", agent_version: null };
  const { data, total } = await indexOf([{}, { escalated: true }, cell, cell])({ by: "agent" });
  expect(total).toMatchObject({ runs: 4, completed_alone: 1, share_alone: 0.5 });
  expect(data.find(({ key }) => key === "(mcp)").share_alone).toBeNull();
});

test.for([
  ["Europe/Oslo", "2026-10-25", 25],
  ["America/Santiago", "2026-09-06", 23],
  ["America/Havana", "2026-11-01", 25],
  ["Asia/Kathmandu", "2026-06-01", 24],
  ["Pacific/Kiritimati", "2026-06-01", 24],
])("in %s, %s has %i hours", async ([timezone, day, hours]) => {
  const times = Array.from({ length: 72 * 4 }, (_, n) => Date.parse(day) + (n / 4 - 24) * HOUR);
  const summary = indexOf(times.map((at) => ({ at })));
  const query = { timezone, since: day, until: day };
  expect(counts(await summary(query))).toEqual({ [day]: 4 * hours });
  expect(counts(await summary({ timezone }))[day]).toBe(4 * hours);
  const { data } = await summary({ ...query, by: "hour" });
  expect(data.map(({ runs }) => runs)).toEqual(Array(hours).fill(4));
  expect(new Date(data[5].key).toLocaleTimeString("sv", { timeZone: timezone })).toMatch(/:00:00/);
});

test("a summary counts each run once across its slices, and says where a limit stopped it", async () => {
  const summary = indexOf(Array.from({ length: 2100 }, (_, n) => ({ at: NOW + n * 60_000 })));
  expect(await summary({ agent: "a" })).not.toHaveProperty("truncated_at");
  expect((await summary({ agent: "a" })).total.runs).toBe(2100);
  for (const [limits, runs] of [
    [{ runs: 2050, rows: 100 }, 2050],
    [{ runs: 5000, rows: 2 }, 120],
  ]) {
    const cut = await summary({ by: "hour" }, limits);
    expect(cut.total.runs).toBe(runs);
    expect((await summary({ since: cut.truncated_at })).total).toEqual(cut.total);
  }
});

let sessions = 0;
/** `failing` of these sessions fail in every one of their `turns` runs. */
function facts(version, count, { failing = 0, turns = 1, ...fields } = {}) {
  return Array.from({ length: count }, (_, n) =>
    Array(turns).fill({
      ...{ created: NOW, session: `s${sessions++}`, agent_version: version, draw: "t 0.5 1" },
      ...{ status: n < failing ? "failed" : "completed", score: null, cost: 0.1, unpriced: 0 },
      ...{ duration_ms: 1000, ...fields },
    }),
  ).flat();
}
const compare = (...groups) => compareRuns(groups.flat(), [1, 2]);

test("a bad week in which the candidate had a larger share is not held against it", () => {
  const { failures, cost } = compare(
    ...[facts(1, 900, { draw: "t 0.1 1" }), facts(2, 100, { draw: "t 0.1 1" })],
    ...[facts(1, 500, { failing: 250 }), facts(2, 500, { failing: 250 })],
    facts(1, 300, { draw: null, failing: 300 }),
  );
  expect(failures).toMatchObject({ difference: { mean: 0 }, verdict: "unclear" });
  expect(cost.verdict).toBe("unclear");
});

test("many runs in few sessions are too few, and a missing price leaves the cost unknown", () => {
  const few = compare(facts(1, 50), facts(2, 3, { turns: 100, failing: 3, unpriced: 1 }));
  expect(few).toMatchObject({
    candidate: { sessions: 3, runs: 300 },
    failures: { verdict: "too_few" },
    cost: { baseline: null, candidate: null, verdict: "unknown" },
  });
});

test("without a split, only the hours in which both versions ran count", () => {
  const earlier = facts(1, 40, { draw: null, created: NOW - HOUR, failing: 40 });
  const next = facts(2, 40, { draw: "pinned", cost: 0.05, score: 1, duration_ms: 2000 });
  expect(compare(earlier, next)).toMatchObject({ since: null, failures: { verdict: "too_few" } });
  expect(compare(earlier, next, facts(1, 40, { draw: "pinned", score: 0.5 }))).toMatchObject({
    ...{ randomized: false, baseline: { runs: 40 }, failures: { verdict: "unclear" } },
    ...{ score: { verdict: "better" }, cost: { verdict: "better" } },
    duration_ms: { verdict: "worse" },
  });
});

test("two versions that are alike are told apart about one time in twenty, or less", () => {
  let drawn = 0;
  const random = () => (Number.parseInt(hashJson(drawn++, 8), 16) + 0.5) / 2 ** 32;
  const side = (version, count) =>
    facts(version, count).map((run) => {
      const chance = random();
      return { ...run, status: chance < 0.1 ? "failed" : "completed", cost: -Math.log(chance) };
    });
  const trials = Array.from({ length: 400 }, () => compare(side(1, 270), side(2, 60)));
  for (const measure of ["failures", "cost"]) {
    const told = trials.filter((trial) => trial[measure].verdict !== "unclear").length;
    expect(told).toBeGreaterThan(0);
    expect(told).toBeLessThan(32);
  }
});
