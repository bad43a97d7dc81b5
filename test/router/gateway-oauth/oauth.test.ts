import { rmSync } from "node:fs";
import path from "node:path";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { digest } from "../../../src/tenants/security/credentials.ts";
import { countSignIn } from "../../../src/tenants/security/sign-in-rate.ts";
import { launchChromium } from "../../console/chromium.ts";
import { batonForFile, ok, setUpAgent } from "../../support/agents.ts";
import { wrapBundle } from "../../support/bundle.ts";
import {
  authorizeUrl,
  consent,
  memoryProvider,
  openPage,
  postToken,
  register,
  signIn,
} from "./sign-in.ts";

const bundle = wrapBundle(path.join(import.meta.dirname, "worker"));
const baton = batonForFile({ bundle });
afterAll(() => rmSync(bundle, { recursive: true }));

const DOCUMENT = "https://chat.example/client.json";
const withBindings = (bindings) => ({ "x-test-bindings": JSON.stringify(bindings) });
const ping = (token?, headers?) =>
  baton.client(token).post(
    "/mcp",
    { jsonrpc: "2.0", id: 1, method: "ping" },
    {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...headers,
    },
  );
const pageFor = async (metadata?, parameters?) => {
  const { client_id } = await ok(register(baton, metadata));
  return openPage(authorizeUrl(baton, { client_id, ...parameters }));
};

test.each([
  ["SDK 1 registers", Client, StreamableHTTPClientTransport, undefined],
  ["SDK 2 registers", v2.Client, v2.StreamableHTTPClientTransport, undefined],
  ["SDK 2 names its document", v2.Client, v2.StreamableHTTPClientTransport, DOCUMENT],
])("%s, signs in, calls and refreshes, until the key is revoked", async (...row) => {
  const [, SdkClient, Transport, clientMetadataUrl] = row;
  const { tenant } = await setUpAgent(baton, { script: ["Hello."] });
  const { id, key } = await ok(tenant.post("/v1/keys", { role: "run" }));
  const authProvider = memoryProvider({ clientMetadataUrl });
  const { kept } = authProvider;
  const newTransport = () => new Transport(new URL(`${baton.url}/mcp`), { authProvider });
  const options = clientMetadataUrl && { versionNegotiation: { mode: "auto" } };
  const newClient = () => new SdkClient({ name: "test", version: "1" }, options);

  const first = newTransport();
  await expect(newClient().connect(first)).rejects.toThrow();
  const page = await openPage(kept.page);
  expect(page.text).toContain(clientMetadataUrl ? "published by" : "nobody has checked");
  const { status, sentBack } = await page.submit({ key: ` ${key}\r\n` });
  expect([status, sentBack.get("state"), sentBack.get("iss")]).toEqual([303, "a state", baton.url]);
  await first.finishAuth(SdkClient === Client ? sentBack.get("code") : sentBack);

  const client = newClient();
  await client.connect(newTransport());
  onTestFinished(() => client.close());
  const ask = () =>
    client.callTool({ name: "ask_agent", arguments: { agent: "agent", input: "Hi" } });
  expect((await ask()).content[0].text).toBe("Hello.");

  const before = kept.tokens;
  kept.tokens = { ...before, access_token: "expired" };
  expect((await client.listTools()).tools).toHaveLength(6);
  expect(kept.tokens.refresh_token).not.toBe(before.refresh_token);
  expect(kept.tokens.expires_in).toBe(3600);
  expect(JSON.stringify(kept) + sentBack).not.toContain(key.slice(6));

  kept.page = undefined;
  await tenant.delete(`/v1/keys/${id}`);
  await expect(ask()).rejects.toThrow();
  expect(kept.page.pathname).toBe("/oauth/authorize");
});

test("a refusal points to metadata that has what hosted clients look for", async () => {
  const address = `${baton.url}/.well-known/oauth-protected-resource/mcp`;
  const challenge = `Bearer resource_metadata="${address}", scope="mcp"`;
  expect((await ping()).headers.get("www-authenticate")).toBe(challenge);
  expect((await ping("wrong")).headers.get("www-authenticate")).toBe(
    `${challenge}, error="invalid_token"`,
  );
  expect((await baton.client().get("/v1/me")).headers.get("www-authenticate")).toBe("Bearer");
  for (const url of [address, address.slice(0, -"/mcp".length)]) {
    expect(await (await fetch(url)).json()).toMatchObject({
      resource: `${baton.url}/mcp`,
      authorization_servers: [baton.url],
    });
  }
  expect(await ok(baton.client().get("/.well-known/oauth-authorization-server"))).toMatchObject({
    issuer: baton.url,
    registration_endpoint: `${baton.url}/oauth/register`,
    code_challenge_methods_supported: ["S256"],
    client_id_metadata_document_supported: true,
    token_endpoint_auth_methods_supported: expect.arrayContaining(["none", "private_key_jwt"]),
    scopes_supported: ["mcp", "offline_access"],
  });
});

