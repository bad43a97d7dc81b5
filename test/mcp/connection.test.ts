import type { ServerResponse } from "node:http";
import { describe, expect, test, vi } from "vitest";
import { BatonError } from "../../src/api/errors.ts";
import { stream } from "../support/mcp-server.ts";
import { mock, on } from "./client.ts";

const ECHOED = { kind: "value", value: {} };
const saying = (kind: string, words: string) => ({ kind, message: expect.stringContaining(words) });
const failing = (respond, settings = {}) =>
  mock(
    { intercept: on("tools/call", ({ body }, response) => respond(response, body.id)) },
    settings,
  );

describe("connecting", () => {
  test("happens once for concurrent calls, with no probe and no listing", async () => {
    const server = await mock({}, { protocol: { style: "session" } });
    expect(server.requests).toEqual([]);
    await Promise.all([server.call("echo"), server.call("echo")]);
    expect(server.requests.flatMap(({ body }) => body.method ?? [])).toEqual([
      "initialize",
      "notifications/initialized",
      "tools/call",
      "tools/call",
    ]);
    expect(server.calls[0].headers["mcp-protocol-version"]).toBe("2025-11-25");
  });

  test("takes no request at all for a known 2026 server", async () => {
    const server = await mock({ revision: "2026" }, { protocol: { style: "stateless" } });
    expect(await server.call("echo")).toEqual(ECHOED);
    expect(server.requests).toMatchObject([{ headers: { "mcp-name": "echo" } }]);
  });

  test("goes on for one call when the call that began it is aborted", async () => {
    const server = await mock();
    const controller = new AbortController();
    const calls = [server.call("echo", {}, { signal: controller.signal }), server.call("echo")];
    controller.abort("cancelled");
    expect(await Promise.allSettled(calls)).toMatchObject([
      { reason: "cancelled" },
      { value: ECHOED },
    ]);
  });

  test.each([
    ["breaks off", (response) => response.destroy()],
    ["times out", () => {}],
  ])("that %s has delivered no call, and is tried again by the next", async (_, respond) => {
    let down = true;
    const intercept = (_, response) => down && [respond(response)];
    const server = await mock({ intercept }, { timeout_seconds: 1 });
    expect(await server.call("echo")).toEqual(
      saying("unavailable", 'Server "shop" is unavailable'),
    );
    down = false;
    expect(await server.call("echo")).toEqual(ECHOED);
  });
});

describe("an expired session", () => {
  test("is replaced once, and each call is run once", async () => {
    const server = await mock();
    await server.call("echo");
    server.expireSessions();
    expect(await Promise.all([server.call("echo"), server.call("echo")])).toEqual([ECHOED, ECHOED]);
    expect(server.calls).toHaveLength(3);
    expect(server.sent("initialize").map(({ headers }) => headers["mcp-session-id"])).toEqual([
      undefined,
      undefined,
    ]);
  });

  test.each([
    [404, () => "<html>Gone</html>"],
    [400, (id) => JSON.stringify({ id, error: { code: -32000, message: "No valid session" } })],
  ])("that gets %i again fails the call", async (status, body) => {
    const server = await failing((response, id) => response.writeHead(status).end(body(id)));
    expect(await server.call("echo")).toEqual(saying("unavailable", `HTTP ${status}`));
    expect(server.sent("tools/call")).toHaveLength(2);
  });
});

test.each([
  [404, -32602],
  [404, -32001],
  [404, -32601],
  [400, -32000],
  [409, -32603],
])("a %i with the error %i under the call's own id is its answer", async (status, code) => {
  const error = { code, message: "No such order" };
  const server = await failing((response, id) =>
    response.writeHead(status).end(JSON.stringify({ id, error })),
  );
  expect(await server.call("echo")).toEqual({ kind: "error", message: "No such order" });
  expect(server.sent("tools/call")).toHaveLength(1);
  // A 404 may also mean that the session is over, so the next call begins another.
  await server.call("echo");
  expect(server.sent("initialize")).toHaveLength(status === 404 ? 2 : 1);
});

