import { expect, test } from "vitest";
import { batonForFile, ok, runsItsInput, setUpAgent } from "../../support/agents.ts";

const baton = batonForFile();

test("a call of the 2026 revision keeps its ids when it is sent again with an answer", async () => {
  const metas = [];
  const handler = (_, { meta, elicit }) => {
    metas.push(meta);
    return elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
  };
  const { session } = await setUpAgent(baton, {
    script: runsItsInput,
    servers: { bank: { revision: "2026", tools: [{ name: "pay", handler }] } },
  });
  const run = await session.run("bank.pay()");
  await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true, content: {} }));
  expect(metas).toEqual([metas[0], metas[0]]);
  expect(metas[0]).toMatchObject({
    "baton/episode": expect.stringMatching(/^[0-9a-f]{32}$/),
    "baton/call": expect.stringMatching(/^[0-9a-f]{32}$/),
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  });

  // Nobody answers for a setup, so it must fail and not wait.
  expect(await session.run("1", { setup: { server: "bank", tool: "pay" } })).toMatchObject({
    error: { code: "setup_failed", message: expect.stringContaining("asked a question") },
  });
});

test("runs that have one id, in two tenants or two sessions, share neither of a call's ids", async () => {
  const metas = [];
  const handler = (_, { meta }) => metas.push(meta);
  const options = { script: runsItsInput, servers: { bank: [{ name: "pay", handler }] } };
  const [one, other] = [await setUpAgent(baton, options), await setUpAgent(baton, options)];
  const body = { model: "agent", messages: [{ role: "user", content: "bank.pay()" }] };
  for (const [{ tenant }, session] of [
    [one, "first"],
    [one, "second"],
    [other, "first"],
  ]) {
    const headers = { "idempotency-key": "order-1", "x-baton-session": session };
    await ok(tenant.post("/v1/chat/completions", body, headers));
  }
  for (const id of ["baton/episode", "baton/call"]) {
    expect(new Set(metas.map((meta) => meta[id])).size).toBe(3);
  }
});