test("without the KV namespace, or over plain HTTP, there is no OAuth and keys work", async () => {
  const { key } = await baton.createTenant();
  const { access_token } = await signIn(baton, key);
  const without = withBindings({ BATON_OAUTH: null });
  for (const headers of [without, { "x-test-url": "http://baton.example/mcp" }]) {
    expect((await ping(key, headers)).status).toBe(200);
    const refused = await ping(access_token, headers);
    expect([refused.status, refused.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
  }
  for (const route of ["/.well-known/oauth-authorization-server", "/oauth/authorize"]) {
    expect((await baton.client().get(route, undefined, without)).body.error.code).toBe("not_found");
  }
});

test("a token is good only at the gateway of the address and secret that issued it", async () => {
  const { key } = await baton.createTenant();
  const { access_token, refresh_token } = await signIn(baton, key);
  expect((await ping(access_token)).status).toBe(200);
  const refused = [
    await baton.client(access_token).get("/v1/me"),
    await baton.client(access_token).post("/v1/keys", { role: "run" }),
    await baton.client().get(`/mcp?token=${access_token}`),
    await ping(refresh_token),
    await ping(`${access_token}x`),
    await ping(access_token, { "x-test-url": "https://other.example/mcp" }),
    await ping(access_token, withBindings({ BATON_SECRET_KEY: "another" })),
  ];
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 401));
});

test.each([
  ["its key is rotated", (tenant, id) => tenant.post(`/v1/keys/${id}/rotate`)],
  ["its key is revoked", (tenant, id) => tenant.delete(`/v1/keys/${id}`)],
  ["its tenant is deleted", (tenant) => baton.admin.delete(`/v1/tenants/${tenant.id}`)],
])("a grant, or a code not yet used, ends when %s", async (_, end) => {
  const tenant = await baton.createTenant();
  const { id, key } = await ok(tenant.post("/v1/keys", { role: "run" }));
  const [grant, pending] = [await signIn(baton, key), await consent(baton, key)];
  expect((await ping(grant.access_token)).status).toBe(200);
  await end(tenant, id);
  expect((await ping(grant.access_token)).status).toBe(401);
  expect((await grant.refresh()).body.error).toBe("invalid_grant");
  expect((await pending.exchange()).body.error).toBe("invalid_grant");
  expect((await (await pageFor()).submit({ key })).text).toContain("revoked or rotated");
});

test("a client can revoke its own grant, and KV holds no key, hash of one or token", async () => {
  const { key } = await baton.createTenant();
  const [one, other] = [await signIn(baton, key), await signIn(baton, key)];
  const store = await baton.worker().getKVNamespace("BATON_OAUTH");
  const subject = one.access_token.split(":")[0];
  const lists = ["grant", "token"].map((kind) => store.list({ prefix: `${kind}:${subject}` }));
  const records = (await Promise.all(lists)).flatMap(({ keys }) => keys);
  expect(records.map(({ expiration }) => expiration > 0)).toEqual([true, true]);
  const values = await Promise.all(records.map(({ name }) => store.get(name)));
  for (const secret of [key, digest(key), one.access_token, one.refresh_token]) {
    expect(JSON.stringify([records, values])).not.toContain(secret);
  }
  await postToken(baton, { client_id: one.client_id, token: one.refresh_token });
  expect((await ping(one.access_token)).status).toBe(401);
  expect((await ping(other.access_token)).status).toBe(200);
});

test("a code needs its verifier, client and audience, and works once", async () => {
  const { exchange } = await consent(baton, (await baton.createTenant()).key);
  const { client_id } = await ok(register(baton));
  for (const [change, error] of [
    [{ code_verifier: "w".repeat(43) }, "invalid_grant"],
    [{ client_id }, "invalid_grant"],
    [{ client_id: "x".repeat(600) }, "invalid_client"],
    [{ resource: "https://other.example/mcp" }, "invalid_target"],
  ]) {
    expect((await exchange(change)).body.error).toBe(error);
  }
  expect((await exchange()).status).toBe(200);
  expect((await exchange()).body.error).toBe("invalid_grant");
});

test("a made-up code or token is refused before any document is fetched", async () => {
  const fetched = async () => (await baton.client().get("/test/fetched")).body;
  const before = await fetched();
  const code = `batong_${"0".repeat(24)}_${"0".repeat(32)}:a:b`;
  const client_id = "https://chat.example/other.json";
  const made = await postToken(baton, { grant_type: "authorization_code", client_id, code });
  expect(made.body.error).toBe("invalid_grant");
  expect((await postToken(baton, { client_id, token: code })).status).toBe(200);
  expect((await postToken(baton, { client_id })).body.error).toBe("invalid_request");
  expect(await fetched()).toBe(before);
});

