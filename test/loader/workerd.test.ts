import { afterAll, expect, onTestFinished, test } from "vitest";
import { realCatalog, realTasks, syntheticCatalog } from "../../bench/catalogs.ts";
import { meanRecall, searchFor, searchOverHttp } from "../../bench/recall.ts";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { DATA, outsideData } from "../support/outside-data.ts";
import { tool } from "./setup.ts";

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

test("search finds a generated task's tool first among 160 that are much alike", async () => {
  const servers = syntheticCatalog(160);
  const { search } = await tenantWith(servers);
  const tasks = servers.flatMap(({ name: server, tools }) =>
    [tools[4], tools[17]].map(({ name: tool }) => {
      const [[action, thing], [field]] = [tool.split("-"), server.split("-")];
      return { task: `Please ${action} the old ${thing}s in ${field}.`, gold: [{ server, tool }] };
    }),
  );
  expect(meanRecall(await searchFor(search, tasks), 1)).toBe(1);
});

test("search finds half of LiveMCPBench's gold tools in ten results", async (context) => {
  outsideData("livemcpbench/catalog.json", context);
  const { search } = await tenantWith(realCatalog(DATA));
  const searched = await searchFor(search, realTasks(DATA));
  expect(searched).toHaveLength(95);
  expect(meanRecall(searched, 10)).toBeGreaterThanOrEqual(0.5);
});
