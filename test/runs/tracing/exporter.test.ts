import { expect, onTestFinished, test, vi } from "vitest";
import { NO_USAGE } from "../../../src/api/usage.ts";
import { SESSION_FORMAT } from "../../../src/runs/journal/format.ts";
import { SessionStore } from "../../../src/runs/journal/session-store.ts";
import { MAX_UNSENT_RUNS, SpanExporter } from "../../../src/runs/tracing/exporter.ts";
import { traceOf } from "../../../src/runs/tracing/ids.ts";
import { migrate } from "../../../src/storage/formats.ts";
import { memoryDatabase } from "../../support/database.ts";

/** An exporter whose collector is dead. */
function setUp() {
  const database = memoryDatabase();
  migrate(database, SESSION_FORMAT);
  const store = new SessionStore(database, "main");
  const collectorFetch = vi.fn(() => Promise.reject(new Error("refused")));
  const collector = async () => ({ state: { protobuf: false }, mcpServers: [] });
  const services = {
    session: "main",
    tenant: { collector, noteExport: async () => {} },
    vault: { open: async () => '{"url": "https://otlp.example.com"}' },
    collectorFetch,
  };
  const exporter = new SpanExporter(database, store, services, () => {});
  const owed = () => database.query("SELECT count(*) AS count FROM outbox")[0].count;
  return { store, exporter, collectorFetch, owed };
}

test("spans for a dead collector are dropped after 11 tries and about a day", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { store, exporter, collectorFetch, owed } = setUp();
  const trace = traceOf({ content: false }, undefined, []);
  const settings = { job: { kind: "tasks" }, config: { endpoints: {} }, trace };
  store.journal.append("run", null, { event: { type: "run.queued", agent: "(tasks)", input: "" } });
  store.runs.insert({ id: "run", settings }, 1);
  store.journal.append("run", null, {
    event: { type: "run.completed", output: null, usage: NO_USAGE },
  });
  store.runs.end("run", "completed", 2);
  const ended = Date.now();
  exporter.enqueue("run");
  while (exporter.dueAt !== null) {
    vi.setSystemTime(exporter.dueAt);
    exporter.flush();
    while (exporter.sending) await vi.advanceTimersByTimeAsync(1);
  }
  expect([collectorFetch.mock.calls.length, owed()]).toEqual([11, 0]);
  expect((Date.now() - ended) / 86_400_000).toBeCloseTo(1, 0);
});

test("a session owes the spans of a limited number of runs, and one row for each", () => {
  const { exporter, owed } = setUp();
  exporter.enqueue("run_0");
  exporter.enqueue("run_0");
  expect(owed()).toBe(1);
  for (let count = 0; count <= MAX_UNSENT_RUNS; count++) exporter.enqueue(`run_${count}`);
  expect(owed()).toBe(MAX_UNSENT_RUNS);
});
