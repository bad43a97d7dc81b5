import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { consent, startProtectedServer } from "../../mcp/oauth-servers.ts";
import { batonForFile, ok, runsItsInput, sessionOf, setUpAgent } from "../../support/agents.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { startMcpServer } from "../../support/mcp-server.ts";

const baton = batonForFile();
const CALL = "print(crm.whoami())";
const keyOf = (user) => `key-of-${user}-0123456789`;

/** The server takes any key that is not in `revoked`, and says whose it was. */
async function setUp() {
  const revoked = new Set();
  const crm = {
    tools: [{ name: "whoami", handler: (_, { headers }) => headers["x-key"].split("-")[2] }],
    intercept: ({ headers }, response) =>
      revoked.has(headers["x-key"]) && !!response.writeHead(401).end(),
    config: { per_user: true, headers: { "x-key": keyOf("tenant"), "x-admin": "the-tenants" } },
  };
  const parts = await setUpAgent(baton, {
    script: (request) => runsItsInput(request).replace(/^Output: /, ""),
    servers: { crm },
  });
  const { tenant } = parts;
  const save = (user, key = keyOf(user), server = "crm") =>
    ok(tenant.put(`/v1/users/${user}/credentials/${server}`, { headers: { "x-key": key } }));
  return { ...parts, crm, revoked, save, of: (name) => sessionOf(baton, tenant, name) };
}

test("each user's calls bear their own headers, in an MCP session of their own", async () => {
  const { tenant, mcp, save, of } = await setUp();
  await Promise.all([save("ada"), save("bob")]);
  const runs = await Promise.all(["ada", "bob"].map((user) => of(user).run(CALL, { user })));
  expect(runs.map(({ output }) => output)).toEqual(["ada", "bob"]);
  const [first, second] = mcp.crm.calls.map(({ headers }) => headers);
  expect(first["mcp-session-id"]).not.toBe(second["mcp-session-id"]);
  expect(first["x-admin"]).toBeUndefined();

  expect((await of("nobody").run(CALL)).output).toMatch(/this run has none/);
  await ok(tenant.delete("/v1/users/ada/credentials/crm"));
  expect((await of("ada").run(CALL)).status).toBe("waiting");
  expect(mcp.crm.calls).toHaveLength(2);

  const told = await of("bob").run(`print("${keyOf("bob")}")`);
  const shown = [
    await ok(tenant.get(`/v1/sessions/bob/runs/${told.id}/trajectory`)),
    await ok(tenant.get("/v1/users/bob/credentials")),
  ];
  expect(JSON.stringify(shown)).not.toContain(keyOf("bob"));
  expect(shown[1].data).toMatchObject([
    { server: "crm", status: "ready", header_names: ["x-key"] },
  ]);
  await ok(tenant.delete("/v1/users/bob"));
  expect((await ok(tenant.get("/v1/users/bob/credentials"))).data).toEqual([]);
});

test("calls share one wait, which only that user's credential ends, and a refusal asks again", async () => {
  const { tenant, mcp, revoked, save, of } = await setUp();
  const session = of("s");
  const run = await session.run("print(await asyncio.gather(crm.whoami(), crm.whoami()))", {
    user: "ada",
  });
  expect(run.waiting_for).toMatchObject([{ kind: "authorization", server: "crm" }]);
  await save("bob");
  expect((await session.get(run)).waiting_for).toEqual(run.waiting_for);
  await save("ada");
  expect((await session.reaches(run, "completed")).output).toBe("['ada', 'ada']");

  revoked.add(keyOf("ada"));
  const again = await session.run(CALL);
  expect(again.waiting_for).toMatchObject([{ kind: "authorization" }]);
  expect((await ok(tenant.get("/v1/users/ada/credentials/crm"))).status).toBe("refused");
  await save("ada", keyOf("ada2"));
  expect((await session.reaches(again, "completed")).output).toBe("ada2");
  expect(mcp.crm.calls).toHaveLength(3);
});

test("a user who declines, with their own token, is not asked again in that run", async () => {
  const { tenant } = await setUp();
  const { token } = await ok(tenant.post("/v1/users/ada/tokens"));
  const session = sessionOf(baton, baton.client(token));
  const run = await session.run(`try:\n    crm.whoami()\nexcept ToolError:\n    ${CALL}`);
  const ended = await ok(session.resume(run, { id: run.waiting_for[0].id, approve: false }));
  expect(ended).toMatchObject({
    status: "completed",
    output: expect.stringMatching(/has not connected/),
  });
  expect(await session.events("wait.started")).toHaveLength(1);
});

test("a worker's wait reaches its conductor, and ends by itself after a crash", async () => {
  const { tenant, save, of } = await setUp();
  const crew = { kind: "conductor", model: "model", workers: [{ agent: "agent" }] };
  await ok(tenant.put("/v1/agents/crew", { ...crew, workflow: "single" }));
  const run = await of("s").run(CALL, { agent: "crew", user: "ada" });
  expect(run.waiting_for).toMatchObject([{ kind: "authorization", worker: "agent" }]);
  await baton.restart();
  await save("ada");
  expect((await of("s").reaches(run, "completed")).output).toBe("ada");
});