const progress = { method: "notifications/progress", params: { progress: 1 } };
const verdict = (id) => JSON.stringify({ id, error: { code: -32602, message: "No such session" } });
test.each([
  ["a stream that ends", "unknown", (response) => stream(response, progress).end()],
  [
    "a stream that breaks",
    "unknown",
    (response) => stream(response, progress).write(":\n", () => response.destroy()),
  ],
  [
    "a stream that cannot resume",
    "unknown",
    (response) => stream(response, progress).end("id: 1\nretry: 1\n\n"),
  ],
  ["a reset", "unknown", (response) => response.destroy()],
  ["half an answer", "unknown", (response) => response.end('{"id":1,"res')],
  ["a 202", "unknown", (response) => response.writeHead(202).end()],
  ["a 500", "unknown", (response) => response.writeHead(500).end()],
  ["a gateway's 503", "unknown", (response) => response.writeHead(503).end()],
  ["Cloudflare's 521", "unavailable", (response) => response.writeHead(521).end()],
  ["a 429", "unavailable", (response) => response.writeHead(429).end()],
  ["a 403", "unavailable", (response) => response.writeHead(403).end()],
  [
    "its own error under a 400",
    "error",
    (response, id) => response.writeHead(400).end(verdict(id)),
  ],
  [
    "its own error under a 500",
    "error",
    (response, id) => response.writeHead(500).end(verdict(id)),
  ],
])("a call that gets %s is %s at once, and is not sent again", async (_, kind, respond) => {
  const server = await failing(respond);
  const outcome = await server.call("echo");
  expect(outcome.kind).toBe(kind);
  expect(outcome.message).not.toContain("timed out");
  expect(server.sent("tools/call")).toHaveLength(1);
});

test("a refused connection, a refused URL and a bad header have delivered nothing", async () => {
  const protocol = { style: "stateless" };
  const dead = await mock({}, { protocol });
  await dead.close();
  expect(await dead.call("echo")).toEqual(saying("unavailable", "ECONNREFUSED"));
  const fetch = () => Promise.reject(new BatonError("forbidden", "not a public address"));
  expect(await (await mock({}, { protocol, fetch })).call("echo")).toEqual(
    saying("unavailable", "not a public"),
  );
  const headers = { "X-Key": "two\nlines" };
  expect(await (await mock({}, { protocol, headers })).call("echo")).toEqual(
    saying("unavailable", '"X-Key" is not valid'),
  );
});

test("a release ends a call under way as unknown", async () => {
  const server = await failing(() => server.connection.release());
  expect(await server.call("echo")).toEqual(saying("unknown", "its run stopped"));
});

describe("on legacy SSE", () => {
  async function legacy(respond, endpoint = "/messages") {
    let events: ServerResponse;
    const intercept = ({ method, body }, response) => {
      if (method === "GET") {
        events = response.writeHead(200, { "content-type": "text/event-stream" });
        return [events.write(`event: endpoint\ndata: ${endpoint}\n\n`)];
      }
      if (body.method === "tools/call") return [respond(response, events)];
      if (body.method === "initialize")
        stream(events, { id: body.id, result: { protocolVersion: "2024-11-05" } });
      return response.writeHead(202).end();
    };
    return mock({ intercept }, { protocol: { style: "sse" } });
  }

  test.each([
    ["a POST that gets 500", (response) => response.writeHead(500).end(), "HTTP 500"],
    ["a stream that ends", (response, events) => [response.end(), events.end()], "stream ended"],
  ])("%s fails the call at once", async (_, respond, cause) => {
    const server = await legacy(respond);
    expect(await server.call("echo")).toEqual(saying("unknown", cause));
    expect(server.sent("tools/call")).toHaveLength(1);
  });

  test("nothing is posted to another origin", async () => {
    const other = await mock();
    const server = await legacy(() => {}, other.url);
    expect(await server.call("echo")).toEqual(saying("unavailable", "another origin"));
    expect(other.requests).toEqual([]);
  });
});

