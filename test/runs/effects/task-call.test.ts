import { expect, onTestFinished, test } from "vitest";
import { batonForFile, ok, setUpAgent } from "../../support/agents.ts";
import { startMcpServer } from "../../support/mcp-server.ts";

const baton = batonForFile();

test("a task may name a tool that is not listed on its tenant's server, but not on a shared one", async () => {
  const server = await startMcpServer({ tools: [{ name: "look" }] });
  onTestFinished(server.close);
  await ok(baton.admin.put("/v1/shared/servers/lent", { url: server.url }));
  const { tenant, session } = await setUpAgent(baton, { script: ["Done."] });
  await ok(tenant.put("/v1/servers/own", { url: server.url }));
  server.setTools([{ name: "look" }, { name: "reset", handler: () => true }]);

  const refused = { message: expect.stringContaining("is shared and does not list it") };
  const lent = { server: "lent", tool: "reset" };
  expect((await session.run("Go.", { setup: lent })).error).toMatchObject(refused);
  const { reward } = await session.run("Go.", { grade: { verify: lent } });
  expect(reward).toMatchObject({ score: null, error: refused });
  expect(server.calls).toEqual([]);

  const allowed = {
    setup: { server: "lent", tool: "look" },
    grade: { verify: { server: "own", tool: "reset" } },
  };
  expect((await session.run("Go.", allowed)).reward.score).toBe(1);
});
