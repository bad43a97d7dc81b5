import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { syntheticCatalog } from "../../../bench/catalogs.ts";
import { simulateBusyTenants } from "../../../bench/tenant/busy.ts";
import { RELAYS, SharedRelay } from "../../../src/tenants/config/shared-relay.ts";
import { BUSY, COPY_LEASE_MS, LENT_ABOVE_TOOLS } from "../../../src/tenants/config/sharing.ts";
import { internalId, startRig } from "../../durability/rig.ts";
import { ok, python, sessionOf } from "../../support/agents.ts";
import { startMcpServer } from "../../support/mcp-server.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";

describe("relays", () => {
  afterEach(() => vi.useRealTimers());

  test("take the busy tenants off the shared configuration's object", async () => {
    const { source } = await simulateBusyTenants(BUSY.requests / 2, 5);
    expect(source[1]).toBe(BUSY.requests / 2);
    expect(source.at(-1)).toBeLessThanOrEqual(RELAYS);
  });

  test("hand on only what is left of their own lease, and no failure", async () => {
    vi.useFakeTimers();
    const ask = vi.fn(async () => ({ changes: [], more: false }));
    const relay = new SharedRelay(ask);
    const leaseAfter = async (ms) => {
      vi.advanceTimersByTime(ms);
      return (await relay.changesAfter(7)).leaseMs;
    };
    expect(await leaseAfter(0)).toBe(COPY_LEASE_MS);
    expect(await leaseAfter(COPY_LEASE_MS - 1)).toBe(1);
    expect(ask).toHaveBeenCalledOnce();
    ask.mockRejectedValueOnce(new Error("reset"));
    await expect(leaseAfter(1)).rejects.toThrow("reset");
    expect(await leaseAfter(0)).toBe(COPY_LEASE_MS);
  });
});

test("a large shared catalog is copied only by a tenant that needs its own", async () => {
  const rig = await startRig();
  const [{ tools }] = syntheticCatalog(LENT_ABOVE_TOOLS, LENT_ABOVE_TOOLS);
  const tool = (name) => ({ name, description: `Does a ${name}.`, handler: () => name });
  const large = await startMcpServer({ tools: [...tools, tool("refund")] });
  const small = await startMcpServer({ tools: [tool("recount")] });
  const model = await startScriptedModel(() => python("final_answer(refund())"));
  onTestFinished(() => Promise.all([rig, large, small, model].map((each) => each.close())));
  const share = (route, body) => ok(rig.admin.put(`/v1/shared/${route}`, body));
  await share("servers/large", { url: large.url });
  await share("endpoints/model", { base_url: model.url, model: "scripted" });
  await share("agents/agent", { kind: "tools", model: "model" });
  const [borrower, owner, late] = await Promise.all([1, 2, 3].map(() => rig.createTenant()));
  const rowsOf = async (tenant) => (await rig.objects(`^TENANT ${internalId(tenant)}`))[0].rows;
  const found = async (tenant, query) =>
    (await ok(tenant.get(`/v1/tools?query=${query}`))).data.map(({ tool }) => tool);
  const refunds = async (tenant) => (await sessionOf(rig, tenant).run("Do a refund.")).output;

  for (const tenant of [borrower, owner]) expect(await refunds(tenant)).toBe("refund");
  expect((await ok(borrower.get("/v1/search"))).tools).toBe(LENT_ABOVE_TOOLS + 1);
  const agent = (approve) => ({ kind: "tools", model: "model", approve: [approve] });
  await ok(borrower.put("/v1/agents/careful", agent("large/refund")));
  const misspelt = await borrower.put("/v1/agents/careful", agent("large/refnud"));
  expect(misspelt.body.error.message).toContain('The nearest is "large/refund"');
  const code = 'def settle():\n    """Settles a claim."""\n    return large.refund()';
  expect(await ok(borrower.put("/v1/skills/settle", { code }))).toMatchObject({
    servers: ["large"],
  });
  await sessionOf(rig, borrower, "skilled").run("Settle the claim.");
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("settle(");
  expect(await rowsOf(borrower)).toBeLessThan(LENT_ABOVE_TOOLS);

  await ok(owner.put("/v1/servers/small", { url: small.url }));
  expect((await found(owner, "refund+recount")).slice(0, 2).sort()).toEqual(["recount", "refund"]);
  expect(await found(borrower, "recount")).toEqual([]);
  expect(await refunds(owner)).toBe("refund");
  expect(model.requests[0].messages).toEqual(model.requests[1].messages);

  // Once the source is busy, tenants copy through their relays, and still hear of a change in time.
  await rig.deploy((code) => code.replace(/BUSY = \{ requests: \w+/, "BUSY = { requests: 0"));
  for (const tenant of [borrower, late]) expect(await refunds(tenant)).toBe("refund");
  expect(await rowsOf(borrower)).toBeGreaterThan(LENT_ABOVE_TOOLS);
  await ok(rig.admin.delete("/v1/shared/agents/agent"));
  for (const tenant of [borrower, late]) {
    expect((await sessionOf(rig, tenant).post("Again.")).status).toBe(404);
  }
  expect(await rig.objects("^TENANT relay:")).not.toEqual([]);
});
