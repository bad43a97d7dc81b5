import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Numeral, parseExact } from "../../src/api/exact-json.ts";
import { scriptedEndpoint } from "../models/scripted-endpoint.ts";
import { stream } from "../support/mcp-server.ts";
import { mock, on } from "./client.ts";
import { startSdkServer } from "./sdk-servers.ts";

const folder = mkdtempSync(path.join(tmpdir(), "baton-clients-"));
let worker: Miniflare;

beforeAll(async () => {
  const outfile = path.join(folder, "index.js");
  const entryPoints = [path.join(import.meta.dirname, "clients-worker.ts")];
  await build({ entryPoints, outfile, bundle: true, format: "esm", external: ["node:*"] });
  worker = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      modulesRoot: folder,
      modules: [{ type: "ESModule", path: outfile }],
      compatibilityDate: "2026-12-01",
      compatibilityFlags: ["nodejs_compat"],
      durableObjects: { SESSION: { className: "Session", useSQLite: true } },
    }),
  );
  await worker.ready;
});

afterAll(async () => {
  await worker.dispose();
  rmSync(folder, { recursive: true });
});

async function run(step: string, input = {}) {
  const body = JSON.stringify({ step, ...input });
  return parseExact(await (await fetch(await worker.ready, { method: "POST", body })).text());
}
const access = (url: string, fields = {}) => ({
  name: "shop",
  url,
  headers: {},
  timeout_seconds: 20,
  ...fields,
});
const call = (server: object, name: string, more = {}) =>
  run("call", { server, tool: { name, inputSchema: {} }, args: {}, ...more });
const eventually = (read: () => unknown) => expect.poll(read, { timeout: 10_000 });

test("code generation is forbidden here, as in production", async () => {
  expect(await run("generateCode")).toMatchObject({ threw: "EvalError" });
});

describe.each(["session", "sse", "stateless"])("in workerd, a %s server", (style) => {
  async function started() {
    const server = await startSdkServer(style);
    onTestFinished(server.close);
    return server;
  }

  test("is listed, called across requests and a restart, and left with nothing open", async () => {
    const { url, restart, counts } = await started();
    const { tools, protocol } = await run("list", { server: access(url) });
    const add = () =>
      run("call", { server: access(url, { protocol }), tool: tools[0], args: { a: 1, b: 2 } });
    const sum = { kind: "value", value: { n: 3 } };
    expect([await add(), await add()]).toEqual([sum, sum]);
    restart();
    expect(await add()).toEqual(sum);
    await eventually(() => counts.open).toBe(0);
  });

  test("can ask a question", async () => {
    expect(await call(access((await started()).url), "ask")).toMatchObject(
      style === "stateless" ? { kind: "input_required" } : { value: { action: "decline" } },
    );
  });

  test("is told of a timeout and of an abort", async () => {
    const { url, activity, counts } = await started();
    const server = access(url, { timeout_seconds: 1.5 });
    expect(await call(server, "hang")).toMatchObject({ kind: "unknown" });
    expect(await call(server, "hang", { abortMs: 700 })).toEqual({ threw: "cancelled" });
    await eventually(() => activity.cancelled).toBe(2);
    await eventually(() => counts.open).toBe(0);
  });
});

test("in workerd, a dead server is unavailable", async () => {
  const { url, close } = await mock();
  await close();
  expect(await run("list", { server: access(url) })).toMatchObject({ threw: "server_unavailable" });
  expect(await call(access(url), "echo")).toMatchObject({ kind: "unavailable" });
});

test.each([
  ["2025", "session"],
  ["2026", "stateless"],
])(
  "in workerd, when a %s server dies, only the first call after is in doubt",
  async (revision, style) => {
    const first = await mock({ revision });
    const server = access(first.url, { protocol: { style } });
    await call(server, "echo");
    await first.close();
    // workerd words a refused connection as it does one that broke.
    expect(await call(server, "echo")).toMatchObject({ kind: "unknown" });
    expect(await call(server, "echo")).toMatchObject({ kind: "unavailable" });
    const second = await mock({ revision, port: Number(new URL(first.url).port) });
    expect(await call(server, "echo")).toMatchObject({ kind: "value" });
    const before = second.requests.length;
    await call(server, "echo");
    expect(second.requests).toHaveLength(before + 1);
  },
);

