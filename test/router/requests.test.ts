import { afterEach, describe, expect, test, vi } from "vitest";
import { app } from "../../src/router/app.ts";
import { KEY_CACHE_MS } from "../../src/router/authentication.ts";
import { newTenantId, Signer } from "../../src/tenants/security/credentials.ts";

const ADMIN = "a".repeat(32);
const SECRET = "s".repeat(32);

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
});

/** The router alone, as deployed, in front of a stand-in for the Tenant object. */
function deployed(bindings = {}) {
  const stub = {
    findKey: vi.fn(async () => ({ id: "key_1", role: "configure", expires_at: null })),
    getConfig: vi.fn(async () => ({})),
  };
  const getByName = vi.fn(() => stub);
  const objects = { TENANT: { getByName }, SESSION: { getByName }, DIRECTORY: { getByName } };
  const env = { BATON_ADMIN_KEY: ADMIN, BATON_SECRET_KEY: SECRET, ...objects, ...bindings };
  const tenant = newTenantId();
  const key = new Signer(SECRET).newKey(tenant);
  const lines = [];
  for (const level of ["log", "error"])
    vi.spyOn(console, level).mockImplementation((line) => lines.push(JSON.parse(line)));
  const request = (route, { headers, ...init } = {}) =>
    app.request(route, { ...init, headers: { authorization: `Bearer ${key}`, ...headers } }, env);
  return { stub, getByName, tenant, lines, request };
}

describe("secrets", () => {
  test.each([
    [{ BATON_ADMIN_KEY: undefined }, /^BATON_ADMIN_KEY is not set\./],
    [{ BATON_SECRET_KEY: "", BATON_LOCAL: "true" }, /^BATON_SECRET_KEY is not set\./],
    [
      { BATON_ADMIN_KEY: "", BATON_SECRET_KEY: undefined },
      /ADMIN_KEY is not set and BATON_SECRET_KEY is not/,
    ],
    [{ BATON_SECRET_KEY: SECRET.slice(1) }, /^BATON_SECRET_KEY is shorter than 32/],
  ])("with %o nothing is served", async (bindings, message) => {
    const { request } = deployed(bindings);
    for (const route of ["/health", "/v1/agents/a"]) {
      const response = await request(route);
      expect(response.status).toBe(503);
      expect((await response.json()).error).toEqual({
        code: "not_configured",
        message: expect.stringMatching(message),
      });
    }
  });

  test("of 32 characters are enough, and locally any length is", async () => {
    expect((await deployed().request("/health")).status).toBe(200);
    expect(
      (await deployed({ BATON_ADMIN_KEY: "a", BATON_LOCAL: "true" }).request("/health")).status,
    ).toBe(200);
  });
});

describe("keys", () => {
  test("that are forged, or signed by another deployment, reach no object", async () => {
    const { request, getByName, tenant } = deployed();
    const other = new Signer("other");
    const token = other.newToken({ tenant, keyHash: "h", session: "s", expiresAt: 9e12 });
    for (const key of ["", "x", `${ADMIN}a`, other.newKey(tenant), token]) {
      const response = await request("/v1/sessions/s/events", {
        headers: { authorization: `Bearer ${key}` },
      });
      expect(response.status).toBe(401);
    }
    expect(getByName).not.toHaveBeenCalled();
  });

  test("that another isolate revoked stop working within 30 seconds", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const { request, stub } = deployed();
    await request("/v1/agents/a");
    stub.findKey.mockResolvedValue(null);
    vi.advanceTimersByTime(KEY_CACHE_MS - 1);
    expect((await request("/v1/agents/a")).status).toBe(200);
    vi.advanceTimersByTime(1);
    expect((await request("/v1/agents/a")).status).toBe(401);
    expect(KEY_CACHE_MS).toBeLessThan(30_000);
  });

  test("are looked up again after a reset, but not when the object is overloaded", async () => {
    vi.stubGlobal("scheduler", { wait: async () => {} });
    const { request, stub } = deployed();
    stub.findKey.mockRejectedValueOnce(
      Object.assign(new Error(), { retryable: true, overloaded: true }),
    );
    expect((await request("/v1/agents/a")).status).toBe(500);
    stub.findKey.mockRejectedValueOnce(Object.assign(new Error(), { retryable: true }));
    expect((await request("/v1/agents/a")).status).toBe(200);
  });
});

test("a GET outlasts a reset of the tenant's object, and a DELETE is not sent twice", async () => {
  vi.stubGlobal("scheduler", { wait: async () => {} });
  const { request, stub } = deployed();
  const reset = Object.assign(new Error(), { retryable: true });
  stub.getConfig.mockRejectedValueOnce(reset);
  stub.deleteConfig = vi.fn().mockRejectedValueOnce(reset);
  expect((await request("/v1/agents/a")).status).toBe(200);
  expect((await request("/v1/agents/a", { method: "DELETE" })).status).toBe(500);
});

describe("the log", () => {
  test("has one line for a request, with its id and nothing that the caller wrote", async () => {
    const { request, lines, tenant } = deployed();
    const response = await request("/v1/agents/private-name?token=private");
    expect(lines).toEqual([
      {
        level: "info",
        event: "request",
        request_id: response.headers.get("x-request-id"),
        method: "GET",
        route: "/v1/agents/:name",
        status: 200,
        tenant,
        ms: expect.any(Number),
      },
    ]);
  });

  test("locally has only faults, whose cause the caller is not shown", async () => {
    const { request, lines, stub } = deployed({ BATON_LOCAL: "true" });
    await request("/v1/agents/a");
    await request("/v1/unknown");
    stub.getConfig.mockRejectedValue(new Error("disk on fire"));
    const { error } = await (await request("/v1/agents/a")).json();
    expect(lines).toMatchObject([
      { level: "error", status: 500, cause: expect.stringContaining("disk on fire") },
    ]);
    expect(error.message).toContain(lines[0].request_id);
    expect(error.message).not.toContain("fire");
  });
});

test.each([
  [undefined, "https://app.example.com", null],
  ["*", "https://app.example.com", "*"],
  [
    "https://a.example.com, https://App.example.com/",
    "https://app.example.com",
    "https://app.example.com",
  ],
  ["https://app.example.com", "https://other.example.com", null],
  ["localhost:3000", "null", null],
])(
  "with the CORS setting %s, the origin %s is answered with %s",
  async (setting, origin, allowed) => {
    const { request } = deployed({ BATON_CORS_ORIGINS: setting });
    const headers = {
      origin,
      authorization: "",
      "access-control-request-headers": "authorization",
    };
    const preflight = await request("/v1/sessions/s/runs", { method: "OPTIONS", headers });
    const refused = await request("/v1/sessions/s/events", { headers });
    expect([preflight.status, refused.status]).toEqual([setting ? 204 : 401, 401]);
    for (const response of [preflight, refused])
      expect(response.headers.get("access-control-allow-origin")).toBe(allowed);
  },
);

test("a deployed Worker refuses an endpoint's private URL before it reaches the tenant", async () => {
  const body = JSON.stringify({ base_url: "http://localhost/v1", model: "m" });
  const response = await deployed().request("/v1/endpoints/a", { method: "PUT", body });
  expect([response.status, (await response.json()).error.message]).toEqual([
    400,
    expect.stringContaining("public"),
  ]);
});
