import { afterAll, beforeAll, expect, test } from "vitest";
import { internalId, journalWrite, sessionsOf, startRig } from "../../durability/rig.ts";
import { ok, python, setUpAgent, takes } from "../../support/agents.ts";

let rig: Awaited<ReturnType<typeof startRig>>;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig.close());

test.each([
  [
    "its session",
    (tenant) => ({ object: sessionsOf(tenant), write: journalWrite("prompt.extended") }),
  ],
  [
    "its tenant",
    (tenant) => ({ object: `^TENANT ${internalId(tenant)}$`, write: "INTO leases", nth: 2 }),
  ],
])("a bug of Baton's own in %s fails a run at once, and is logged", async (_, where) => {
  const settings = { limits: { tokens_per_month: 1000 } };
  const { session, tenant } = await setUpAgent(rig, { script: ["Done."], settings });
  await rig.control("plan", [{ ...where(tenant), when: "bug" }]);
  const run = await session.run();
  expect(run.error).toEqual({ code: "internal", message: expect.stringContaining(run.id) });
  expect(run.error.message).not.toContain("planted");
  const logged = (await rig.control("logs")).flat().filter((line) => `${line}`.includes(run.id));
  expect(logged.map((line) => JSON.parse(line).cause)).toEqual([
    expect.stringMatching(/^TypeError: a bug planted by a test\n +at /),
  ]);
});

test("ten times the approvals in one gather take about ten times the events and the work", async () => {
  const approveAll = async (count) => {
    const { session, tenant, mcp } = await setUpAgent(rig, {
      servers: { bank: [{ name: "pay", inputSchema: takes({ n: "integer" }) }] },
      agent: { approve: ["bank/pay"] },
      script: [python(`await asyncio.gather(*[bank.pay(n=n) for n in range(${count})])`), "Paid."],
    });
    let run = await session.run();
    const all = run.waiting_for;
    for (const [at, { id }] of all.entries()) {
      expect([run.waiting_for.length, mcp.bank.calls.length]).toEqual([count - at, at]);
      run = await ok(session.resume(run, { id, approve: true }));
    }
    expect(run.output).toBe("Paid.");
    const [{ queries }] = await rig.objects(sessionsOf(tenant));
    const events = await session.events();
    const listed = events.flatMap((event) =>
      event.type === "run.waiting" ? [event.waiting_for] : [],
    );
    expect(listed[0]).toEqual(all);
    expect(listed.map(([oldest]) => oldest)).toEqual(all);
    return { queries, bytes: JSON.stringify(events).length };
  };
  const few = await approveAll(15);
  const many = await approveAll(150);
  expect(many.bytes / few.bytes).toBeLessThan(11.5);
  expect(many.queries / few.queries).toBeLessThan(11.5);
});
