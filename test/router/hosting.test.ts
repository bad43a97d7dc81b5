import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { conversationOf } from "../support/agents.ts";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { storedObjects } from "./objects.ts";

const baton = await startBaton();
afterAll(baton.close);

const USAGE = { prompt_tokens: 80, completion_tokens: 20 };
const PRICE = { input: 1000, output: 1000 };
const RUN = { agent: "agent", input: "Go" };
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const start = (tenant, session, fields = {}) =>
  tenant.post(`/v1/sessions/${session}/runs`, { ...RUN, ...fields });

/** Each reply costs 100 tokens, or ten cents. */
async function modelSaying(say = () => "Done") {
  const model = await startScriptedModel(async (request) => ({
    content: await say(request),
    usage: USAGE,
  }));
  onTestFinished(model.close);
  return model;
}

async function tenantOn(model, settings?) {
  const tenant = await baton.createTenant(settings);
  await tenant.put("/v1/endpoints/policy", { base_url: model.url, model: "m", price: PRICE });
  await tenant.put("/v1/agents/agent", { kind: "tools", model: "policy", max_turns: 100 });
  return tenant;
}

const endless = () => `\`\`\`python\nprint("${crypto.randomUUID()}")\n\`\`\``;

test("past the rate a run gets 429 and Retry-After, and leaves no session", async () => {
  const tenant = await tenantOn(await modelSaying(), { limits: { runs_per_minute: 2 } });
  expect([(await start(tenant, "a")).status, (await start(tenant, "b")).status]).toEqual([
    200, 200,
  ]);
  const { status, body, headers } = await start(tenant, "c");
  expect([status, body.error.code]).toEqual([429, "rate_limited"]);
  expect(body.error.message).toContain(`in ${Number(headers.get("retry-after"))} s`);
  expect((await tenant.get("/v1/sessions")).body.data.map(({ name }) => name)).toEqual(["b", "a"]);
  expect((await tenant.get("/v1/sessions/c/events")).status).toBe(404);
});

test.each([{ tokens_per_month: 1000 }, { cost_per_month: 1 }])(
  "one run spends all of %o and no more, until the operator lifts it",
  async (limits) => {
    const model = await modelSaying(endless);
    const tenant = await tenantOn(model, { limits });
    expect((await start(tenant, "a")).body).toMatchObject({
      status: "failed",
      error: { code: "budget_exceeded" },
    });
    expect(model.requests).toHaveLength(10);
    expect(await start(tenant, "b")).toMatchObject({
      status: 429,
      body: { error: { code: "budget_exceeded" } },
    });
    await baton.admin.patch(`/v1/tenants/${tenant.id}`, {
      limits: { tokens_per_month: null, cost_per_month: null },
    });
    expect((await start(tenant, "b", { limits: { model_calls: 1 } })).body.usage.model_calls).toBe(
      1,
    );
  },
);

test("runs go at once on a budget that has room for all their calls", async () => {
  const RUNS = 8;
  const allAsked = Promise.withResolvers();
  const model = await modelSaying(async () => {
    if (model.requests.length === RUNS) allAsked.resolve();
    await allAsked.promise;
    return "Done.";
  });
  const tenant = await tenantOn(model, { limits: { tokens_per_month: 100_000 } });
  const runs = await Promise.all(Array.from({ length: RUNS }, (_, n) => start(tenant, `s${n}`)));
  expect(runs.map(({ body }) => body.output)).toEqual(runs.map(() => "Done."));
});

test("runs of many turns spend all of one budget, and no more", async () => {
  const model = await modelSaying(endless);
  const tenant = await tenantOn(model, { limits: { tokens_per_month: 3000 } });
  const runs = await Promise.all(Array.from({ length: 8 }, (_, n) => start(tenant, `s${n}`)));
  expect(runs.map(({ body }) => body.error.code)).toEqual(runs.map(() => "budget_exceeded"));
  expect(model.requests).toHaveLength(30);
  await eventually(async () =>
    expect((await tenant.get("/v1/usage")).body.total.model_calls).toBe(model.requests.length),
  );
});

