import { expect, test } from "vitest";
import { batonForFile, ok, runsItsInput, sessionOf, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();
const DESTRUCTIVE = { annotations: { destructiveHint: true } };
const READING = { annotations: { readOnlyHint: true } };
const BILLING = [{ name: "refund_order" }, { name: "note" }, { name: "balance", ...READING }];

async function setUp(agent, servers = { "billing-api": BILLING }) {
  const parts = await setUpAgent(baton, { servers, agent, script: runsItsInput });
  let sessions = 0;
  return {
    ...parts,
    save: (fields) =>
      parts.tenant.put("/v1/agents/agent", { kind: "tools", model: "model", ...fields }),
    /** Whether the call waited, which it must not also have been sent. */
    async waits(code) {
      const sent = () => Object.values(parts.mcp).flatMap((server) => server.calls).length;
      const before = sent();
      const { status } = await sessionOf(baton, parts.tenant, `s${sessions++}`).run(code);
      expect(sent() - before).toBe(status === "waiting" ? 0 : 1);
      return status === "waiting";
    },
    relist(tools) {
      parts.mcp["billing-api"].setTools(tools);
      return ok(parts.tenant.post("/v1/servers/billing-api/refresh"));
    },
  };
}

test("a pattern guards a tool however either is spelled", async () => {
  const { save, waits, relist } = await setUp({});
  for (const pattern of [
    "billing_api/refund*",
    " billing-api/refund_order",
    "Billing API / RefundOrder",
  ]) {
    await ok(save({ approve: [pattern] }));
    expect(await waits("billing_api.refund_order()"), pattern).toBe(true);
  }
  await ok(save({ approve: ["billing-api/refund_order"] }));
  expect((await relist([{ name: "refundOrder" }, { name: "note" }])).warnings).toEqual([]);
  expect(await waits("billing_api.refund_order()")).toBe(true);
  expect(await waits("billing_api.note()")).toBe(false);
});

test("a pattern that matches no tool is refused, with the nearest name", async () => {
  const { save, tenant } = await setUp(
    { approve: ["*"] },
    { "billing-api": BILLING, "crm-alice": [{ name: "refund" }] },
  );
  for (const [fields, nearest] of [
    [{ approve: ["billing-api/refnd*"] }, "billing-api/refund_order"],
    [{ allow: ["*/notes"] }, "billing-api/note"],
    [{ approve: ["crm/refund"], servers: ["crm-alice"] }, "crm-alice/refund"],
    [{ approve: ["billing-api/refund*"], servers: ["crm-alice"] }, "crm-alice/refund"],
  ]) {
    const { status, body } = await save(fields);
    expect([status, body.error.code]).toEqual([400, "invalid_request"]);
    expect(body.error.message).toContain(`The nearest is "${nearest}"`);
  }
  expect((await ok(tenant.get("/v1/agents/agent"))).approve).toEqual(["*"]);
});

test("a pattern that loses its tool shows, and the server's changes wait meanwhile", async () => {
  const { tenant, waits, relist } = await setUp({ approve: ["billing-api/refund_order"] });
  expect(await ok(tenant.get("/v1/agents/agent"))).not.toHaveProperty("warnings");
  const { warnings } = await relist([{ name: "pay_back" }, { name: "balance", ...READING }]);
  expect(warnings).toEqual([
    expect.stringMatching(/"agent".*"billing-api\/refund_order" matches none/),
  ]);
  const [listed] = (await ok(tenant.get("/v1/agents"))).data;
  expect(listed.warnings).toEqual([expect.stringContaining("billing-api/refund_order")]);
  expect(await ok(tenant.get("/v1/agents/agent"))).toEqual(listed);
  expect(await waits("billing_api.pay_back()")).toBe(true);
  expect(await waits("billing_api.balance()")).toBe(false);
});

test("a pattern that loses its server guards that tool on the others", async () => {
  const crm = [{ name: "refund" }, { name: "note" }];
  const { tenant, waits } = await setUp({ approve: ["crm/refund"] }, { crm, crm2: crm });
  expect(await waits("crm2.refund()")).toBe(false);
  await ok(tenant.delete("/v1/servers/crm"));
  expect(await waits("crm2.refund()")).toBe(true);
  expect(await waits("crm2.note()")).toBe(false);
});

test("a destructive tool waits, unless allow names it and approve does not", async () => {
  const files = [
    { name: "deleteAll", ...DESTRUCTIVE },
    { name: "del_draft", ...DESTRUCTIVE },
    { name: "read", annotations: { readOnlyHint: true, destructiveHint: true } },
  ];
  const { save, waits } = await setUp({}, { files });
  expect(await waits("files.del_draft()")).toBe(true);
  expect(await waits("files.read()")).toBe(false);
  await ok(save({ allow: ["files/del_*"] }));
  expect(await waits("files.del_draft()")).toBe(false);
  expect(await waits("files.deleteAll()")).toBe(true);
  await ok(save({ allow: ["files/delete_all", "files/del_draft"], approve: ["*/del_draft"] }));
  expect(await waits("files.deleteAll()")).toBe(false);
  expect(await waits("files.del_draft()")).toBe(true);
});

test("one id links an approval to its call, or to its denial and arguments", async () => {
  const { session } = await setUp({ approve: ["*/refund*"] });
  const run = await session.run(
    "await asyncio.gather(billing_api.refund_order(n=1), billing_api.refund_order(n=2))",
  );
  const [yes, no] = run.waiting_for;
  await ok(session.resume(run, { id: yes.id, approve: true }));
  await ok(session.resume(run, { id: no.id, approve: false }));
  expect(yes.call_id).not.toBe(no.call_id);
  expect((await session.events()).filter(({ type }) => type.startsWith("tool."))).toMatchObject([
    { type: "tool.called", call_id: yes.call_id },
    { type: "tool.returned", call_id: yes.call_id },
    { type: "tool.rejected", call_id: no.call_id, arguments: no.arguments },
  ]);
});