test.each([
  ["before any response", (response) => response.destroy()],
  ["in mid-stream", (response) => stream(response, {}).write(":\n", () => response.destroy())],
])(
  "in workerd, a call on a kept connection that breaks %s is unknown, and sent once",
  async (_, cut) => {
    let warm = false;
    const intercept = (request, response) =>
      warm && on("tools/call", () => cut(response))(request, response);
    const server = await mock({ intercept });
    await call(access(server.url), "echo");
    warm = true;
    const outcome = await call(access(server.url), "echo");
    expect(outcome).toMatchObject({ kind: "unknown" });
    expect(server.sent("tools/call")).toHaveLength(2);
  },
);

test("in workerd, a stream that stays open after its answer is closed", async () => {
  let closed = false;
  const intercept = on("tools/call", ({ body }, response) => {
    response.on("close", () => {
      closed = true;
    });
    stream(response, { id: body.id, result: { content: [{ type: "text", text: "done" }] } });
  });
  const { url } = await mock({ intercept });
  expect(await call(access(url), "echo")).toEqual({ kind: "value", value: "done" });
  await eventually(() => closed).toBe(true);
});

test("in workerd, big integers keep their digits and a huge result is refused", async () => {
  const { url } = await mock({
    tools: [
      { name: "id", handler: () => '{"id":9007199254740993}' },
      { name: "huge", handler: () => "a".repeat(9_000_000) },
    ],
  });
  expect((await call(access(url), "id")).value).toEqual({ id: new Numeral("9007199254740993") });
  expect(await call(access(url), "huge")).toMatchObject({ kind: "too_large" });
});

test("in workerd, a reply comes after a cut stream and a silent one", async () => {
  const { endpoint } = await scriptedEndpoint(
    (_, at, response) => {
      if (at === 2)
        return { chunks: ["<think>hm</think>", "雨"], tool_calls: [{ name: "f", arguments: {} }] };
      response.write(": waiting\n\n", () => at === 0 && response.destroy());
    },
    { timeout_seconds: 1 },
  );
  expect(await run("complete", { endpoint })).toMatchObject({
    text: "雨",
    finish: "tool_calls",
    attempt: 3,
  });
});

test("in workerd, an abort ends a wait to retry, and a dead endpoint is named", async () => {
  const { endpoint, close } = await scriptedEndpoint([
    { status: 503, headers: { "retry-after": "59" } },
  ]);
  expect(await run("complete", { endpoint, abortMs: 300 })).toEqual({ threw: "cancelled" });
  await close();
  expect(await run("complete", { endpoint })).toMatchObject({
    threw: "endpoint_unavailable",
    message: expect.stringContaining('"policy"'),
  });
});

test.each([300, 2048, 2048 + 8192, 50_000])(
  "in workerd, an answer of %i bytes is whole, though it comes in slow packets",
  async (bytes) => {
    const intercept = on("tools/call", async ({ body }, response) => {
      const answer = JSON.stringify({ id: body.id, result: { structuredContent: "whole" } });
      const text = answer.padStart(bytes);
      for (const packet of [text.slice(0, 100), text.slice(100, -10), text.slice(-10)]) {
        response.write(packet);
        await sleep(10);
      }
      response.end();
    });
    const { url } = await mock({ intercept });
    expect(await call(access(url), "echo")).toEqual({ kind: "value", value: "whole" });
  },
);

test("in workerd, a reply of many packets is whole and in order", async () => {
  const chunks = Array.from({ length: 3000 }, (_, at) => `雨${at}`);
  const { endpoint } = await scriptedEndpoint([{ chunks }]);
  expect(await run("complete", { endpoint })).toMatchObject({ text: chunks.join(""), attempt: 1 });
});

const FINISHED = [
  '{"choices":[{"delta":{"content":"7"}}]}',
  '{"choices":[{"delta":{},"finish_reason":"stop"}]}',
  '{"usage":{"prompt_tokens":11,"completion_tokens":13}}',
  "[DONE]",
];
const whole = { text: "7", usage: { input_tokens: 11, output_tokens: 13 }, attempt: 1 };

test.each([
  ["stays open after its end", FINISHED, false, whole],
  ["breaks right after its end", FINISHED, true, whole],
  ["reports an error", ['{"error":{"code":400}}'], false, { threw: "endpoint_rejected" }],
])("in workerd, a reply that %s is read, and closed", async (_, events, breaks, outcome) => {
  let closed = false;
  const { endpoint } = await scriptedEndpoint((_, __, response) => {
    response.on("close", () => {
      closed = true;
    });
    for (const data of events) response.write(`data: ${data}\n\n`);
    response.write(":\n", () => breaks && response.destroy());
  });
  expect(await run("complete", { endpoint })).toMatchObject(outcome);
  await eventually(() => closed).toBe(true);
});
