import { Validator } from "@cfworker/json-schema";
import { Validator as OpenApiValidator } from "@seriousme/openapi-schema-validator";
import { Webhook } from "standardwebhooks";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { EventBody } from "../../../src/api/events.ts";
import { Category } from "../../../src/api/grades.ts";
import { app } from "../../../src/router/app.ts";
import { ROUTES } from "../../../src/router/routes.ts";
import { startProtectedServer } from "../../mcp/oauth-servers.ts";
import { batonForFile, eventsOf, ok, runsItsInput, setUpAgent } from "../../support/agents.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";

const baton = batonForFile();
const document = {};
beforeAll(async () => {
  Object.assign(document, await ok(baton.client().get("/openapi.json")));
});

/** The console's files are no part of the API. */
const PAGES = /^GET \/(?:console\/.*)?$/;
const TABLE = Object.fromEntries(
  Object.values(ROUTES)
    .flat()
    .map((each) => [`${each.method} ${each.path}`, each]),
);
const documented = () =>
  Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      route: `${method.toUpperCase()} ${path}`,
      ...operation,
    })),
  );

function expectToFit(value, schema, what) {
  const { components } = document;
  const validator = new Validator(structuredClone({ ...schema, components }), "2020-12");
  expect(validator.validate(value).errors, what).toEqual([]);
}

test("the document is valid OpenAPI 3.1, with a name for each operation", async () => {
  const validator = new OpenApiValidator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(validator.version).toBe("3.1");
  expect(new Set(documented().map((each) => each.operationId)).size).toBe(documented().length);
});

