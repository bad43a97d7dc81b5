import { expect, test } from "vitest";
import { batonForFile, setUpAgent } from "../support/agents.ts";
import { batonAs } from "./command.ts";

const server = batonForFile();

test("checks Python, servers and endpoints, calls no tool unasked, and leaves nothing", async () => {
  const servers = { shop: [{ name: "erase_all" }], gone: [{ name: "find" }] };
  const { tenant, model, mcp } = await setUpAgent(server, {
    script: ({ model }) =>
      model === "scripted" ? "OK" : { status: 404, content: "No such model" },
    servers,
    agent: { approve: ["shop/erase_all"] },
  });
  mcp.shop.setTools([{ name: "wipe" }]);
  await tenant.post("/v1/servers/shop/refresh");
  await tenant.put("/v1/endpoints/wrong", { base_url: model.url, model: "other" });
  await mcp.gone.close();
  const lists = () =>
    Promise.all(
      ["agents", "endpoints", "sessions"].map(
        async (kind) => (await tenant.get(`/v1/${kind}`)).body,
      ),
    );
  const before = await lists();

  const { status, stdout } = await batonAs(server, tenant)(["doctor"]);
  expect(stdout.match(/^. [^:]+/gm)).toEqual([
    "✓ Baton",
    "✓ key",
    "✓ Python",
    "✓ files",
    "✗ server gone",
    "✓ server shop",
    "✗ agent agent",
    "✓ endpoint model",
    "✗ endpoint wrong",
  ]);
  expect(stdout).toContain("No such model");
  expect([status, mcp.shop.calls, await lists()]).toEqual([1, [], before]);
});

test("calls the tool that it is told to, and shows why a call fails", async () => {
  const servers = { "the shop": [{ name: "list-regions" }] };
  const { tenant, mcp } = await setUpAgent(server, { script: ["OK"], servers });
  const doctor = (tool) => batonAs(server, tenant)(["doctor", "--tool", `the shop/${tool}`]);
  const good = await doctor("list-regions");
  expect([good.status, mcp["the shop"].calls.length]).toEqual([0, 1]);
  expect(good.stdout).toContain("a cell called the shop/list-regions and went on");
  expect((await doctor("nothing")).stdout).toMatch(
    /✗ Python: the cell did not finish[\s\S]+nothing/,
  );
});

test("stops at a key that is not this Baton's", async () => {
  const { status, stdout } = await batonAs(server, { key: "wrong" })(["doctor"]);
  expect([status, stdout.match(/^. [^:]+/gm)]).toEqual([1, ["✓ Baton", "✗ key"]]);
});
