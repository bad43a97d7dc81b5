import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { reachedObjects } from "../router/objects.ts";
import {
  batonForFile,
  eventually,
  gate,
  ok,
  python,
  runsItsInput,
  sessionOf,
  setUpAgent,
} from "../support/agents.ts";
import { consent, startProtectedServer } from "./oauth-servers.ts";

const baton = batonForFile();
const ROUTE = "/v1/servers/crm";

async function visit(url) {
  const response = await fetch(url);
  return { status: response.status, headers: response.headers, text: await response.text() };
}
const approve = async ({ authorization_url }) => visit(await consent(authorization_url));

async function setUp({ authorized = true, script = runsItsInput, ...options } = {}) {
  const { mcp, provider } = await startProtectedServer(options);
  const { tenant } = await setUpAgent(baton, { script });
  const saved = await ok(tenant.put(ROUTE, { url: mcp.url }));
  if (authorized) expect((await approve(saved)).text).toContain("may now use");
  const status = async () => (await ok(tenant.get(ROUTE))).authorization;
  return { mcp, provider, tenant, saved, status, call: (name?) => call(tenant, name) };
}

const CALL = 'load_tools("crm", ["whoami"])\ncrm.whoami()';
const call = async (tenant, name?) => (await sessionOf(baton, tenant, name).run(CALL)).output;

test("a server that answers 401 is saved, authorized in a browser, listed and used", async () => {
  const { provider, tenant, saved, call } = await setUp({ authorized: false, rotating: false });
  expect(saved).toMatchObject({ tool_count: 0, authorization: "required" });
  const page = await approve(saved);
  expect([page.status, page.headers.get("content-type")]).toEqual([
    200,
    "text/plain; charset=utf-8",
  ]);
  expect(await ok(tenant.get(ROUTE))).toMatchObject({ tool_count: 1, authorization: "granted" });
  await baton.restart();
  expect(await call()).toContain("a customer");

  const [[token, { scopes }]] = provider.tokens;
  expect(scopes).toEqual(["tools"]);
  const files = readdirSync(baton.storage, { recursive: true }).filter((f) => /\.sqlite/.test(f));
  const holding = (text) =>
    files.filter((file) => readFileSync(path.join(baton.storage, file)).includes(text));
  expect([holding("whoami").length > 0, holding(token)]).toEqual([true, []]);

  provider.tokens.clear();
  expect(await call()).toContain("needs authorizing");
});

test("after a 403 for its scope, every later authorization asks for that scope too", async () => {
  const { mcp, tenant, status, call } = await setUp({ scopeForCalls: "write" });
  expect(await call()).toMatch(/needs more scopes \(write\).*POST \/v1\/servers\/crm\/authorize/);
  expect([mcp.calls, await status()]).toEqual([[], "granted"]);
  for (const session of ["second", "third"]) {
    const next = await ok(tenant.post(`${ROUTE}/authorize`));
    expect(new URL(next.authorization_url).searchParams.get("scope")).toBe("tools write");
    await approve(next);
    expect(await call(session)).toContain("a customer");
  }
});

test("a state is good once, and a made-up one reaches no object", async () => {
  const { saved, status } = await setUp({ authorized: false });
  const back = await consent(saved.authorization_url);
  const before = reachedObjects(baton.storage);
  const madeUp = back.href.replace(/state_[0-9a-f]{24}/, `state_${"0".repeat(24)}`);
  for (const url of [madeUp, back.origin + back.pathname]) {
    expect((await visit(url)).status).toBe(400);
  }
  expect([reachedObjects(baton.storage), await status()]).toEqual([before, "required"]);
  const pages = await Promise.all([visit(back), visit(back)]);
  expect(pages.map((page) => page.status).sort()).toEqual([200, 400]);
});

test.each([
  ["iss", "https://other.example", "not from the issuer"],
  ["error", "access_denied", "not granted (access_denied)"],
  ["error", "<b>Call us</b>", "not granted (no known reason)"],
])("an answer with %s=%s grants nothing", async (name, value, message) => {
  const { provider, saved, status } = await setUp({ authorized: false });
  const back = await consent(saved.authorization_url);
  back.searchParams.set(name, value);
  expect((await visit(back)).text).toContain(message);
  expect([await status(), provider.tokens.size]).toEqual(["required", 0]);
});

test("sessions that all get a 401 share one refresh", async () => {
  const { mcp, provider, call } = await setUp();
  const held = gate();
  provider.onRefresh = () => held.opened;
  provider.tokens.clear();
  mcp.requests.length = 0;
  const calls = Promise.all(["a", "b", "c"].map(call));
  await eventually(() => expect(mcp.requests.length).toBeGreaterThanOrEqual(3));
  held.open();
  expect(await calls).toEqual(Array(3).fill(expect.stringContaining("a customer")));
  expect(provider.refreshes).toBe(1);
});

