import * as fc from "fast-check";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { changeBetween, withChange } from "../../src/api/changes.ts";
import { patched } from "../../src/router/saving.ts";
import { ServerConfig } from "../../src/sources/registry.ts";
import { documentOf, json, startApi } from "../sources/openapi/api.ts";
import { batonForFile, eventually, gate, ok, python, setUpAgent } from "../support/agents.ts";
import { startMcpServer } from "../support/mcp-server.ts";

const baton = batonForFile();
const secret = `whsec_${btoa("a secret for this test")}`;
const patch = (client, path, body) => client.request("PATCH", path, body);

test("a change between two bodies makes the second of the first", () => {
  const value = fc.oneof(fc.integer(), fc.constant({ kept: null }), fc.array(fc.boolean()));
  const fields = fc.dictionary(fc.constantFrom("a", "b", "constructor", "headers"), value);
  const body = fc.record({ model: value, headers: fields, when: fields }, { requiredKeys: [] });
  const property = fc.property(body, body, (before, after) => {
    const result = withChange(before, changeBetween(before, after));
    expect(JSON.parse(JSON.stringify(result))).toEqual(JSON.parse(JSON.stringify(after)));
    expect(changeBetween(after, after)).toEqual({});
  });
  fc.assert(property, { seed: 1 });
});

test("of two requests that make the same name, one is refused, for every kind", async () => {
  const { tenant, model, mcp } = await setUpAgent(baton, { script: [], servers: { shop: [] } });
  const bodies = {
    endpoints: { base_url: model.url, model: "m" },
    servers: { url: mcp.shop.url },
    agents: { kind: "tools", model: "model" },
    hooks: { agent: "agent", scheme: "standard", secret },
    schedules: { agent: "agent", cron: "0 9 1 1 *", input: "Go." },
    skills: { code: 'def new_skills():\n    """Counts."""\n    return 1' },
    examples: { agent: "agent", input: "Count.", cells: ["1"] },
  };
  for (const [kind, body] of Object.entries(bodies)) {
    const path = `/v1/${kind}/new_${kind}`;
    const replies = await Promise.all([1, 2].map(() => tenant.post(path, body)));
    expect(replies.map(({ status }) => status).sort(), kind).toEqual([201, 409]);
    expect(await ok(patch(tenant, path, {})), kind).toEqual(await ok(tenant.get(path)));
    expect((await patch(tenant, path, { colour: 1 })).status, kind).toBe(400);
    expect((await patch(tenant, `/v1/${kind}/none`, {})).status, kind).toBe(404);
  }

  await ok(baton.admin.put("/v1/shared/endpoints/house", bodies.endpoints));
  onTestFinished(() => baton.admin.delete("/v1/shared/endpoints/house"));
  const { body } = await tenant.post("/v1/endpoints/house", bodies.endpoints);
  expect(body.error.message).toContain("which the operator shares");
  expect((await patch(tenant, "/v1/endpoints/house", { model: "x" })).status).toBe(403);
});

test("changes that are made at once are all kept, for every kind", async () => {
  const { tenant, mcp } = await setUpAgent(baton, { script: [], servers: { shop: [] } });
  const code = (value) => `def count():\n    """Counts."""\n    return ${value}`;
  await ok(tenant.put("/v1/hooks/h", { agent: "agent", scheme: "standard", secret }));
  await ok(tenant.put("/v1/schedules/s", { agent: "agent", cron: "0 9 1 1 *", input: "Go." }));
  await ok(tenant.put("/v1/skills/count", { code: code(1) }));
  await ok(tenant.put("/v1/examples/e", { agent: "agent", input: "Count.", cells: ["1"] }));
  await ok(tenant.put("/v1/tracing", { url: mcp.shop.url }));
  const changes = {
    "endpoints/model": { description: "New.", model: "next", images: false },
    "servers/shop": { description: "New.", timeout_seconds: 7 },
    "agents/agent": { description: "New.", max_turns: 7, instructions: "Be new." },
    "hooks/h": { input: "New.", session: "new" },
    "schedules/s": { input: "New.", cron: "0 8 1 1 *" },
    "skills/count": { code: code(2), agents: ["agent"] },
    "examples/e": { input: "New.", answer: "1" },
    tracing: { content: true, url: `${mcp.shop.url}/new` },
  };
  for (const [path, fields] of Object.entries(changes)) {
    const each = Object.entries(fields).map(([name, value]) => ({ [name]: value }));
    await Promise.all(each.map((change) => ok(patch(tenant, `/v1/${path}`, change))));
    expect.soft(await ok(tenant.get(`/v1/${path}`)), path).toMatchObject(fields);
  }
});