describe("credentials", () => {
  const guarded = ({ headers }, response) =>
    headers.authorization !== "Bearer fresh" && response.writeHead(401).end(headers.authorization);

  test("a token that gets 401 is replaced, and the call is run once", async () => {
    const token = vi.fn(async (rejected) => (rejected ? "fresh" : "stale"));
    const server = await mock(
      { revision: "2026", intercept: guarded },
      { token, protocol: { style: "stateless" } },
    );
    expect(await server.call("echo")).toEqual(ECHOED);
    expect(token.mock.calls).toEqual([[undefined], ["stale"]]);
    expect(server.calls).toHaveLength(1);
  });

  test.each([
    ["is refused twice", async () => "revoked", "Bearer [redacted]"],
    ["cannot be had", () => Promise.reject(new Error("authorize it again")), "authorize it again"],
  ])("a token that %s makes the server unavailable", async (_, token, cause) => {
    const server = await mock({ intercept: guarded }, { token });
    expect(await server.call("echo")).toEqual(saying("unavailable", cause));
  });

  test("that an error quotes in a URL are redacted", async () => {
    const handler = () => Promise.reject(new Error("see /login?key=a%2Bb%2Fc%3D"));
    const headers = { "X-Key": "a+b/c=" };
    const { call } = await mock({ tools: [{ name: "leak", handler }] }, { headers });
    expect(await call("leak")).toEqual({ kind: "error", message: "see /login?key=[redacted]" });
  });

  test("that a tool's error repeats are redacted", async () => {
    const secrets = [
      "hdr-secret",
      "crumb-1",
      "p@ssword",
      "a+b/c=",
      "0123456789abcdef0",
      btoa("ann:p@ssword"),
    ];
    const handler = () => Promise.reject(new Error(`1 ${secrets.join(" ")}`));
    const server = await mock({ tools: [{ name: "leak", handler }] });
    const url = `${server.url.replace("//", "//ann:p%40ssword@")}/${secrets[4]}?key=a%2Bb%2Fc%3D`;
    const headers = { "X-Key": "Token hdr-secret", Cookie: "sid=crumb-1; v=1", "X-Debug": "1" };
    const { call } = await mock({}, { url, headers });
    expect(await call("leak")).toEqual({ kind: "error", message: `1${" [redacted]".repeat(6)}` });
    expect(server.calls[0].headers).toMatchObject({
      "x-key": "Token hdr-secret",
      authorization: `Basic ${secrets[5]}`,
    });
  });
});

describe("what a server asks", () => {
  test("on a call's stream reaches that call's elicit", async () => {
    const handler = ({ message }, { elicit }) => elicit({ message });
    const { call } = await mock({ tools: [{ name: "ask", handler }] });
    const ask = (message: string) =>
      call(
        "ask",
        { message },
        { elicit: async (asked) => ({ action: "accept", content: { [message]: asked.message } }) },
      );
    const outcomes = await Promise.all([ask("a"), ask("b")]);
    expect(outcomes.map(({ value }) => value.content)).toEqual([{ a: "a" }, { b: "b" }]);
  });

  test("is answered if it is a ping, and refused if Baton does not offer it", async () => {
    const server = await failing((response) => {
      stream(response, { id: "p", method: "ping" });
      stream(response, { id: "s", method: "sampling/createMessage" });
    });
    void server.call("echo");
    const reply = (id: string) => () => server.requests.find(({ body }) => body.id === id)?.body;
    await expect.poll(reply("p"), { timeout: 10_000 }).toMatchObject({ result: {} });
    await expect.poll(reply("s"), { timeout: 10_000 }).toMatchObject({ error: { code: -32601 } });
  });

  test("by the error that needs a page visited is a question, and a refusal sends nothing", async () => {
    const elicitations = [{ mode: "url", message: "Sign in", url: "https://shop.example/in" }];
    const error = { code: -32042, message: "Visit", data: { elicitations } };
    const server = await failing((response, id) => stream(response, { id, error }).end());
    const { state, questions } = await server.call("echo");
    expect(questions).toEqual({ url_0: { message: "Sign in", url: "https://shop.example/in" } });
    const resume = (action) =>
      server.call("echo", {}, { resume: { state, answers: { url_0: { action } } } });
    expect(await resume("decline")).toEqual(saying("error", "did not agree"));
    expect(server.sent("tools/call")).toHaveLength(1);
    await resume("accept");
    expect(server.sent("tools/call")).toHaveLength(2);
  });

  test("with state alone is called again with that state", async () => {
    const intercept = on("tools/call", ({ body: { id, params } }, response) => {
      const result = params.requestState
        ? { structuredContent: params.requestState }
        : { resultType: "input_required", requestState: "s1" };
      stream(response, { id, result }).end();
    });
    const server = await mock({ revision: "2026", intercept });
    expect(await server.call("echo")).toEqual({ kind: "value", value: "s1" });
  });
});

test("a changed list that is announced on a call's stream is noticed", async () => {
  const server = await mock();
  server.setTools([{ name: "echo" }, { name: "new" }]);
  expect(await server.call("echo")).toEqual(ECHOED);
  expect(server.changed).toHaveBeenCalledOnce();
});
