import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Baton } from "../../client/index.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const EVENTS = Array.from({ length: 9 }, (_, at) => ({
  seq: at + 1,
  run: at % 3 === 1 ? "another" : "mine",
  type: at === 8 ? "run.completed" : "model.replied",
  text: "naïve 🫖\n",
}));

/** A Baton whose connections each meet one of `faults`, after so many bytes. */
function unsteady(faults) {
  const keys = new Set();
  async function fetch(_, { method, headers, signal }) {
    const { kind, bytes } = faults.shift() ?? { kind: "end", bytes: Infinity };
    if (method === "POST") keys.add(headers["idempotency-key"]);
    if (kind === "refuse") throw new TypeError("fetch failed");
    if (kind === "proxy") return new Response("<html>", { status: 502 });
    const after = kind === "replay" ? 0 : Number(headers["last-event-id"] ?? 0);
    const frames = EVENTS.slice(after)
      .filter(({ run }) => method === "GET" || run === "mine")
      .map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`);
    const body = new ReadableStream({
      start(stream) {
        stream.enqueue(Buffer.from(`:\n\n${frames.join("")}`).subarray(0, bytes));
        signal.addEventListener("abort", () => stream.error(signal.reason));
      },
      pull(stream) {
        if (kind === "cut") stream.error(new TypeError("terminated"));
        else if (kind !== "stall") stream.close();
      },
    });
    return new Response(body, { headers: { "content-type": "text/event-stream" } });
  }
  return { keys, session: new Baton({ url: "http://baton.test", key: "k", fetch }).session("s") };
}

async function readAll(events) {
  let done = false;
  const reading = Array.fromAsync(events).finally(() => (done = true));
  reading.catch(() => {});
  while (!done) await vi.advanceTimersByTimeAsync(60_000);
  return reading;
}

test("however connections fail or end, a run starts once and each event comes once", async () => {
  const fault = fc.record({
    kind: fc.constantFrom("refuse", "proxy", "cut", "end", "stall", "replay"),
    bytes: fc.integer({ min: 1, max: 400 }),
  });
  const property = fc.asyncProperty(fc.array(fault, { maxLength: 5 }), async (faults) => {
    const { session, keys } = unsteady([...faults]);
    const events = await readAll(session.stream({ agent: "a", input: "" }));
    expect(events).toEqual(EVENTS.filter(({ run }) => run === "mine"));
    expect([keys.size, vi.getTimerCount()]).toEqual([1, 0]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a stream that has begun outlasts a long outage, and one that never began gives up", async () => {
  const outage = () => Array(30).fill({ kind: "refuse" });
  const begun = unsteady([{ kind: "end", bytes: 100 }, ...outage()]).session;
  expect(await readAll(begun.stream({ agent: "a", input: "" }))).toHaveLength(6);
  const never = unsteady(outage()).session.stream({ agent: "a", input: "" });
  await expect(readAll(never)).rejects.toMatchObject({ code: "unreachable" });
});
