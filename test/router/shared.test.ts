import { afterAll, expect, test } from "vitest";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";

const [baton, operators, tenants] = await Promise.all([
  startBaton(),
  startMcpServer({ tools: [{ name: "shared-lookup", description: "Finds a customer" }] }),
  startMcpServer({ tools: [{ name: "own-lookup", description: "Finds a customer" }] }),
]);
afterAll(() => Promise.all([baton, operators, tenants].map((part) => part.close())));

const { admin } = baton;
const ENDPOINT = {
  base_url: "https://hush.example.com/v1",
  model: "big",
  price: { input: 1, output: 2 },
};
await Promise.all([
  admin.put("/v1/shared/endpoints/policy", {
    ...ENDPOINT,
    api_key: "hush",
    parameters: { user: "hush" },
  }),
  admin.put("/v1/shared/servers/crm", { url: `${operators.url}/hush`, headers: { hush: "hush" } }),
]);
await admin.put("/v1/shared/agents/helper", { kind: "tools", model: "policy", servers: ["crm"] });

const found = async (tenant) =>
  (await tenant.get("/v1/tools?query=customer")).body.data.map(({ tool }) => tool);

test("a tenant sees what is shared and can build on it, but sees no secret or address", async () => {
  const tenant = await baton.createTenant();
  const lists = await Promise.all(
    ["endpoints", "servers", "agents"].map((kind) => tenant.get(`/v1/${kind}`)),
  );
  expect(lists.map(({ body }) => body.data)).toMatchObject([
    [{ name: "policy", price: ENDPOINT.price, shared: true }],
    [{ name: "crm", tool_count: 1, shared: true }],
    [{ name: "helper", shared: true }],
  ]);
  expect(JSON.stringify(lists)).not.toMatch(/hush|127\.0\.0\.1/);
  expect(await found(tenant)).toEqual(["shared-lookup"]);
  expect(
    (
      await tenant.put("/v1/agents/mine", {
        kind: "conductor",
        model: "policy",
        workers: [{ agent: "helper" }],
      })
    ).status,
  ).toBe(200);
  expect((await admin.get("/v1/shared/endpoints/policy")).body).toMatchObject({
    ...ENDPOINT,
    shared: true,
  });
});

test("a tenant cannot change what is shared", async () => {
  const tenant = await baton.createTenant();
  for (const route of ["endpoints/policy", "servers/crm", "agents/helper"]) {
    expect((await tenant.delete(`/v1/${route}`)).status).toBe(403);
  }
  expect((await tenant.post("/v1/servers/crm/refresh")).status).toBe(403);
});

test("a tenant's own comes first, and the shared one is back once it is deleted", async () => {
  const [tenant, other] = [await baton.createTenant(), await baton.createTenant()];
  await tenant.put("/v1/servers/crm", { url: tenants.url });
  await tenant.put("/v1/agents/mine", { kind: "tools", model: "policy", servers: ["crm"] });
  expect((await tenant.get("/v1/servers")).body.data).toMatchObject([
    { name: "crm", shared: false },
  ]);
  expect([await found(tenant), await found(other)]).toEqual([["own-lookup"], ["shared-lookup"]]);
  expect((await tenant.delete("/v1/servers/crm")).status).toBe(204);
  expect(await found(tenant)).toEqual(["shared-lookup"]);
});

test("a change is in force for a busy tenant as soon as its request returns", async () => {
  const tenant = await baton.createTenant();
  let busy = true;
  const reading = (async () => {
    while (busy) await found(tenant);
  })();
  await admin.put("/v1/shared/servers/new", { url: tenants.url });
  expect((await found(tenant)).sort()).toEqual(["own-lookup", "shared-lookup"]);
  await admin.delete("/v1/shared/servers/new");
  expect(await found(tenant)).toEqual(["shared-lookup"]);
  expect((await tenant.get("/v1/servers/new")).status).toBe(404);
  busy = false;
  await reading;
});

test("a shared agent names only what is shared, and keeps that from being deleted", async () => {
  const { body } = await admin.put("/v1/shared/agents/a", { kind: "tools", model: "own" });
  expect(body.error.message).toContain("PUT /v1/shared/endpoints/{name}");
  expect((await admin.delete("/v1/shared/endpoints/policy")).status).toBe(409);
});