test("a slow change brings back neither a replaced secret nor a deleted entry", async () => {
  let hold: (() => Promise<unknown>) | undefined;
  const api = await startApi(async (_, response) => {
    await hold?.();
    json(response, documentOf({ "/a": { get: {} } }));
  });
  const tenant = await baton.createTenant();
  const path = "/v1/servers/api";
  const put = (headers) =>
    ok(tenant.put(path, { openapi: `${api.origin}/api.json`, base_url: api.origin, headers }));
  async function changeDuring(other) {
    const [reached, held] = [gate(), gate()];
    hold = () => {
      hold = undefined;
      reached.open();
      return held.opened;
    };
    const changed = patch(tenant, path, { description: "Mine." });
    await reached.opened;
    await other();
    held.open();
    return changed;
  }
  await put({ "x-old": "1" });
  expect.soft((await changeDuring(() => put({ "x-new": "2" }))).body).toMatchObject({
    description: "Mine.",
    header_names: ["x-new"],
  });
  expect((await changeDuring(() => ok(tenant.delete(path)))).status).toBe(404);
  expect((await tenant.get(path)).status).toBe(404);
});

test("a header is changed whatever its case, and a client's secret follows no other issuer", async () => {
  const { tenant } = await setUpAgent(baton, {
    script: [],
    endpoint: { headers: { "X-Key": "old", "x-gone": "1" } },
  });
  const headers = { "x-key": "new", "X-Gone": null };
  const saved = await ok(patch(tenant, "/v1/endpoints/model", { headers }));
  expect.soft(saved.header_names).toEqual(["x-key"]);

  const oauth = { client_id: "id", client_secret: "secret", issuer: "https://one.example" };
  const move = (change) => patched(ServerConfig, { url: "https://mcp.example", oauth }, change);
  for (const issuer of ["https://two.example", null]) {
    expect(() => move({ oauth: { issuer } })).toThrow(/^oauth.client_secret: .*another host/);
  }
  const given = { issuer: "https://two.example", client_secret: "new" };
  expect(move({ oauth: given }).oauth).toEqual({ ...oauth, ...given });
});

test("a change keeps an endpoint's other fields and secrets, and sends them to no other host", async () => {
  const { tenant, model } = await setUpAgent(baton, {
    script: () => "Hello.",
    endpoint: {
      api_key: "key",
      headers: { "x-a": "1", "x-b": "2" },
      description: "Old",
      images: false,
    },
  });
  const change = { description: null, headers: { "x-a": null, "x-c": "3" } };
  const saved = await ok(patch(tenant, "/v1/endpoints/model", change));
  expect(saved).toMatchObject({ images: false, header_names: ["x-b", "x-c"] });
  expect(saved).not.toHaveProperty("description");
  const reply = await ok(tenant.post("/v1/endpoints/model/try", { input: "Hi?" }));
  expect(reply).toMatchObject({ text: "Hello.", endpoint: "model", usage: { model_calls: 1 } });
  expect(model.requests[0].messages).toEqual([{ role: "user", content: "Hi?" }]);
  expect(model.headers[0]).toMatchObject({ authorization: "Bearer key", "x-b": "2", "x-c": "3" });

  const base_url = "https://other.example/v1";
  const move = (more) => patch(tenant, "/v1/endpoints/model", { base_url, ...more });
  expect((await move()).body.error.message).toMatch(/^api_key: .*another host.*; headers: /);
  expect((await move({ api_key: null, headers: { "x-b": "4" } })).status).toBe(400);
  await ok(move({ api_key: "new", headers: null }));
});

test("a change keeps a server's secret URL and headers, and its tools are listed in pages", async () => {
  const tools = [{ name: "b", annotations: { readOnlyHint: true } }, { name: "c" }, { name: "a" }];
  const [mcp, other] = await Promise.all([1, 2].map(() => startMcpServer({ tools })));
  for (const each of [mcp, other]) onTestFinished(each.close);
  const tenant = await baton.createTenant();
  await ok(tenant.put("/v1/servers/s", { url: `${mcp.url}?k=1`, headers: { "x-key": "one" } }));
  mcp.requests.length = 0;
  const saved = await ok(patch(tenant, "/v1/servers/s", { timeout_seconds: 5 }));
  expect(saved).toMatchObject({ timeout_seconds: 5, url: `${mcp.url}?***` });
  expect(mcp.requests.at(-1).headers["x-key"]).toBe("one");
  expect((await patch(tenant, "/v1/servers/s", { url: other.url })).status).toBe(400);
  expect(other.requests).toEqual([]);

  const first = await ok(tenant.get("/v1/servers/s/tools?limit=2"));
  expect(first.data.map(({ name, read_only }) => [name, read_only])).toEqual([
    ["a", false],
    ["b", true],
  ]);
  const rest = await ok(tenant.get(`/v1/servers/s/tools?after=${first.next}`));
  expect(rest).toMatchObject({ data: [{ name: "c" }], next: null });
});

