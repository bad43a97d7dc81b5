import { expect, onTestFinished, test, vi } from "vitest";
import { BatonError } from "../../src/api/errors.ts";
import { MAX_ATTEMPTS } from "../../src/models/complete.ts";
import { httpFailure } from "../../src/models/failures.ts";
import { scriptedEndpoint } from "./scripted-endpoint.ts";

/** While `skipped` is a number, pauses move the clock and take no time. */
const clock = vi.hoisted(() => ({ skipped: null }));
vi.mock("node:timers/promises", async (original) => {
  const timers = await original();
  const setTimeout = async (ms, ...rest) => {
    if (clock.skipped === null) return timers.setTimeout(ms, ...rest);
    clock.skipped += ms;
  };
  return { ...timers, setTimeout };
});

const AT_ONCE = { "retry-after-ms": "0" };
const event = (data: object) => `data: ${JSON.stringify(data)}\n\n`;
const PARTIAL = event({ choices: [{ delta: { content: "The total is" } }] });
const FINISHED = event({ choices: [{ delta: { content: "7" }, finish_reason: "stop" }] });
const failure = (asking: Promise<unknown>) =>
  asking.then(
    () => expect.unreachable(),
    (error) => error,
  );

test.each([
  [
    "an error chunk",
    event({ error: { code: 502, message: "gone" }, choices: [{ finish_reason: "error" }] }),
  ],
  ["an error event", 'event: error\ndata: {"message":"overloaded"}\n\n'],
  ["no finish reason", ""],
])("a stream that ends with %s is a failed attempt, which the next replaces", async (_, end) => {
  const model = await scriptedEndpoint([{ status: 200, body: PARTIAL + end }, "42"]);
  expect(await model.ask()).toMatchObject({ text: "42", attempt: 2 });
  expect(model.deltas).toEqual([
    { kind: "text", text: "The total is", attempt: 1 },
    { kind: "text", text: "42", attempt: 2 },
  ]);
});

test.each([408, 409, 429, 500, 503])(
  "status %i is tried a bounded number of times",
  async (status) => {
    const model = await scriptedEndpoint([{ status, content: "busy", headers: AT_ONCE }]);
    expect(await failure(model.ask())).toMatchObject({
      code: "endpoint_unavailable",
      message: `Endpoint "policy" is unavailable after ${MAX_ATTEMPTS} attempts: HTTP ${status}: busy`,
    });
    expect(model.requests).toHaveLength(MAX_ATTEMPTS);
  },
);

test.each([
  [{ status: 401, content: "bad key" }, "endpoint_rejected", "check its api_key"],
  [{ status: 404, body: "<html>nginx</html>" }, "endpoint_rejected", "base_url"],
  [
    { status: 429, body: { error: { code: "insufficient_quota", message: "pay" } } },
    "endpoint_rejected",
    "pay",
  ],
  [
    { status: 429, content: "later", headers: { "retry-after": "3600" } },
    "endpoint_unavailable",
    "later",
  ],
  [{ content: "It", finish_reason: "content_filter" }, "endpoint_rejected", "content filter"],
  [
    { status: 400, body: { code: 400, message: "maximum context length is 4096" } },
    "context_overflow",
    "4096",
  ],
  [
    { status: 400, body: { error: { type: "exceed_context_size_error" } } },
    "context_overflow",
    "exceed",
  ],
  [{ status: 400, content: "prompt is too long" }, "context_overflow", "too long"],
  [
    { status: 200, body: event({ error: { message: "context_length_exceeded" } }) },
    "context_overflow",
    "exceeded",
  ],
])("%j is final at once, with its cause", async (reply, code, cause) => {
  const model = await scriptedEndpoint([reply]);
  expect(await failure(model.ask())).toMatchObject({
    code,
    message: expect.stringContaining(cause),
  });
  expect(model.requests).toHaveLength(1);
});

test("a rate limit that speaks of tokens is waited out with the same request", async () => {
  const content = "too many tokens for this context window";
  const model = await scriptedEndpoint([{ status: 429, content, headers: AT_ONCE }, "ok"]);
  expect((await model.ask()).text).toBe("ok");
  expect(model.requests[1]).toEqual(model.requests[0]);
});