test("it has every route of the app, and nothing else", () => {
  const routes = app.routes
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`)
    .filter((route) => !route.startsWith("ALL") && !PAGES.test(route));
  const described = documented().map(({ route }) => route);
  expect(described.sort()).toEqual([...new Set(routes)].sort());
});

test("it has every type of event, and says who may call a route", () => {
  const types = document.components.schemas.Event.anyOf.map((each) => each.properties.type.const);
  expect(types).toEqual(EventBody.options.map((each) => each.shape.type.value));
  const who = (path, method) =>
    document.paths[path][method].security.flatMap(Object.keys).join(" ");
  expect(who("/health", "get")).toBe("");
  expect(who("/v1/tenants", "post")).toBe("adminKey");
  expect(who("/v1/agents/{name}", "put")).toBe("configureKey");
  expect(who("/v1/sessions/{session}/runs/{run}/transcript", "get")).toBe("configureKey runKey");
  expect(who("/mcp", "post")).toBe("configureKey runKey");
  expect(who("/v1/sessions/{session}/events", "get")).toBe(
    "configureKey runKey sessionToken userToken sessionTokenInUrl",
  );
});

test("real requests and replies fit their schemas, on every route that answers in JSON", async () => {
  const servers = { shop: [{ name: "refund" }] };
  const agent = { approve: ["*"] };
  const { tenant, model, mcp, session } = await setUpAgent(baton, {
    script: runsItsInput,
    servers,
    agent,
  });
  const names = { session: "main", tenant: tenant.id, model: "agent", user: "ada" };
  const visited = new Set();

  async function visit(line, body?, { headers, ...named } = {}) {
    const [route, query = ""] = line.split("?");
    const [method, pattern] = route.split(" ");
    const path = pattern.replace(/\{(\w+)\}/g, (_, name) => named[name] ?? names[name]);
    const client = /^\/v1\/(tenants|shared)/.test(path) ? baton.admin : tenant;
    const reply = await client.request(method, `${path}?${query}`, body, headers);
    const { requestBody, responses } = document.paths[pattern][method.toLowerCase()];
    expect(responses, `${route}: ${JSON.stringify(reply.body)}`).toHaveProperty([reply.status]);
    if (body) expectToFit(body, requestBody.content["application/json"].schema, route);
    const schema = responses[reply.status].content?.["application/json"]?.schema;
    if (schema) {
      expectToFit(reply.body, schema, route);
      // The document allows more fields, for later versions. This one must send none.
      const declared = TABLE[route].replies[reply.status];
      expect((declared["application/json"] ?? declared).parse(reply.body)).toEqual(reply.body);
    }
    visited.add(route);
    return reply.body;
  }

  const run = await visit("POST /v1/sessions/{session}/runs", {
    agent: "agent",
    input: "x = shop.refund()",
  });
  names.run = run.id;
  const answer = { id: run.waiting_for[0].id, approve: true };
  await visit("POST /v1/sessions/{session}/runs/{run}/resume", answer);
  await visit("POST /v1/sessions/{session}/runs/{run}/cancel");
  await visit("POST /v1/sessions/{session}/tokens", {});
  await visit("POST /v1/users/{user}/tokens", {});
  await visit("PUT /v1/users/{user}/limits", { runs_per_minute: 10 });
  await visit("PUT /v1/tracing", { url: model.url });
  await visit("PATCH /v1/tracing", { content: true });
  await visit("GET /v1/tracing");
  await visit("DELETE /v1/tracing");
  await visit("PUT /v1/user-limits", { cost_per_month: 5 });
  names.agent = "agent";
  await visit("POST /v1/sessions/{session}/stop");
  await visit("POST /v1/agents/{agent}/chat", {
    id: "chat",
    messages: [{ id: "one", role: "user", parts: [{ type: "text", text: "1" }] }],
  });
  await visit("POST /v1/chat/completions", {
    model: "agent",
    messages: [{ role: "user", content: "1" }],
  });

  const secret = `whsec_${btoa("a secret for this test")}`;
  const hook = { agent: "agent", scheme: "standard", secret };
  const { url } = await visit("PUT /v1/hooks/{name}", hook, { name: "one" });
  const now = new Date();
  const headers = {
    "webhook-id": "1",
    "webhook-timestamp": String(Math.floor(now / 1000)),
    "webhook-signature": new Webhook(secret).sign("1", now, "{}"),
  };
  await visit("POST /hooks/{address}", {}, { address: url.split("/").at(-1), headers });

  names.name = "one";
  await visit("PUT /v1/schedules/{name}", { agent: "agent", cron: "0 9 1 1 *", input: "1" });
  await visit("PUT /v1/sessions/{session}/files/{name}");
  const code = 'def one():\n    """Counts."""\n    return 1';
  await visit("PUT /v1/skills/{name}", { code });
  await visit("PUT /v1/examples/{name}", { agent: "agent", input: "Count.", cells: ["one()"] });
  const crm = await startProtectedServer();
  for (const at of ["/v1/shared", "/v1"]) {
    await visit(`PUT ${at}/endpoints/{name}`, { base_url: model.url, model: "m", api_key: "k" });
    await visit(`PUT ${at}/servers/{name}`, { url: mcp.shop.url });
    await visit(`POST ${at}/servers/{name}/refresh`);
    await visit(`PUT ${at}/servers/{name}`, { url: crm.mcp.url }, { name: "crm" });
    await visit(`POST ${at}/servers/{name}/authorize`, undefined, { name: "crm" });
    await visit(`PUT ${at}/search`, { embeddings: null });
    await visit(`DELETE ${at}/search`);
    const team = { kind: "conductor", model: "one", workers: [{ model: "one" }] };
    await visit(`PUT ${at}/agents/{name}`, { ...team, workflow: "single" });
    names.version = (await visit(`POST ${at}/agents/{name}/versions`, team)).version;
    await visit(`PUT ${at}/agents/{name}/candidate`, { version: names.version, share: 0 });
    await visit(`GET ${at}/agents/{name}/candidate`);
    if (at === "/v1") await visit("GET /v1/agents/{name}/comparison");
    await visit(`DELETE ${at}/agents/{name}/candidate`);
    await visit(`POST ${at}/agents/{name}/rollback`, { version: 1 });
  }
  const bodies = {
    endpoints: { base_url: model.url, model: "m" },
    servers: { url: mcp.shop.url },
    agents: { kind: "tools", model: "one" },
    hooks: hook,
    schedules: { agent: "agent", cron: "0 9 1 1 *", input: "1" },
    skills: { code: code.replace("one", "two") },
    examples: { agent: "agent", input: "Count.", cells: ["1"] },
  };
  for (const at of ["/v1", "/v1/shared"]) {
    for (const [kind, body] of Object.entries(bodies)) {
      if (!TABLE[`POST ${at}/${kind}/{name}`]) continue;
      const name = kind === "skills" ? "two" : "spare";
      await visit(`POST ${at}/${kind}/{name}`, body, { name });
      await visit(`PATCH ${at}/${kind}/{name}`, {}, { name });
      await ok((at === "/v1" ? tenant : baton.admin).delete(`${at}/${kind}/${name}`));
    }
  }
  await visit("POST /v1/endpoints/{name}/try", {});
  await visit("POST /v1/hooks/{name}/preview", {});
  await visit("POST /v1/schedules/{name}/run");
  await ok(tenant.put("/v1/servers/crm", { url: crm.mcp.url, per_user: true }));
  names.server = "crm";
  await visit("PUT /v1/users/{user}/credentials/{server}", { headers: { "x-key": "hers" } });
  await visit("POST /v1/users/{user}/credentials/{server}/authorize");
  await session.run("Hi", { agent: "one" });
  const crew = { kind: "conductor", model: "one", workers: [{ agent: "agent" }] };
  await ok(tenant.put("/v1/agents/crew", { ...crew, workflow: "single" }));
  await session.run("1", { agent: "crew" });
  const [worker] = await session.events("child.started");
  const ofWorker = "GET /v1/sessions/{session}/runs/{run}/children/{child}/events";
  await visit(ofWorker, undefined, worker);
  await visit(`${ofWorker}/{seq}`, undefined, { ...worker, seq: 1 });
  await ok(tenant.delete("/v1/agents/crew"));
  names.seq = (await session.events("tool.called"))[0].seq;
  await visit("GET /v1/replays/{id}", undefined, {
    id: (await visit("POST /v1/replays", { session: "main", run: run.id })).id,
  });
  const graded = { grade: { answer: "Yes." } };
  await visit("POST /v1/sessions/{session}/runs/{run}/grade", graded);
  const criteria = Category.options.map((category) => ({
    category,
    name: category,
    description: "Is it so?",
    weight: 5,
  }));
  const writer = await startScriptedModel([
    JSON.stringify({ criteria }),
    JSON.stringify({ tasks: ["Refund order 7."] }),
  ]);
  onTestFinished(writer.close);
  await ok(tenant.put("/v1/endpoints/writer", { base_url: writer.url, model: "scripted" }));
  await visit("POST /v1/rubrics", { model: "writer", task: "Refund." });
  await visit("POST /v1/tasks", { model: "writer", count: 1 });
  await visit("POST /v1/judgments", {
    model: "writer",
    run: { input: "Hi.", calls: [], answer: "Hi." },
  });
  await visit("POST /v1/tenants", { id: "another" });
  await visit("PATCH /v1/tenants/{tenant}", { retention_days: 30 });
  for (const at of ["/v1/tenants/{tenant}", "/v1"]) {
    names.id = (await visit(`POST ${at}/keys`, { role: "run" })).id;
    await visit(`POST ${at}/keys/{id}/rotate`);
    await visit(`DELETE ${at}/keys/{id}`);
  }

  await ok(tenant.put("/v1/agents/keeper", { kind: "tools", model: "model", memory: true }));
  const noting = { agent: "keeper", input: 'remember("Likes tea")', user: "ada" };
  await ok(tenant.post("/v1/sessions/noting/runs", noting));
  names.note = (await visit("GET /v1/users/{user}/notes")).data[0].id;
  await visit("DELETE /v1/users/{user}/notes/{note}");
  await visit("DELETE /v1/users/{user}/notes");
  await ok(tenant.delete("/v1/agents/keeper"));

  const elsewhere = ["GET /oauth/callback", "GET /oauth/connect", "POST /mcp"];
  const rest = (method) =>
    Object.keys(TABLE).filter(
      (route) => route.startsWith(method) && !visited.has(route) && !elsewhere.includes(route),
    );
  const queries = { tools: "query=refund", size: "agent=agent", match: "agent=agent&name=refund" };
  for (const route of rest("GET"))
    await visit(`${route}?${queries[route.replace(/^.* \/v1\/(shared\/)?(tools\/)?/, "")] ?? ""}`);
  // What is used is deleted after what uses it, and the tenant last.
  for (const kind of [
    "files",
    "limits",
    "credentials",
    "users",
    "sessions",
    "skills",
    "examples",
    "hooks",
    "schedules",
    "agents",
    "servers",
    "endpoints",
    "tenants",
  ]) {
    for (const route of rest("DELETE").filter((each) => each.includes(kind))) await visit(route);
  }
  expect(rest("")).toEqual([]);
});

test("streamed events and refusals fit their schemas", async () => {
  const { tenant, session } = await setUpAgent(baton, { script: runsItsInput });
  const { responses } = document.paths["/v1/sessions/{session}/runs"].post;
  const stream = await session.stream("/runs", { body: { agent: "agent", input: "1" } });
  const events = await Array.fromAsync(eventsOf(stream));
  expect(events.map(({ type }) => type)).toContain("model.delta");
  const { schema } = responses[200].content["text/event-stream"];
  for (const event of events) expectToFit(event, schema, event.type);
  expect(() => expectToFit({ ...events[0], seq: "1" }, schema, "")).toThrow();

  for (const path of ["/v1/tenants", "/v1/chat/completions"]) {
    const refusal = document.paths[path].post.responses.default.content["application/json"];
    expectToFit((await tenant.post(path, {})).body, refusal.schema, path);
  }
});