test("a shared agent runs on the operator's endpoint and price, with the tenant's own server", async () => {
  const operators = await modelSaying((request) =>
    conversationOf(request).some(({ role }) => role === "assistant")
      ? "Done"
      : '```python\nload_server("crm").lookup()\n```',
  );
  const [tenants, sharedCrm, ownCrm] = await Promise.all([
    modelSaying(),
    ...[1, 2].map(() => startMcpServer({ tools: [{ name: "lookup" }] })),
  ]);
  onTestFinished(() => Promise.all([sharedCrm.close(), ownCrm.close()]));
  await Promise.all([
    baton.admin.put("/v1/shared/endpoints/big", {
      base_url: operators.url,
      model: "m",
      api_key: "hush",
      price: PRICE,
    }),
    baton.admin.put("/v1/shared/servers/crm", { url: sharedCrm.url, headers: { "x-key": "hush" } }),
  ]);
  await baton.admin.put("/v1/shared/agents/agent", {
    kind: "tools",
    model: "big",
    servers: ["crm"],
  });

  const tenant = await baton.createTenant();
  await start(tenant, "a");
  expect(sharedCrm.calls.map(({ headers }) => headers["x-key"])).toEqual(["hush"]);
  await tenant.put("/v1/endpoints/big", { base_url: tenants.url, model: "m" });
  await tenant.put("/v1/servers/crm", { url: ownCrm.url });
  await start(tenant, "b");
  expect([tenants.requests.length, ownCrm.calls.length]).toEqual([0, 1]);
  expect(operators.headers.at(-1).authorization).toBe("Bearer hush");
  expect(
    JSON.stringify([ownCrm.requests, await tenant.get("/v1/sessions/a/export")]),
  ).not.toContain("hush");
  await eventually(async () =>
    expect((await baton.admin.get(`/v1/tenants/${tenant.id}/usage`)).body.data).toMatchObject([
      { agent: "agent", endpoint: null, tool_calls: 2 },
      { agent: "agent", endpoint: "big", shared: true, model_calls: 4, cost: expect.closeTo(0.4) },
    ]),
  );
});

test("a deleted session is gone, and its name can be used again", async () => {
  const model = await modelSaying();
  const tenant = await tenantOn(model);
  await start(tenant, "a", { input: "Forget this" });
  expect((await tenant.delete("/v1/sessions/a")).status).toBe(204);
  expect((await tenant.delete("/v1/sessions/a")).status).toBe(404);
  expect((await tenant.get("/v1/sessions/a/events")).status).toBe(404);
  expect((await tenant.get("/v1/sessions")).body.data).toEqual([]);
  await start(tenant, "a");
  expect(JSON.stringify(model.requests.at(-1))).not.toContain("Forget this");
});

test("retention deletes idle sessions with no request, old and new, and spares one that waits", async () => {
  const tenant = await tenantOn(await modelSaying());
  const listed = async () => (await tenant.get("/v1/sessions")).body.data.map(({ name }) => name);
  await start(tenant, "before");
  await baton.admin.patch(`/v1/tenants/${tenant.id}`, { retention_days: 1 / 86_400 });
  await eventually(async () => expect(await listed()).toEqual([]));
  await start(tenant, "waiting", { policy: "external" });
  await start(tenant, "after");
  await eventually(async () => expect(await listed()).toEqual(["waiting"]));
  expect((await tenant.get("/v1/sessions/after/events")).status).toBe(404);
});

test("deleting a tenant erases it and its sessions, a running one too, across a SIGKILL", async () => {
  const stored = () => storedObjects(baton.storage);
  const model = await modelSaying(({ messages }) =>
    JSON.stringify(messages).includes("Hang") ? new Promise(() => {}) : "Done",
  );
  const tenant = await tenantOn(model);
  const [tenants, sessions] = await eventually(stored);
  await Promise.all(Array.from({ length: 24 }, (_, n) => start(tenant, `s${n}`)));
  await start(tenant, "running", { input: "Hang", background: true });
  await eventually(() => expect(stored()).toEqual([tenants, sessions + 25]));

  await baton.admin.delete(`/v1/tenants/${tenant.id}`);
  await baton.restart();
  await eventually(() => expect(stored()).toEqual([tenants - 1, sessions]));
  expect((await start(tenant, "late")).status).toBe(401);
  expect(await eventually(stored)).toEqual([tenants - 1, sessions]);
});