test("credentials do not follow a server to another host, nor outlast it", async () => {
  const { tenant, crm, save, of } = await setUp();
  await save("ada");
  await of("s").run(CALL, { user: "ada" });
  const moved = await startMcpServer(crm);
  onTestFinished(moved.close);
  await ok(tenant.put("/v1/servers/crm", { url: moved.url, per_user: true }));
  expect((await of("s").run(CALL)).status).toBe("waiting");
  expect(JSON.stringify(moved.requests)).not.toContain(keyOf("ada"));
  expect((await tenant.get("/v1/users/ada/credentials/crm")).status).toBe(404);

  const keyed = await tenant.put("/v1/servers/b", {
    url: `${moved.url}?api_key=1`,
    per_user: true,
  });
  expect(keyed.body.error.message).toMatch(/Move it to headers/);
  await ok(tenant.put("/v1/servers/b", { url: moved.url }));
  const body = { headers: { a: "b" } };
  expect((await tenant.put("/v1/users/ada/credentials/b", body)).status).toBe(409);
});

test("an OpenAPI server is called as the user, and a 401 sends its write only once more", async () => {
  const { tenant, save, of } = await setUp();
  const seen = [];
  const api = await serveOnLoopback(async (request, response) => {
    await text(request);
    seen.push(request.headers["x-key"]);
    response.writeHead(seen.at(-1) === "old" ? 401 : 200).end("paid");
  });
  onTestFinished(api.close);
  const paths = {
    "/pay": { post: { operationId: "pay", responses: { 200: { description: "" } } } },
  };
  const server = {
    openapi: { openapi: "3.1.0", info: { title: "Bank", version: "1" }, paths },
    base_url: api.origin,
    headers: { "x-key": "the-tenants" },
    per_user: true,
    connect_url: "https://app.example.com/connect",
  };
  await ok(tenant.put("/v1/servers/bank", server));
  await save("ada", "old", "bank");
  const run = await of("s").run("print(bank.pay())", { user: "ada" });
  expect(run.waiting_for).toMatchObject([{ kind: "authorization", url: server.connect_url }]);
  await save("ada", "new", "bank");
  expect((await of("s").reaches(run, "completed")).output).toBe("paid");
  expect(seen).toEqual(["old", "new"]);
});

test("a browser is asked before its account is connected, however it came by the link", async () => {
  const { tenant, of } = await setUp();
  const { mcp } = await startProtectedServer();
  const saved = await ok(tenant.put("/v1/servers/crm", { url: mcp.url, per_user: true }));
  const open = (url, site) => fetch(url, { headers: { "sec-fetch-site": site } });
  expect(await (await open(await consent(saved.authorization_url), "none")).text()).toContain(
    "may now use",
  );
  const run = await of("s").run(CALL, { user: "<eve>" });
  const forwarded = await fetch(run.waiting_for[0].url, { redirect: "manual" });
  const callback = await consent(forwarded.headers.get("location"));
  for (const site of ["none", "cross-site", "same-site"]) {
    const page = await open(callback, site);
    expect(page.headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
    expect(await page.text()).toMatch(/&lt;eve&gt;.*If someone sent you this link/s);
  }
  expect((await ok(tenant.get("/v1/users/%3Ceve%3E/credentials"))).data).toEqual([]);
  await open(callback, "same-origin");
  expect((await of("s").reaches(run, "completed")).output).toBe("a customer");
});

test("a link gives the user a grant of their own, which is refreshed, and asked for again once revoked", async () => {
  const { tenant, of } = await setUp();
  const { mcp, provider } = await startProtectedServer();
  const saved = await ok(tenant.put("/v1/servers/crm", { url: mcp.url, per_user: true }));
  await fetch(await consent(saved.authorization_url));
  const [tenants] = provider.tokens
    .keys()
    .filter((token) =>
      mcp.requests.some(({ headers }) => headers.authorization === `Bearer ${token}`),
    );
  const session = of("s");
  async function signIn() {
    const run = await session.run(CALL, { user: "ada" });
    const [{ url }] = run.waiting_for;
    expect(await (await fetch(url)).text()).toContain('"crm" for ada');
    expect((await session.reaches(run, "completed")).output).toBe("a customer");
    expect((await fetch(url)).status).toBe(400);
  }

  await signIn();
  provider.tokens.clear();
  expect((await session.run(CALL)).output).toBe("a customer");
  expect(provider.refreshes).toBe(1);
  provider.tokens.clear();
  provider.refreshTokens.clear();
  await signIn();
  expect(mcp.calls).toHaveLength(3);
  expect(JSON.stringify(mcp.calls)).not.toContain(tenants);
});