test("a 429 with no Retry-After is waited out for the minute that a rate limit lasts", async () => {
  const start = Date.now();
  clock.skipped = 0;
  const now = vi.spyOn(Date, "now").mockImplementation(() => start + clock.skipped);
  onTestFinished(() => {
    now.mockRestore();
    clock.skipped = null;
  });
  const model = await scriptedEndpoint(() => (clock.skipped <= 60_000 ? { status: 429 } : "ok"));
  expect((await model.ask()).text).toBe("ok");
  expect(clock.skipped).toBeLessThan(70_000);
});

test("Retry-After is read as milliseconds, seconds or a date", () => {
  const wait = (headers: Record<string, string>) =>
    httpFailure(new Response(null, { status: 429, headers }), "").retryAfterMs;
  expect(wait({ "retry-after-ms": "20", "retry-after": "1" })).toBe(20);
  expect(wait({ "retry-after": "1.5" })).toBe(1500);
  expect(wait({ "retry-after": new Date(Date.now() + 60_000).toUTCString() })).toBeGreaterThan(
    30_000,
  );
  expect(wait({ "retry-after": "soon" })).toBeUndefined();
});

test("Google's retryDelay stands for a Retry-After", () => {
  const body = JSON.stringify({ error: { details: [{ retryDelay: "12s" }] } }, null, 2);
  expect(httpFailure(new Response(null, { status: 429 }), body).retryAfterMs).toBe(13_000);
});

test("a dead endpoint gives a named error", async () => {
  const model = await scriptedEndpoint([]);
  await model.close();
  expect(await failure(model.ask())).toMatchObject({
    code: "endpoint_unavailable",
    message: expect.stringMatching(/"policy".*ECONNREFUSED/),
  });
});

test("silence before or within a reply ends the attempt, and a slow reply does not", async () => {
  const model = await scriptedEndpoint(
    (_, at, response) => {
      if (at === 1) response.write(PARTIAL);
      return at < 2 ? undefined : { chunks: [..."abcdefgh"], delayMs: 100 };
    },
    { timeout_seconds: 0.6 },
  );
  expect(await model.ask()).toMatchObject({ text: "abcdefgh", attempt: 3 });
});

test("a finished reply stands, though its stream then breaks or stays open", async () => {
  const model = await scriptedEndpoint((_, at, response) => {
    if (at === 0) response.write(FINISHED, () => response.destroy());
    else response.write(`${FINISHED}data: [DONE]\n\n`);
  });
  expect(await model.ask()).toMatchObject({ text: "7", attempt: 1 });
  expect(await model.ask()).toMatchObject({ text: "7", attempt: 1 });
});

test.each(["streaming", "backing off"])(
  "an abort while %s rejects with its reason",
  async (phase) => {
    const controller = new AbortController();
    const model = await scriptedEndpoint((_, __, response) => {
      setTimeout(() => controller.abort("cancelled"), 100);
      if (phase === "backing off") return { status: 503, headers: { "retry-after": "59" } };
      response.write(PARTIAL);
    });
    await expect(model.ask({}, { signal: controller.signal })).rejects.toBe("cancelled");
  },
);

test("a URL that the guard refuses is not tried again", async () => {
  const refuse = () => Promise.reject(new BatonError("forbidden", "not a public address"));
  expect(await failure((await scriptedEndpoint([])).ask({}, { fetch: refuse }))).toMatchObject({
    code: "endpoint_rejected",
    message: 'Endpoint "policy" refused the request: not a public address',
  });
});

test("secrets that the endpoint echoes are redacted, even where the message is cut", async () => {
  const api_key = `sk-${"s3cr/t".repeat(200)}`;
  const content = `${api_key} ${encodeURIComponent(api_key)} query-secret`;
  const model = await scriptedEndpoint([{ status: 401, content }], { api_key });
  model.endpoint.base_url = `${model.url}?key=query-secret`;
  const { message } = await failure(model.ask());
  expect(message).toContain("HTTP 401: [redacted] [redacted] [redacted] (check");
});
