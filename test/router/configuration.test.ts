import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";

const ENDPOINT = { base_url: "https://models.example.com/v1", model: "small" };
const AGENT = { kind: "tools", model: "policy" };
const TOOLS = [
  { name: "get-forecast", description: "Tomorrow's rain and wind in a city" },
  { name: "convert", description: "Converts between currencies" },
];

const [baton, mcp] = await Promise.all([startBaton(), startMcpServer({ tools: TOOLS })]);
afterAll(() => Promise.all([baton.close(), mcp.close()]));

async function tenantWithPolicy() {
  const tenant = await baton.createTenant();
  await tenant.put("/v1/endpoints/policy", ENDPOINT);
  return tenant;
}

function refusal(status, words) {
  return { status, body: { error: { message: expect.stringContaining(words) } } };
}

describe("endpoints", () => {
  test("are saved, read, listed in pages and deleted", async () => {
    const tenant = await baton.createTenant();
    for (const name of ["c", "a", "b"]) await tenant.put(`/v1/endpoints/${name}`, ENDPOINT);
    expect((await tenant.get("/v1/endpoints/a")).body).toEqual({
      ...ENDPOINT,
      name: "a",
      context_tokens: 32_768,
      timeout_seconds: 120,
      has_api_key: false,
      shared: false,
    });
    expect((await tenant.get("/v1/endpoints?limit=2")).body).toMatchObject({
      data: [{ name: "a" }, { name: "b" }],
      next: "b",
    });
    expect((await tenant.delete("/v1/endpoints/a")).status).toBe(204);
    expect((await tenant.get("/v1/endpoints?limit=2&after=")).body).toMatchObject({
      data: [{ name: "b" }, { name: "c" }],
      next: null,
    });
    expect(await tenant.get("/v1/endpoints/a")).toMatchObject({
      status: 404,
      body: { error: { code: "not_found" } },
    });
  });

  test.each(["https://ann:pw@example.com/v1", "https://example.com/v1?api-key=abc"])(
    "take no secret in the URL %s",
    async (base_url) => {
      const tenant = await baton.createTenant();
      expect(await tenant.put("/v1/endpoints/a", { ...ENDPOINT, base_url })).toMatchObject(
        refusal(400, "api_key"),
      );
    },
  );

  test("may be named like a property of every object", async () => {
    const tenant = await baton.createTenant();
    expect(await tenant.put("/v1/agents/a", { ...AGENT, model: "constructor" })).toMatchObject(
      refusal(404, "constructor"),
    );
    await tenant.put("/v1/endpoints/__proto__", ENDPOINT);
    expect((await tenant.put("/v1/agents/a", { ...AGENT, model: "__proto__" })).status).toBe(200);
  });
});

describe("servers", () => {
  test("are listed when saved, and their tools can be searched until they are deleted", async () => {
    const tenant = await baton.createTenant();
    const route = `/v1/servers/${encodeURIComponent("Météo 100%")}`;
    expect(await tenant.put(route, { url: mcp.url })).toMatchObject({
      status: 200,
      body: { name: "Météo 100%", tool_count: 2 },
    });
    expect((await tenant.get("/v1/tools?query=rain&limit=1")).body).toEqual({
      data: [{ server: "Météo 100%", tool: "get-forecast", description: TOOLS[0].description }],
    });
    await tenant.delete(route);
    expect((await tenant.get("/v1/tools?query=rain")).body).toEqual({ data: [] });
  });

  test("show new tools after a refresh, and keep them when they cannot be reached", async () => {
    let down = false;
    const changing = await startMcpServer({
      tools: [TOOLS[0]],
      intercept: (_, response) => down && !!response.writeHead(503).end(),
    });
    const tenant = await baton.createTenant();
    await tenant.put("/v1/servers/s", { url: changing.url });
    changing.setTools(TOOLS);
    expect((await tenant.post("/v1/servers/s/refresh")).body.tool_count).toBe(2);
    down = true;
    expect(await tenant.post("/v1/servers/s/refresh")).toMatchObject(refusal(502, '"s"'));
    expect(await tenant.put("/v1/servers/s", { url: changing.url })).toMatchObject(
      refusal(502, '"s"'),
    );
    expect((await tenant.get("/v1/servers/s")).body.tool_count).toBe(2);
    await changing.close();
  });

  test("get the credentials of their URL as a header", async () => {
    const tenant = await baton.createTenant();
    await tenant.put("/v1/servers/s", { url: mcp.url.replace("//", "//ann:p%40ss@") });
    expect(mcp.requests.at(-1).headers.authorization).toBe(`Basic ${btoa("ann:p@ss")}`);
  });

  test("take no header that would break the request", async () => {
    const tenant = await baton.createTenant();
    for (const headers of [{ "x key": "a" }, { "x-key": "a\r\nx-other: b" }]) {
      expect(await tenant.put("/v1/servers/s", { url: mcp.url, headers })).toMatchObject(
        refusal(400, "headers"),
      );
    }
  });
});

