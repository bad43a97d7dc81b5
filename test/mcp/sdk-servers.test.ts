import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { clientOf } from "./client.ts";
import { FORM, startSdkServer } from "./sdk-servers.ts";

const SUM = { kind: "value", value: { n: 3 } };
const ANSWER = { action: "accept", content: { name: "Ann" } } as const;
const eventually = (read: () => unknown) => expect.poll(read, { timeout: 10_000 });

async function connected(kind, settings = {}) {
  const server = await startSdkServer(kind);
  const style = kind === "resumable" ? "session" : kind;
  const client = clientOf(server, { protocol: { style }, ...settings });
  return { ...server, ...client, add: () => client.call("add", { a: 1, b: 2 }) };
}

describe.each(["session", "sse", "stateless"])("a %s server on the official SDK", (style) => {
  test("is found out and listed, and left with nothing open", async () => {
    const { list, counts } = await connected(style, { protocol: undefined });
    const listing = await list();
    expect(listing).toMatchObject({ protocol: { style }, description: "Does sums.", skipped: [] });
    expect(listing.tools.slice(0, 2)).toMatchObject([
      { name: "add", repeatable: false, outputSchema: { properties: { n: { type: "integer" } } } },
      { name: "fail", repeatable: true },
    ]);
    await eventually(() => counts.open).toBe(0);
  });

  test("answers concurrent calls, each with its own value", async () => {
    const { call } = await connected(style);
    const sums = await Promise.all([1, 2, 3, 4, 5, 6].map((a) => call("add", { a, b: 0 })));
    expect(sums.map(({ value }) => value.n)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test("reports a failing tool, and an unknown one as a changed list", async () => {
    const { call, changed } = await connected(style);
    expect(await call("fail")).toEqual({ kind: "error", message: "No such city" });
    expect(changed).not.toHaveBeenCalled();
    expect(await call("gone")).toMatchObject({ kind: "error" });
    expect(changed).toHaveBeenCalledOnce();
  });

  test("has nothing open after a release, and can be called again", async () => {
    const { add, connection, counts } = await connected(style);
    await add();
    connection.release();
    await eventually(() => counts.open).toBe(0);
    expect(await add()).toEqual(SUM);
  });

  test("is told of a call that timed out", async () => {
    const { call, add, activity } = await connected(style, { timeout_seconds: 1 });
    await add();
    expect(await call("hang")).toMatchObject({
      kind: "unknown",
      message: expect.stringContaining("timed out after 1 s"),
    });
    await eventually(() => activity.cancelled).toBe(1);
  });

  test("is told of a call that was aborted and at once released", async () => {
    const { call, connection, activity, counts } = await connected(style);
    const controller = new AbortController();
    const calling = call("hang", {}, { signal: controller.signal });
    await eventually(() => activity.hanging).toBe(1);
    controller.abort("cancelled");
    connection.release();
    await expect(calling).rejects.toBe("cancelled");
    await eventually(() => activity.cancelled).toBe(1);
    await eventually(() => counts.open).toBe(0);
  });

  test.each(["session", "sse", "stateless"])(
    "runs a call once after coming back as %s",
    async (as) => {
      const { add, restart, activity } = await connected(style);
      await add();
      restart(as);
      expect(await Promise.all([add(), add()])).toEqual([SUM, SUM]);
      expect(activity.added).toBe(3);
    },
  );
});

test.each(["session", "stateless"])(
  "a warm %s connection makes one request a call",
  async (style) => {
    const { add, connection, counts } = await connected(style);
    await add();
    connection.release();
    const before = counts.requests;
    await Promise.all([add(), add(), add()]);
    expect(counts.requests - before).toBe(3);
  },
);

describe.each(["session", "sse"])("in the 2025 revisions, over %s", (style) => {
  test.each(["ask", "ask_aside"])(
    "%s holds its call open, with the clock stopped",
    async (tool) => {
      const { call, connection, counts } = await connected(style, { timeout_seconds: 1 });
      const elicit = vi.fn(async () => {
        connection.release();
        return sleep(1200, ANSWER);
      });
      expect(await call(tool, {}, { elicit })).toEqual({ kind: "value", value: ANSWER });
      expect(elicit).toHaveBeenCalledExactlyOnceWith({ message: "Who?", schema: FORM });
      await eventually(() => counts.open).toBe(0);
    },
  );

  test("a call rejects as its elicit does", async () => {
    const { call } = await connected(style);
    await expect(call("ask", {}, { elicit: () => Promise.reject("expired") })).rejects.toBe(
      "expired",
    );
  });

  test("a changed list is noticed", async () => {
    const { call, changed } = await connected(style);
    await call("grow");
    await eventually(() => changed.mock.calls.length).toBe(1);
  });
});

test("a server that has asked on its own stream is listened to in later runs", async () => {
  const { call, connection, counts } = await connected("session");
  const ask = () => call("ask_aside", {}, { elicit: async () => ANSWER });
  await ask();
  connection.release();
  await eventually(() => counts.open).toBe(0);
  expect(await ask()).toEqual({ kind: "value", value: ANSWER });
});

test("a question lost on a released stream times out once, and is heard the next time", async () => {
  const { add, call, connection, counts } = await connected("session", { timeout_seconds: 1 });
  const ask = () => call("ask_aside", {}, { elicit: async () => ANSWER });
  await add();
  connection.release();
  await eventually(() => counts.open).toBe(0);
  expect(await ask()).toMatchObject({ kind: "unknown" });
  expect(await ask()).toEqual({ kind: "value", value: ANSWER });
});

test("a stream that the server closes on purpose is resumed", async () => {
  const { call } = await connected("resumable");
  expect(await call("poll")).toEqual({ kind: "value", value: "resumed" });
});

test("in the 2026 revision a question ends the call, and another connection can go on", async () => {
  const server = await connected("stateless");
  const asked = await server.call("ask");
  expect(asked).toMatchObject({
    kind: "input_required",
    questions: { who: { message: "Who?", schema: FORM } },
  });
  const resume = { state: JSON.parse(JSON.stringify(asked.state)), answers: { who: ANSWER } };
  expect(await clientOf(server).call("ask", {}, { resume })).toEqual({
    kind: "value",
    value: { ...ANSWER, state: "s1" },
  });
});

test.each(["eu", "Zürich 東京", " padded ", "", "a\r\nb: c", "=?base64?eA==?="])(
  "the x-mcp-header value %j passes the server's own check",
  async (region) => {
    const { call, list } = await connected("stateless");
    const tool = (await list()).tools.find(({ name }) => name === "route");
    expect(await call(tool, { region })).toEqual({ kind: "value", value: region });
  },
);

test("a header that the stored schema does not know of shows a changed list", async () => {
  const { call, changed } = await connected("stateless");
  expect(await call("route", { region: "eu" })).toMatchObject({ kind: "error" });
  expect(changed).toHaveBeenCalledOnce();
});
