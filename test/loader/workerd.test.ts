import { afterAll, expect, onTestFinished, test } from "vitest";
import { hasRealCatalog, realCatalog, realTasks, syntheticCatalog } from "../../bench/catalogs.ts";
import { meanRecall, searchFor, searchOverHttp } from "../../bench/recall.ts";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { DATA, tool } from "./setup.ts";

const baton = await startBaton();
afterAll(() => baton.close());

async function tenantWith(servers) {
  const tenant = await baton.createTenant();
  for (const { name, description, tools } of servers) {
    const mcp = await startMcpServer({ tools });
    onTestFinished(() => mcp.close());
    const { body } = await tenant.put(`/v1/servers/${encodeURIComponent(name)}`, {
      url: mcp.url,
      description,
    });
    expect(body).toMatchObject({ tool_count: tools.length });
  }
  return { tenant, search: searchOverHttp(baton.url, tenant.key) };
}

test("a Durable Object stores, searches and deletes a server of 1,000 tools", async () => {
  const tickets = tool("tickets", { day: { $ref: "#/$defs/a%20day" } }, [], "查询火车票");
  tickets.inputSchema.$defs = { "a day": { type: "string" } };
  const { tenant, search } = await tenantWith([
    ...syntheticCatalog(1_000, 1_000),
    { name: "铁路", tools: [tickets] },
  ]);
  expect(await search("火车票", 10)).toMatchObject([{ server: "铁路", tool: "tickets" }]);
  expect((await search('removing "invoices" NEAR( * delete', 1))[0].tool).toMatch(
    /^delete-invoice/,
  );
  await tenant.delete("/v1/servers/billing-0");
  expect(await search("invoice", 10)).toEqual([]);
});

test.skipIf(!hasRealCatalog(DATA))(
  "search finds half of LiveMCPBench's gold tools in ten results",
  async () => {
    const { search } = await tenantWith(realCatalog(DATA));
    const searched = await searchFor(search, realTasks(DATA));
    expect(searched).toHaveLength(95);
    expect(meanRecall(searched, 10)).toBeGreaterThanOrEqual(0.5);
  },
);
