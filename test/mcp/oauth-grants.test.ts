import { expect, onTestFinished, test, vi } from "vitest";
import { AUTHORIZATION_MS, OPEN_PER_SERVER } from "../../src/tenants/servers/authorizations.ts";
import { EARLY_MS, SCOPE_CHARACTERS } from "../../src/tenants/servers/grants.ts";
import { eventually, gate } from "../support/agents.ts";
import { tenantParts } from "../tenants/parts.ts";
import { consent, startProtectedServer } from "./oauth-servers.ts";

const way = () => ({ origin: "http://127.0.0.1", state: crypto.randomUUID() });

/** A tenant's modules, with a clock that a test can move. */
async function setUp() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { mcp, provider } = await startProtectedServer();
  const { servers, grants, authorizations } = tenantParts();
  const put = (url) => servers.put("crm", { url, timeout_seconds: 5 }, way());
  const begin = () => servers.authorize("crm", way());
  async function finish(url) {
    const { state, ...response } = Object.fromEntries((await consent(url)).searchParams);
    return authorizations.finish(state, response);
  }
  await finish(await put(mcp.url));
  const { oauth } = servers.access("crm");
  const token = (rejected?) => grants.token("crm", oauth, rejected);
  return { provider, put, begin, finish, token };
}

const pass = (ms) => vi.setSystemTime(Date.now() + ms);

test("a token is refreshed a minute early, and serves to its end if that fails", async () => {
  const { provider, token } = await setUp();
  const first = await token();
  pass(3600_000 - EARLY_MS - 1);
  expect([await token(), provider.refreshes]).toEqual([first, 0]);
  pass(1);
  provider.onRefresh = () => Promise.reject(new Error("down"));
  expect([await token(), provider.refreshes]).toEqual([first, 1]);
  pass(EARLY_MS);
  await expect(token()).rejects.toThrow("HTTP 500");
  provider.onRefresh = () => {};
  expect(await token()).not.toBe(first);
});

test("a late complaint about an old token gets the new one, with no refresh", async () => {
  const { provider, token } = await setUp();
  const old = await token();
  const fresh = await token(old);
  expect([await token(old), provider.refreshes]).toEqual([fresh, 1]);
});

test("a connection that breaks in a refresh deletes nothing", async () => {
  const { token } = await setUp();
  const old = await token();
  vi.spyOn(globalThis, "fetch").mockRejectedValueOnce(new TypeError("fetch failed"));
  onTestFinished(() => vi.restoreAllMocks());
  await expect(token(old)).rejects.toThrow("was not reached");
  expect(await token(old)).not.toBe(old);
});

test.each(["fails", "succeeds"])("a refresh that %s late spares a newer grant", async (how) => {
  const { provider, begin, finish, token } = await setUp();
  const held = gate();
  provider.onRefresh = () => held.opened;
  if (how === "fails") provider.refreshTokens.clear();
  const refreshing = token(await token());
  await eventually(() => expect(provider.refreshes).toBe(1));
  await finish(await begin());
  const newer = await token();
  held.open();
  expect([await refreshing, await token()]).toEqual([newer, newer]);
});

test("whoever holds the old URL gets no token of the new one", async () => {
  const { put, finish, token } = await setUp();
  await finish(await put((await startProtectedServer()).mcp.url));
  await expect(token()).rejects.toThrow("changed or deleted");
});

test("an authorization lasts fifteen minutes, and a server has ten open at most", async () => {
  const { begin, finish } = await setUp();
  const urls = [];
  while (urls.length <= OPEN_PER_SERVER) urls.push(await begin());
  await expect(finish(urls[0])).rejects.toThrow("Ask for a new URL");
  pass(AUTHORIZATION_MS - 1);
  expect(await finish(urls[1])).toBe("crm");
  pass(1);
  await expect(finish(urls[2])).rejects.toThrow("Ask for a new URL");
});

test("the scopes that refusals ask for add up, as far as their limit", async () => {
  const { begin, token } = await setUp();
  const long = "s".repeat(SCOPE_CHARACTERS - "read ".length);
  for (const scope of ["read", long, "x"]) {
    await expect(token({ scope })).rejects.toThrow("needs more scopes");
  }
  expect(new URL(await begin()).searchParams.get("scope")).toBe(`tools ${long} read`);
});
