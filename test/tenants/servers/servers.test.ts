import { expect, onTestFinished, test } from "vitest";
import { LISTING_MS } from "../../../src/tenants/servers/servers.ts";
import { startMcpServer } from "../../support/mcp-server.ts";
import { tenantParts } from "../parts.ts";

async function withServer(options = {}) {
  const mcp = await startMcpServer({ tools: [{ name: "a" }, { name: "b" }], ...options });
  onTestFinished(mcp.close);
  const tenant = tenantParts();
  const put = (fields) => tenant.servers.put("s", { url: mcp.url, timeout_seconds: 5, ...fields });
  await put();
  const listings = () => mcp.requests.filter(({ body }) => body.method === "tools/list").length;
  const tools = () => tenant.catalog.toolNames("s").map(({ name }) => name);
  return { ...tenant, mcp, put, listings, tools };
}

test.each([
  ["2025", LISTING_MS.most],
  ["2026", LISTING_MS.least],
])(
  "a %s server is listed again once its listing is stale, and no sooner",
  async (revision, holds) => {
    const { mcp, servers, tools } = await withServer({ revision });
    mcp.setTools([{ name: "c" }]);
    await servers.refreshStale(Date.now() + holds - 60_000);
    expect(tools()).toEqual(["a", "b"]);
    await servers.refreshStale(Date.now() + holds);
    expect(tools()).toEqual(["c"]);
  },
);

test("a stale server that is down keeps its tools, and is left alone for a while", async () => {
  let down = false;
  const { mcp, servers, tools } = await withServer({
    intercept: (_, response) => down && !!response.writeHead(503).end(),
  });
  down = true;
  const later = Date.now() + LISTING_MS.most;
  await servers.refreshStale(later);
  const asked = mcp.requests.filter(({ method }) => method === "POST").length;
  await servers.refreshStale(later + LISTING_MS.least - 1);
  expect(mcp.requests.filter(({ method }) => method === "POST")).toHaveLength(asked);
  expect(tools()).toEqual(["a", "b"]);
});

test("the catalog's version follows a server's tools and headers, but not the tools' order", async () => {
  const { mcp, servers, store, put } = await withServer();
  const versions = [store.catalogVersion()];
  for (const tools of [["b", "a"], ["b"]]) {
    mcp.setTools(tools.map((name) => ({ name })));
    await servers.refresh("s");
    versions.push(store.catalogVersion());
  }
  await put({ headers: { "x-key": "new" } });
  expect([...versions, store.catalogVersion()]).toEqual([1, 1, 2, 3]);
});

test("many refreshes at once make two listings: the one under way, and one after it", async () => {
  const { servers, listings } = await withServer();
  const first = servers.refresh("s");
  await new Promise(setImmediate);
  await Promise.all([first, ...Array.from({ length: 20 }, () => servers.refresh("s"))]);
  expect(listings()).toBe(1 + 2);
});

test("a server that is deleted while it is being listed stays deleted", async () => {
  let onList = () => {};
  const { mcp, servers, tools } = await withServer({
    intercept: ({ body }) => void (body.method === "tools/list" && onList()),
  });
  mcp.setTools([{ name: "c" }]);
  onList = () => servers.delete("s");
  await servers.refresh("s");
  expect([servers.access("s"), tools()]).toEqual([null, []]);
});

test("a server that lists no tools keeps its old ones, with a warning, until it lists some again", async () => {
  const { mcp, servers, store, tools, put } = await withServer();
  const warnings = () => store.get("server", "s").value.listing.warnings;
  const soon = () => servers.refreshStale(Date.now() + LISTING_MS.least);
  mcp.setTools([]);
  await servers.refresh("s");
  await soon();
  expect([tools(), warnings()]).toEqual([["a", "b"], [expect.stringContaining("lists no tools")]]);
  mcp.setTools([{ name: "a" }, { name: "b" }]);
  await soon();
  expect(warnings()).toEqual([]);

  mcp.setTools([]);
  await put();
  expect(tools()).toEqual([]);
  mcp.setTools([{ name: "c" }]);
  await soon();
  expect(tools()).toEqual(["c"]);
});