test("the page shows the client's name and host as text, and cannot be framed", async () => {
  const { text, headers } = await pageFor({ client_name: `<b>"A"\u202e&${"x".repeat(500)}` });
  expect(text).toMatch(/<bdi>&lt;b&gt;&quot;A&quot;&amp;x{1,80}[^x]/);
  expect(text).toContain("<strong>chat.example</strong>.");
  expect(headers.get("content-security-policy")).toMatch(
    /^default-src 'none';.*frame-ancestors 'none'/,
  );
  expect(headers.get("x-frame-options")).toBe("DENY");
  const redirect_uri = "http://localhost:3118/callback";
  const local = await pageFor({ redirect_uris: [redirect_uri] }, { redirect_uri });
  expect(local.text).toContain("a program on this computer");
});

test("the form counts once, from Baton's page in the browser that opened it", async () => {
  const { key } = await baton.createTenant();
  const page = await pageFor();
  for (const [fields, headers, status] of [
    [{}, { origin: "https://chat.example" }, 403],
    [{}, { origin: "null" }, 403],
    [{}, { cookie: "" }, 400],
    [{ handle: "another" }, {}, 400],
  ]) {
    expect(await page.submit({ key, ...fields }, headers)).toMatchObject({
      status,
      sentBack: null,
    });
  }
  expect((await page.submit({ key })).sentBack.has("code")).toBe(true);
  expect(await page.submit({ key })).toMatchObject({ status: 400, sentBack: null });
  const denied = await (await pageFor()).submit({ key, decision: "deny" });
  expect([...denied.sentBack.keys()]).not.toContain("code");
  expect(denied.sentBack.get("error")).toBe("access_denied");
});

test("anything but a tenant's key is asked for again, and is not shown", async () => {
  const tenant = await baton.createTenant();
  const { token } = await ok(tenant.post("/v1/sessions/one/tokens", {}));
  let page = await pageFor();
  for (const key of [baton.admin.key, token, tenant.key.slice(0, -1)]) {
    page = await page.submit({ key });
    expect(page).toMatchObject({ status: 400, text: expect.stringContaining("Paste the whole") });
    expect(page.text).not.toContain(key);
  }
  expect((await page.submit({ key: tenant.key })).status).toBe(303);
});

test.each([
  [{}, { client_id: "x".repeat(600) }, "client_id"],
  [{}, { client_id: "https://chat.example/missing.json" }, "metadata document"],
  [{}, { redirect_uri: "https://other.example/callback" }, "redirect URI"],
  [{}, { resource: "https://other.example/mcp" }, "resource"],
  [{}, { code_challenge_method: "plain" }, "plain"],
  [
    { token_endpoint_auth_method: "client_secret_post" },
    { code_challenge: "", code_challenge_method: "" },
    "PKCE",
  ],
])("a bad request gets its cause, and no form or redirect: %#", async (metadata, query, cause) => {
  const page = await pageFor(metadata, query);
  expect(page).toMatchObject({ status: 400, sentBack: null, text: expect.stringContaining(cause) });
  expect(page.text).not.toContain("<form");
});

test("registration is limited in size, in where it may redirect, and in rate", async () => {
  expect((await register(baton, { client_name: "x".repeat(17_000) })).status).toBe(413);
  for (const uri of ["http://chat.example/callback", "javascript:alert(1)"]) {
    expect((await register(baton, { redirect_uris: [uri] })).status).toBe(400);
  }
  const address = { "cf-connecting-ip": "192.0.2.1" };
  const send = () => register(baton, { redirect_uris: [] }, address);
  let [reply, sent] = [await send(), 1];
  // The minute may end once meanwhile.
  for (; reply.status !== 429 && sent <= 120; sent++) reply = await send();
  expect(sent).toBeGreaterThan(60);
  expect(reply.body.error).toBe("temporarily_unavailable");
  expect(Number(reply.headers.get("retry-after"))).toBeGreaterThan(0);
  expect((await register(baton)).status).toBe(201);
});

test("all addresses together have 300 sign-ins a minute", () => {
  let counted: unknown;
  for (let each = 0; each < 300; each++) counted = countSignIn(counted, `${each}`, each);
  expect(countSignIn(counted, "new", 1000)).toBe(59_000);
  expect(countSignIn(counted, "new", 60_000)).toEqual({ until: 120_000, addresses: ["new"] });
});

test("in Chromium, Enter allows and the client gets no key", { tags: ["slow"] }, async () => {
  const { key } = await baton.createTenant();
  const redirect_uri = `${baton.url}/health`;
  const { client_id } = await ok(
    register(baton, { client_name: "Chat", redirect_uris: [redirect_uri] }),
  );
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(authorizeUrl(baton, { client_id, redirect_uri }));
  expect(await page.evaluate("getComputedStyle(document.body).maxWidth")).toBe("480px");
  await page.getByLabel("Your Baton key").fill(key);
  const arrival = page.waitForRequest((request) => request.url().startsWith(redirect_uri));
  await page.keyboard.press("Enter");
  const request = await arrival;
  expect([request.method(), request.postData()]).toEqual(["GET", null]);
  expect(new URL(request.url()).searchParams.has("code")).toBe(true);
});