test("an API's headers follow no other document, and a pasted one is asked for again", async () => {
  const document = documentOf({ "/a": { get: {} } });
  const asked = [];
  const api = await startApi((request, response) => {
    asked.push(request.headers.authorization);
    json(response, document);
  });
  const tenant = await baton.createTenant();
  const openapi = `${api.origin.replace("//", "//ada:p%40ss:1@")}/one.json`;
  await ok(
    tenant.put("/v1/servers/api", { openapi, base_url: api.origin, headers: { "x-key": "1" } }),
  );
  await ok(patch(tenant, "/v1/servers/api", { description: "Mine." }));
  expect(asked).toEqual(Array(2).fill(`Basic ${btoa("ada:p@ss:1")}`));
  const moved = await patch(tenant, "/v1/servers/api", { base_url: null });
  expect(moved.body.error.message).toMatch(/^headers: /);
  await ok(patch(tenant, "/v1/servers/api", { openapi: document }));
  const again = await patch(tenant, "/v1/servers/api", { description: null });
  expect(again.body.error.message).toMatch(/^openapi: /);
});

test("a changed hook keeps its secret, and a preview gives what a delivery then does", async () => {
  const { tenant } = await setUpAgent(baton, { script: () => "Done." });
  const hook = {
    agent: "agent",
    scheme: "standard",
    secret,
    when: { action: "opened", bot: null },
  };
  await ok(tenant.put("/v1/hooks/h", { ...hook, session: "issue-{{id}}" }));
  const { url } = await ok(patch(tenant, "/v1/hooks/h", { input: "Read {{id}}." }));
  const preview = (payload) => ok(tenant.post("/v1/hooks/h/preview", payload));
  expect(await preview({ action: "closed" })).toEqual({ run: null, unmet: ["action"] });
  const payload = { action: "opened", id: 7 };
  expect((await preview(payload)).run).toEqual({ session: "issue-7", input: "Read 7." });
  expect((await ok(tenant.get("/v1/sessions"))).data).toEqual([]);

  const [body, now] = [JSON.stringify(payload), new Date()];
  const headers = {
    "webhook-id": "1",
    "webhook-timestamp": String(Math.floor(now / 1000)),
    "webhook-signature": new Webhook(secret).sign("1", now, body),
  };
  expect((await (await fetch(url, { method: "POST", headers, body })).json()).session).toBe(
    "issue-7",
  );
});

test("a changed schedule runs now with its callback, and keeps its due times", async () => {
  const { tenant } = await setUpAgent(baton, { script: () => "Done." });
  const reports = [];
  const receiver = await startApi((request, response) => {
    reports.push(request.url);
    json(response, {});
  });
  const callback = { url: `${receiver.origin}/Secret123`, secret };
  const timing = { cron: "0 9 1 1 *", timezone: "Asia/Tokyo" };
  await ok(tenant.put("/v1/schedules/s", { agent: "agent", input: "Old.", callback, ...timing }));
  const saved = await ok(patch(tenant, "/v1/schedules/s", { input: "New." }));
  const year = new Date(saved.next_run_at).getUTCFullYear();
  expect((await ok(tenant.get("/v1/schedules/s/times?limit=2"))).data).toEqual(
    [year, year + 1].map((each) => `${each}-01-01T00:00:00.000Z`),
  );
  const { session, run } = await ok(tenant.post("/v1/schedules/s/run"));
  await eventually(() => expect(reports).toEqual(["/Secret123"]));
  expect(await ok(tenant.get(`/v1/sessions/${session}/runs/${run}`))).toMatchObject({
    input: "New.",
    metadata: { schedule: "s" },
  });
  expect(await ok(tenant.get("/v1/schedules/s"))).toEqual(saved);
});

test("an example that was copied from a user's run stays theirs when it is changed", async () => {
  const { tenant, session } = await setUpAgent(baton, { script: [python("print(1)"), "One."] });
  const run = await session.run("Count.", { user: "ada" });
  const copy = await ok(tenant.put("/v1/examples/e", { session: "main", run: run.id }));
  expect(copy.user).toBe("ada");
  expect(await ok(patch(tenant, "/v1/examples/e", { answer: "1" }))).toEqual({
    ...copy,
    answer: "1",
  });
});
