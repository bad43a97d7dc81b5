import { expect, test } from "vitest";
import { LIMITS } from "../../src/api/limits.ts";
import { LISTING_BYTES, TOOL_CHARACTERS } from "../../src/mcp/listing.ts";
import { stream } from "../support/mcp-server.ts";
import { mock, on } from "./client.ts";

const named = (...names: string[]) => names.map((name) => ({ name }));
const numbered = (count: number) => Array.from({ length: count }, (_, at) => ({ name: `t${at}` }));
const namesIn = ({ tools }) => tools.map(({ name }) => name);
const paged = (page: (cursor?: string) => object) =>
  mock({
    intercept: on("tools/list", ({ body }, response) =>
      stream(response, { id: body.id, result: page(body.params.cursor) }).end(),
    ),
  });

test("every page is read, and an empty cursor is a cursor", async () => {
  const pages = {
    first: { tools: named("a"), nextCursor: "p2" },
    p2: { tools: named("b"), nextCursor: "" },
    "": { tools: named("c") },
  };
  const listing = await (await paged((cursor = "first") => pages[cursor])).list();
  expect([namesIn(listing), listing.warnings]).toEqual([["a", "b", "c"], []]);
});

test("a list of a hundred pages is read to its end, and its session is closed", async () => {
  const server = await mock({ tools: numbered(100), pageSize: 1 });
  expect((await server.list()).tools).toHaveLength(100);
  expect(server.requests.at(-1)?.method).toBe("DELETE");
});

test.each([
  ["points to itself", () => "p2"],
  ["is always new", () => crypto.randomUUID()],
])("a cursor that %s stops at a bound, and says so", async (_, next) => {
  const server = await paged((cursor) => ({
    tools: named(cursor ? "b" : "a"),
    nextCursor: next(),
  }));
  expect(await server.list()).toMatchObject({
    tools: named("a", "b"),
    skipped: [],
    warnings: [expect.stringContaining("never end")],
  });
});

test("a bad tool is reported by name and costs the others nothing", async () => {
  const selfReferring = {
    properties: { t: { $ref: "#/$defs/T" } },
    $defs: { T: { $ref: "#/$defs/T" } },
  };
  const tools = [
    { name: "odd", description: null, annotations: { title: null, readOnlyHint: true } },
    null,
    { name: "flat", inputSchema: "object" },
    { name: "tree", inputSchema: selfReferring, annotations: { idempotentHint: "yes" } },
    { name: "tree", description: "Another." },
    { name: "huge", description: "a".repeat(TOOL_CHARACTERS) },
    { name: "deep", inputSchema: { default: "DEEP" } },
    { name: "__proto__", title: "Last." },
  ];
  const deep = "[".repeat(100_000) + "]".repeat(100_000);
  const server = await mock({
    intercept: on("tools/list", ({ body }, response) =>
      response.end(JSON.stringify({ id: body.id, result: { tools } }).replace('"DEEP"', deep)),
    ),
  });
  const listing = await server.list();
  expect(listing.tools).toEqual([
    {
      name: "odd",
      description: "",
      inputSchema: { type: "object" },
      repeatable: true,
      readOnly: true,
      destructive: false,
    },
    {
      name: "tree",
      description: "",
      inputSchema: selfReferring,
      repeatable: false,
      readOnly: false,
      destructive: false,
    },
    {
      name: "__proto__",
      description: "Last.",
      inputSchema: { type: "object" },
      repeatable: false,
      readOnly: false,
      destructive: false,
    },
  ]);
  expect(listing.skipped.map(({ tool }) => tool)).toEqual(["#2", "flat", "tree", "huge", "deep"]);
});

test("a list is taken up to the limit on tools and refused past it", async () => {
  const server = await mock({ tools: numbered(LIMITS.toolsPerTenant) });
  expect((await server.list()).tools).toHaveLength(LIMITS.toolsPerTenant);
  server.setTools(numbered(LIMITS.toolsPerTenant + 1));
  await expect(server.list()).rejects.toMatchObject({ code: "too_large" });
});

test("the limit on bytes is over all pages", async () => {
  const description = "a".repeat(LISTING_BYTES / 200);
  const tools = (count: number) => numbered(count).map((tool) => ({ ...tool, description }));
  const server = await mock({ tools: tools(199), pageSize: 50 });
  expect((await server.list()).tools).toHaveLength(199);
  server.setTools(tools(201));
  await expect(server.list()).rejects.toMatchObject({ code: "too_large" });
});

test("a 2026 server's list says how long it holds", async () => {
  const server = await mock({ revision: "2026", instructions: "Sells things." });
  expect(await server.list()).toMatchObject({ ttlMs: 60_000, description: "Sells things." });
});

test.each([
  ["a 500", (response) => response.writeHead(500).end()],
  ["a 202", (response) => response.writeHead(202).end()],
  ["a reset", (response) => response.destroy()],
  ["silence", () => {}],
])("an older server that meets server/discover with %s is still listed", async (_, respond) => {
  const server = await mock({
    intercept: on("server/discover", (_, response) => respond(response)),
  });
  expect(namesIn(await server.list())).toEqual(["echo"]);
});

test("a session that expires between pages is listed again", async () => {
  let lists = 0;
  const server = await mock({
    tools: numbered(3),
    pageSize: 1,
    intercept: ({ body }) =>
      void (body.method === "tools/list" && ++lists === 2 && server.expireSessions()),
  });
  expect(namesIn(await server.list())).toEqual(["t0", "t1", "t2"]);
});

test.each([
  [
    "is no MCP server",
    (response) => response.writeHead(404).end("Not here"),
    /\/mcp or \/sse.*Not here/,
  ],
  [
    "is a web page",
    (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"),
    /text\/html/,
  ],
  [
    "wants a key",
    (response) => response.writeHead(401).end("Bearer tok-1234 is wrong"),
    /401 \(check its headers.*\[redacted\] is wrong/,
  ],
  ["never answers", () => {}, /did not answer in time/],
])("a server that %s is named, with the cause", async (_, respond, cause) => {
  const server = await mock(
    { intercept: (_, response) => [respond(response)] },
    { headers: { Authorization: "Bearer tok-1234" }, timeout_seconds: 1 },
  );
  const error = await server.list().catch((thrown) => thrown);
  expect(error.code).toBe("server_unavailable");
  expect(error.message).toMatch(/^Server "shop" is unavailable: /);
  expect(error.message).toMatch(cause);
});