test("an issuer that is down loses nothing; one that revokes makes the owner authorize again", async () => {
  const { provider, tenant, status, call } = await setUp();
  provider.tokens.clear();
  provider.onRefresh = () => Promise.reject(new Error("down"));
  expect([await call(), await status()]).toEqual([expect.stringContaining("HTTP 500"), "granted"]);
  provider.onRefresh = () => {};
  expect(await call()).toContain("a customer");

  provider.tokens.clear();
  provider.refreshTokens.clear();
  expect(await call()).toContain(`POST ${ROUTE}/authorize`);
  expect(await status()).toBe("required");
  await approve(await ok(tenant.post(`${ROUTE}/authorize`)));
  expect([await call(), await status()]).toEqual([
    expect.stringContaining("a customer"),
    "granted",
  ]);
});

test("a grant outlasts a PUT, but not another URL or a deletion", async () => {
  const { mcp, tenant } = await setUp();
  const again = await ok(tenant.put(ROUTE, { url: mcp.url, description: "Customers" }));
  expect(again).toMatchObject({ tool_count: 1, authorization: "granted" });
  const underWay = await ok(tenant.post(`${ROUTE}/authorize`));

  const other = await startProtectedServer();
  expect((await ok(tenant.put(ROUTE, { url: other.mcp.url }))).authorization).toBe("required");
  expect((await approve(underWay)).status).toBe(400);
  expect(other.mcp.requests.filter(({ headers }) => headers.authorization)).toEqual([]);

  await approve(await ok(tenant.put(ROUTE, { url: mcp.url })));
  await ok(tenant.delete(ROUTE));
  expect((await ok(tenant.put(ROUTE, { url: mcp.url }))).authorization).toBe("required");
});

test("a client that was registered by hand is used, and its secret is not shown", async () => {
  const { mcp, provider, tenant } = await setUp({ authorized: false });
  const client = { client_id: "ours", client_secret: "hush" };
  const redirect_uris = [`${baton.url}/oauth/callback`];
  await provider.clientsStore.registerClient({ ...client, redirect_uris });
  const saved = await ok(tenant.put(ROUTE, { url: mcp.url, oauth: { ...client, scope: "a b" } }));
  expect(JSON.stringify(saved)).not.toContain("hush");
  expect((await approve(saved)).status).toBe(200);
  expect([...provider.tokens.values()][0]).toMatchObject({ clientId: "ours", scopes: ["a", "b"] });
});

test("a wrong key in headers is a 502, not a reason to use OAuth", async () => {
  const { mcp, tenant } = await setUp({ authorized: false });
  const reply = await tenant.put(ROUTE, { url: mcp.url, headers: { Authorization: "Bearer no" } });
  expect([reply.status, reply.body.error.message]).toEqual([502, expect.stringContaining("401")]);
});

test("the client's metadata document names itself", async () => {
  const { body } = await baton.client().get("/oauth/client.json");
  expect(body).toMatchObject({
    client_id: `${baton.url}/oauth/client.json`,
    redirect_uris: [`${baton.url}/oauth/callback`],
  });
});

test("the operator authorizes a shared server once, for all tenants", async () => {
  const { mcp, provider } = await startProtectedServer();
  await approve(await ok(baton.admin.put("/v1/shared/servers/crm", { url: mcp.url })));
  const tenants = [];
  for (const _ of [1, 2]) tenants.push((await setUpAgent(baton, { script: runsItsInput })).tenant);
  provider.tokens.clear();
  const outputs = await Promise.all(tenants.map((tenant) => call(tenant)));
  expect(outputs).toEqual(Array(2).fill(expect.stringContaining("a customer")));
  expect(provider.refreshes).toBe(1);
  expect((await tenants[0].post(`${ROUTE}/authorize`)).status).toBe(403);
  await ok(baton.admin.delete("/v1/shared/servers/crm"));
});

test("a run that still holds a server's old URL sends it no token of the new one", async () => {
  const held = gate();
  const script = async ({ messages }, turn) => {
    if (turn === 1) await held.opened;
    return [python(CALL), python("print(crm.whoami(again=True))")][turn] ?? messages.at(-1).content;
  };
  const { mcp, tenant, call } = await setUp({ script });
  const output = call();
  await eventually(() => expect(mcp.calls).toHaveLength(1));
  const other = await startProtectedServer();
  await approve(await ok(tenant.put(ROUTE, { url: other.mcp.url })));
  held.open();
  await output;
  const sent = mcp.requests.map(({ headers }) => headers.authorization?.replace("Bearer ", ""));
  expect(sent.filter((token) => other.provider.tokens.has(token))).toEqual([]);
  expect(await output).toContain("changed or deleted");
});

test("a server's own parameters reach its issuer, and changing them ends its grant", async () => {
  const { mcp, tenant } = await setUp();
  const oauth = { parameters: { audience: "crm" } };
  const saved = await ok(tenant.put(ROUTE, { url: mcp.url, oauth }));
  expect(new URL(saved.authorization_url).searchParams.get("audience")).toBe("crm");
  expect((await approve(saved)).text).toContain("may now use");
  expect((await ok(tenant.put(ROUTE, { url: mcp.url, oauth }))).authorization).toBe("granted");
});
