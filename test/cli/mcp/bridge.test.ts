import path from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { type Bridge, serveBridge } from "../../../cli/mcp/bridge.ts";
import type { StdioServer } from "../../../cli/mcp/config.ts";
import { parseExact } from "../../../src/api/exact-json.ts";
import { clientOf } from "../../mcp/client.ts";

const PROBE = path.join(import.meta.dirname, "../stdio-server.ts");
const stdio = (name: string, args: string[], more = {}): StdioServer => ({
  kind: "stdio",
  name,
  command: process.execPath,
  args,
  env: {},
  cwd: process.cwd(),
  ...more,
});

/** Gives a call's arguments back as the very text that they came in. */
const MIRROR = `require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const serverInfo = { name: "mirror", version: "1" };
  const result = method === "tools/call"
    ? '{"content":[],"structuredContent":' + /"arguments":(.*"end":1})/.exec(line)[1] + "}"
    : JSON.stringify({ protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo });
  if (id !== undefined) console.log('{"jsonrpc":"2.0","id":' + id + ',"result":' + result + "}");
})`;

let bridge: Bridge;
beforeAll(async () => {
  vi.stubEnv("BATON_ADMIN_KEY", "the admin key");
  const complaint = "console.error('bad token ' + process.env.TOKEN); process.exit(2)";
  bridge = await serveBridge(
    [
      stdio("my probe?", [PROBE], { env: { COLOUR: "green" } }),
      stdio("mirror", ["-e", MIRROR]),
      stdio("missing", [], { command: "no-such-command" }),
      stdio("broken", ["-e", complaint], { env: { TOKEN: "a-secret-token" } }),
    ],
    { port: 0, key: "key" },
  );
});
afterAll(() => bridge.close());

async function session(mode: "legacy" | "auto" = "auto") {
  const { url, headers } = await bridge.open("my probe?");
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
  );
  const call = async (name: string, args = {}, signal?: AbortSignal) =>
    JSON.parse((await client.callTool({ name, arguments: args }, { signal })).content[0].text);
  return { client, call };
}

test.each(["legacy", "auto"] as const)("a %s client sees the child's tools", async (mode) => {
  const { client, call } = await session(mode);
  const { tools } = await client.listTools();
  expect(tools.map((tool) => tool.name)).toEqual(["about", "echo", "wait", "crash"]);
  expect(tools[0].annotations).toEqual({ readOnlyHint: true });
  expect(client.getInstructions()).toBe("Probes things.");
  expect(await call("echo", { text: "thé 🍵", ms: 0 })).toBe("thé 🍵");
});

test.each(["stateless", "session"])(
  "values cross to a child and back unchanged: %s",
  async (style) => {
    const { url, headers } = await bridge.open("mirror");
    const { call } = clientOf({ url, close: async () => {} }, { headers, protocol: { style } });
    const text = '{"30":9007199254740993,"10":[19.90],"__proto__":1.0,"end":1}';
    expect(JSON.stringify(await call("mirror", parseExact(text)))).toBe(
      `{"kind":"value","value":${text}}`,
    );
  },
);

test("many sessions share one child, and each gets its own answers", async () => {
  const sessions = await Promise.all(Array.from({ length: 10 }, () => session()));
  const texts = await Promise.all(
    sessions.map(({ call }, i) => call("echo", { text: `${i}`, ms: 100 - 10 * i })),
  );
  expect(texts).toEqual(sessions.map((_, i) => `${i}`));
  const abouts = await Promise.all(sessions.map(({ call }) => call("about")));
  expect(new Set(abouts.map(({ pid }) => pid)).size).toBe(1);
});

test("a child has its own variables and none of Baton's secrets", async () => {
  const { env } = await (await session()).call("about");
  expect(env).toMatchObject({ COLOUR: "green", PATH: process.env.PATH });
  expect(env).not.toHaveProperty("BATON_ADMIN_KEY");
});

test("a cancelled call is cancelled in the child", async () => {
  const { call } = await session();
  const controller = new AbortController();
  const waiting = call("wait", {}, controller.signal).catch(() => "cancelled");
  const waits = async () => (await call("about")).waits;
  await expect.poll(waits, { timeout: 10_000 }).toEqual({ started: 1, cancelled: 0 });
  controller.abort();
  await waiting;
  await expect.poll(waits, { timeout: 10_000 }).toEqual({ started: 1, cancelled: 1 });
});

test("a child that dies fails that call alone, and is started again", async () => {
  const { call } = await session();
  const before = await call("about");
  await expect(call("crash")).rejects.toThrow("exited during the call, whose outcome is unknown");
  expect((await call("about")).pid).not.toBe(before.pid);
});

test("a request without the key is refused", async () => {
  const { url } = await bridge.open("my probe?");
  expect((await fetch(url, { method: "POST" })).status).toBe(401);
  const headers = { authorization: "Bearer other" };
  expect((await fetch(url, { method: "POST", headers })).status).toBe(401);
});

test("a server that cannot start says why, without its secrets", async () => {
  await expect(bridge.open("missing")).rejects.toThrow("no-such-command, was not found");
  await expect(bridge.open("broken")).rejects.toThrow(
    "it exited as it started. It wrote:\n    bad token $TOKEN",
  );
});
