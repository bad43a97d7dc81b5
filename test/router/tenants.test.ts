import { afterAll, describe, expect, test, vi } from "vitest";
import { startBaton } from "../support/baton.ts";

const baton = await startBaton();
const { admin } = baton;
afterAll(baton.close);

const statusWith = async (key, route = "/v1/sessions") =>
  (await baton.client(key).get(route)).status;

describe("the operator", () => {
  test("creates a tenant once, even when asked twice at a time", async () => {
    const replies = await Promise.all([1, 2].map(() => admin.post("/v1/tenants", { id: "acme" })));
    const [created, refused] = replies.toSorted((a, b) => a.status - b.status);
    expect([created.status, created.body.id, refused.status]).toEqual([201, "acme", 409]);
    expect(await statusWith(created.body.key)).toBe(200);
    expect((await admin.post("/v1/tenants", { id: ".." })).status).toBe(400);
  });

  test("lists tenants in pages", async () => {
    for (const id of ["zz2", "zz1", "zz3"]) await baton.createTenant({ id });
    expect((await admin.get("/v1/tenants?after=zz&limit=2")).body).toMatchObject({
      data: [{ id: "zz1" }, { id: "zz2" }],
      next: "zz2",
    });
    expect((await admin.get("/v1/tenants?after=zz2")).body).toMatchObject({
      data: [{ id: "zz3" }],
      next: null,
    });
  });

  test("changes the limits named, and lifts one with null", async () => {
    const tenant = await baton.createTenant({
      limits: { tokens_per_month: 5, runs_per_minute: 6 },
      retention_days: 7,
    });
    await admin.patch(`/v1/tenants/${tenant.id}`, {
      limits: { tokens_per_month: null, cost_per_month: 0.5 },
    });
    const limits = { tokens_per_month: null, cost_per_month: 0.5, runs_per_minute: 6 };
    expect((await admin.get(`/v1/tenants/${tenant.id}`)).body).toEqual({
      id: tenant.id,
      created_at: expect.any(String),
      limits,
      retention_days: 7,
    });
    expect((await tenant.get("/v1/usage")).body.limits).toEqual(limits);
    expect((await admin.patch("/v1/tenants/nobody", {})).status).toBe(404);
  });

  test("issues a new key to a tenant that lost its own", async () => {
    const tenant = await baton.createTenant();
    const [first] = (await tenant.get("/v1/keys")).body.data;
    await tenant.delete(`/v1/keys/${first.id}`);
    const { body } = await admin.post(`/v1/tenants/${tenant.id}/keys`);
    expect([await statusWith(tenant.key), await statusWith(body.key, "/v1/keys")]).toEqual([
      401, 200,
    ]);
  });

  test("deletes a tenant, and one made again under its name inherits nothing", async () => {
    const old = await baton.createTenant({ id: "again" });
    await old.put("/v1/endpoints/e", { base_url: "https://example.com", model: "m" });
    expect((await admin.delete("/v1/tenants/again")).status).toBe(204);
    expect((await admin.delete("/v1/tenants/again")).status).toBe(404);
    const fresh = await baton.createTenant({ id: "again" });
    expect(await statusWith(old.key)).toBe(401);
    expect((await fresh.get("/v1/endpoints")).body.data).toEqual([]);
  });

  test("may call a tenant 'shared' without giving it the shared configuration", async () => {
    const tenant = await baton.createTenant({ id: "shared" });
    await tenant.put("/v1/endpoints/e", { base_url: "https://example.com", model: "m" });
    expect((await admin.get("/v1/shared/endpoints")).body.data).toEqual([]);
  });
});

describe("a key", () => {
  test("is shown once, and listed without its secret", async () => {
    const tenant = await baton.createTenant();
    const { status, body } = await tenant.post("/v1/keys", { role: "run", description: "web" });
    const { key, ...summary } = body;
    expect([status, await statusWith(key)]).toEqual([201, 200]);
    expect((await tenant.get("/v1/keys")).body.data).toContainEqual(summary);
    expect(Object.keys(summary)).toEqual(["id", "role", "description", "created_at", "expires_at"]);
  });

  test("takes its tokens along when it is rotated or revoked", async () => {
    const tenant = await baton.createTenant();
    const tokenOf = async (key) =>
      (await baton.client(key).post("/v1/sessions/s/tokens")).body.token;
    const first = (await tenant.post("/v1/keys", { role: "run" })).body;
    const firstToken = await tokenOf(first.key);
    // A token that is in force gets as far as being refused this route.
    expect(await statusWith(firstToken)).toBe(403);

    const second = (await tenant.post(`/v1/keys/${first.id}/rotate`)).body;
    const secondToken = await tokenOf(second.key);
    const statuses = () =>
      Promise.all([first.key, firstToken, second.key, secondToken].map((key) => statusWith(key)));
    expect(second).toMatchObject({ id: first.id, role: "run" });
    expect(await statuses()).toEqual([401, 401, 200, 403]);
    await tenant.delete(`/v1/keys/${first.id}`);
    expect(await statuses()).toEqual([401, 401, 401, 401]);
  });
});

describe("a session token", () => {
  test("expires", async () => {
    const tenant = await baton.createTenant();
    const { body } = await tenant.post("/v1/sessions/s/tokens", { expires_in_seconds: 1 });
    await vi.waitFor(async () => expect(await statusWith(body.token)).toBe(401), {
      timeout: 10_000,
      interval: 100,
    });
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(body.expires_at));
  });

  test("lasts a day at most, and is held only to an agent that exists", async () => {
    const tenant = await baton.createTenant();
    const status = async (body) => (await tenant.post("/v1/sessions/s/tokens", body)).status;
    expect(await status({ expires_in_seconds: 86_400 })).toBe(201);
    expect(await status({ expires_in_seconds: 86_401 })).toBe(400);
    expect(await status({ agent: "nobody" })).toBe(404);
  });
});

test("under another BATON_SECRET_KEY, keys are refused with the reason", async () => {
  const tenant = await baton.createTenant();
  await baton.restart({ bindings: { BATON_SECRET_KEY: "another" } });
  expect((await tenant.get("/v1/agents")).body.error.message).toContain("BATON_SECRET_KEY");
  await baton.restart();
  expect((await tenant.get("/v1/agents")).status).toBe(200);
});

test("a key names its tenant; one that expires makes no key, and then is gone", async () => {
  const tenant = await baton.createTenant();
  const make = async (expires_in_seconds) =>
    (await tenant.post("/v1/keys", { expires_in_seconds })).body;
  const { key, ...summary } = await make(3600);
  const visitor = baton.client(key);
  expect((await visitor.get("/v1/me")).body).toEqual({ tenant: tenant.id, key: summary });
  expect(Date.parse(summary.expires_at) - Date.parse(summary.created_at)).toBe(3_600_000);
  const lasting = (await tenant.get("/v1/me")).body.key;
  expect((await visitor.post("/v1/keys", {})).status).toBe(403);
  expect((await visitor.post(`/v1/keys/${lasting.id}/rotate`)).status).toBe(403);

  const brief = await make(1);
  await statusWith(brief.key);
  await vi.waitUntil(() => Date.now() > Date.parse(brief.expires_at), { timeout: 30_000 });
  expect(await statusWith(brief.key)).toBe(401);
  expect((await tenant.get("/v1/keys")).body.data).toEqual([lasting, summary]);
});