describe("agents", () => {
  test("name only what exists, or themselves", async () => {
    const tenant = await tenantWithPolicy();
    const put = (config) => tenant.put("/v1/agents/lead", config);
    const conductor = (worker) => ({ kind: "conductor", model: "policy", workers: [worker] });
    expect(await put({ ...AGENT, model: "gone" })).toMatchObject(
      refusal(404, 'endpoint named "gone"'),
    );
    expect(await put({ ...AGENT, servers: ["gone"] })).toMatchObject(
      refusal(404, 'server named "gone"'),
    );
    expect(await put(conductor({ model: "gone" }))).toMatchObject(
      refusal(404, 'endpoint named "gone"'),
    );
    expect(await put(conductor({ agent: "gone" }))).toMatchObject(
      refusal(404, 'agent named "gone"'),
    );
    expect((await put(conductor({ agent: "lead" }))).status).toBe(200);
    expect((await tenant.delete("/v1/agents/lead")).status).toBe(204);
  });

  test("get the newest prompt version, and none that does not exist", async () => {
    const tenant = await tenantWithPolicy();
    const { prompt_version } = (await tenant.put("/v1/agents/a", AGENT)).body;
    expect((await tenant.put("/v1/agents/a", { ...AGENT, prompt_version })).status).toBe(200);
    expect(
      await tenant.put("/v1/agents/a", { ...AGENT, prompt_version: prompt_version + 1 }),
    ).toMatchObject(refusal(400, `The newest is ${prompt_version}`));
  });

  test("keep what they use from being deleted, and are named for it", async () => {
    const tenant = await tenantWithPolicy();
    await tenant.put("/v1/servers/s", { url: mcp.url });
    await tenant.put("/v1/agents/worker", { ...AGENT, servers: ["s"] });
    await tenant.put("/v1/agents/lead", {
      kind: "conductor",
      model: "policy",
      workers: [{ agent: "worker" }],
    });
    expect(await tenant.delete("/v1/endpoints/policy")).toMatchObject(
      refusal(409, ": lead, worker."),
    );
    expect(await tenant.delete("/v1/servers/s")).toMatchObject(refusal(409, ": worker."));
    expect(await tenant.delete("/v1/agents/worker")).toMatchObject(refusal(409, ": lead."));
    for (const route of ["agents/lead", "agents/worker", "servers/s", "endpoints/policy"]) {
      expect((await tenant.delete(`/v1/${route}`)).status).toBe(204);
    }
  });
});

test("no secret is returned or stored as it was given, and all of it survives a restart", async () => {
  const tenant = await baton.createTenant();
  const url = `${mcp.url.replace("//", "//ann:SECRET-1@")}/SECRET-2?key=SECRET-3`;
  const replies = [
    await tenant.put("/v1/endpoints/e", { ...ENDPOINT, api_key: "SECRET-4", description: "PLAIN" }),
    await tenant.put("/v1/servers/s", { url, headers: { "x-key": "SECRET-5" } }),
  ];
  await baton.restart();
  for (const route of ["endpoints", "endpoints/e", "servers", "servers/s"])
    replies.push(await tenant.get(`/v1/${route}`));
  replies.push(await tenant.post("/v1/servers/s/refresh"));

  expect(replies.map((reply) => reply.status)).toEqual(replies.map(() => 200));
  expect(mcp.requests.at(-1).headers["x-key"]).toBe("SECRET-5");
  expect(replies[1].body.url).toBe(`${mcp.url}/***?***`);
  expect(JSON.stringify(replies)).not.toContain("SECRET");
  const stored = readdirSync(baton.storage, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(path.join(entry.parentPath, entry.name), "latin1"));
  expect(stored.some((file) => file.includes("PLAIN"))).toBe(true);
  expect(stored.some((file) => file.includes("SECRET") || file.includes(tenant.key))).toBe(false);
});

test("a server is not created under a name that was taken while it was being listed", async () => {
  const tenant = await baton.createTenant();
  const intercept = async () => void (await tenant.put("/v1/servers/crm", { url: mcp.url }));
  const slow = await startMcpServer({ tools: [], intercept });
  const reply = await tenant.post("/v1/servers/crm", { url: slow.url });
  await slow.close();
  expect(reply).toMatchObject(refusal(409, 'already a server named "crm"'));
  expect((await tenant.get("/v1/servers/crm")).body.tool_count).toBe(2);
  expect((await tenant.post("/v1/servers/other", { url: mcp.url })).status).toBe(201);
});
