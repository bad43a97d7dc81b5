import { expect, test } from "vitest";
import { SESSION_FORMAT } from "../../../src/runs/journal/format.ts";
import { Journal } from "../../../src/runs/journal/journal.ts";
import { Feed } from "../../../src/runs/views/feed.ts";
import { migrate } from "../../../src/storage/formats.ts";
import {
  batonForFile,
  eventsOf,
  eventually,
  gate,
  python,
  setUpAgent,
} from "../../support/agents.ts";
import { memoryDatabase } from "../../support/database.ts";

const baton = batonForFile();
const body = { agent: "agent", input: "Go." };
const stored = (events) => events.filter((event) => event.seq);

async function until(response, type) {
  const events = [];
  for await (const event of eventsOf(response)) {
    events.push(event);
    if (event.type === type) break;
  }
  return events;
}

test("a run's stream has its events and live text, and ends with its outcome", async () => {
  const { session } = await setUpAgent(baton, {
    script: ["Earlier.", python("1"), { chunks: ["It ", "is ", "1."] }],
  });
  await session.run();
  const events = await Array.fromAsync(eventsOf(await session.stream("/runs", { body })));
  const { run } = events[0];
  expect(stored(events)).toEqual((await session.events()).filter((event) => event.run === run));
  const deltas = events.filter((event) => event.type === "model.delta" && event.turn === 2);
  expect(deltas.map((delta) => delta.text).join("")).toBe("It is 1.");
  expect(events.at(-1)).toMatchObject({ type: "run.completed", output: "It is 1." });
});

test("text arrives while the model is still writing, and a retry replaces it", async () => {
  const seen = gate();
  const { session } = await setUpAgent(baton, {
    async script(_, index, response) {
      if (index > 0) return "It is 7.";
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.write('data: {"choices":[{"delta":{"content":"The total is"}}]}\n\n');
      await seen.opened;
      response.end();
    },
  });
  const deltas = [];
  for await (const event of eventsOf(await session.stream("/runs", { body }))) {
    if (event.type !== "model.delta") continue;
    deltas.push([event.attempt, event.text]);
    seen.open();
  }
  expect(deltas).toEqual([
    [1, "The total is"],
    [2, "It is 7."],
  ]);
});

test("each reconnection gets what follows Last-Event-ID, once and in order", async () => {
  const held = gate();
  const { session, model } = await setUpAgent(baton, {
    script: (_, index) => (index === 0 ? python("1") : held.opened.then(() => "Done.")),
  });
  await session.start();
  await eventually(() => expect(model.requests).toHaveLength(2));
  const reconnect = () => session.stream("/events?after=1", { headers: { "last-event-id": "5" } });
  const streams = [await reconnect(), await reconnect()];
  held.open();
  for (const stream of streams) {
    expect(stored(await until(stream, "run.completed"))).toEqual((await session.events()).slice(5));
  }
});

test("clients that leave or never read hold nothing up, and a late reader misses no event", async () => {
  const held = gate();
  const { session } = await setUpAgent(baton, {
    script: (_, index) =>
      index < 15 ? held.opened.then(() => `${"x".repeat(400_000)}\n${python(index)}`) : "Done.",
    endpoint: { context_tokens: 10_000_000, max_output_tokens: 1_000_000 },
  });
  const leaving = new AbortController();
  const { signal } = leaving;
  const [{ run }] = await until(await session.stream("/runs", { body, signal }), "run.queued");
  for (let count = 0; count < 50; count++) await session.stream("/events", { signal });
  const late = await session.stream("/events");
  leaving.abort();
  held.open();
  await session.reaches({ id: run }, "completed");
  const seqs = stored(await until(late, "run.completed")).map((event) => event.seq);
  expect(seqs).toEqual((await session.events()).map((event) => event.seq));
});

test("events that are gathered for the next write are sent when the feed closes", async () => {
  const database = memoryDatabase();
  migrate(database, SESSION_FORMAT);
  const journal = new Journal(database);
  const feed = new Feed(journal);
  const reader = feed.open({ after: 0, done: () => false }).getReader();
  await reader.read();
  const next = reader.read();
  journal.append("run", null, { event: { type: "run.started" } });
  feed.close();
  expect(new TextDecoder().decode((await next).value)).toContain("event: run.started");
});

test("a stream's end comes with its last event, without being asked for", async () => {
  const database = memoryDatabase();
  migrate(database, SESSION_FORMAT);
  const journal = new Journal(database);
  const reader = new Feed(journal).open({ after: 0, done: () => journal.lastSeq > 0 }).getReader();
  await reader.read();
  const last = reader.read();
  journal.append("run", null, { event: { type: "run.started" } });
  expect(new TextDecoder().decode((await last).value)).toContain("event: run.started");
  await reader.closed;
});
