import { afterAll, expect, test } from "vitest";
import { app } from "../../src/router/app.ts";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { reachedObjects } from "./objects.ts";

const [baton, mcp, model] = await Promise.all([
  startBaton(),
  startMcpServer({ tools: [{ name: "lookup", description: "private" }] }),
  startScriptedModel(["private"]),
]);
afterAll(() => Promise.all([baton, mcp, model].map((part) => part.close())));

// Everything of the owner's is named "theirs", and holds the word "private".
const owner = await baton.createTenant({ id: "theirs" });
const described = { description: "private" };
await owner.put("/v1/endpoints/theirs", { base_url: model.url, model: "m", ...described });
await owner.put("/v1/servers/theirs", { url: mcp.url, ...described });
for (const name of ["theirs", "second"])
  await owner.put(`/v1/agents/${name}`, { kind: "tools", model: "theirs", ...described });
const RUN = { agent: "theirs", input: "private" };
const run = (await owner.post("/v1/sessions/theirs/runs", RUN)).body;
await owner.put("/v1/sessions/theirs/files/theirs", "private");
const runKey = (await owner.post("/v1/keys", { role: "run", ...described })).body;

/** Every route behind a key, straight from the router, so that a new one is walked too. */
const ROUTES = [
  ...new Set(
    app.routes
      .filter(({ method, path }) => method !== "ALL" && /^\/(v1|mcp)/.test(path))
      .map(({ method, path }) => `${method} ${path}`),
  ),
];
/** It answers 204 for a session that is not there, or is another's, as `useChat` needs. */
const RESUME_CHAT = "GET /v1/agents/:agent/chat/:session/stream";
const OPERATORS = /^\w+ \/v1\/(tenants|shared)/;
const BODIES = {
  "POST /v1/sessions/:session/runs": RUN,
  "POST /v1/sessions/:session/runs/:run/resume": { id: "wait", approve: true },
  "POST /v1/sessions/:session/runs/:run/grade": { grade: { answer: "42" } },
  "POST /v1/replays": { session: "theirs", run: run.id },
  "POST /v1/chat/completions": { model: "theirs", messages: [{ role: "user", content: "Hi" }] },
  "POST /v1/agents/:agent/chat": {
    id: "theirs",
    messages: [{ id: run.id, role: "assistant", parts: [] }],
  },
  "POST /v1/sessions/:session/tokens": { agent: "theirs" },
  "PUT /v1/agents/:name": { kind: "tools", model: "theirs" },
  "POST /v1/agents/:name/versions": { kind: "tools", model: "theirs" },
  "POST /v1/agents/:name/rollback": { version: 1 },
  "PUT /v1/agents/:name/candidate": { version: 1, share: 1 },
};

/** Aims each route at what the owner has. */
async function walk(client, { routes = ROUTES, query = "", session = "theirs" } = {}) {
  const replies = [];
  for (const route of routes) {
    const [method, pattern] = route.split(" ");
    const path = pattern.replace(
      /:(\w+)/g,
      (_, name) =>
        ({ session, run: run.id, id: runKey.id, seq: "1", version: "1", child: "child_1" })[name] ??
        "theirs",
    );
    const body = method === "GET" ? undefined : BODIES[route];
    const search = /^\/v1(\/shared)?\/tools$/.test(path) ? "query=private" : "";
    replies.push({ route, ...(await client.request(method, `${path}?${search}${query}`, body)) });
  }
  return replies;
}

const routesWhere = (replies, passes) =>
  replies
    .filter(passes)
    .map(({ route }) => route)
    .sort();
const notForbidden = ({ status }) => status !== 403;
const tokenFor = async (session, body?) =>
  (await owner.post(`/v1/sessions/${session}/tokens`, body)).body.token;
const ownersState = () =>
  Promise.all(
    [
      "endpoints",
      "servers",
      "agents",
      "keys",
      "sessions",
      "sessions/theirs/events",
      "sessions/theirs/files",
    ].map(async (route) => (await owner.get(`/v1/${route}`)).body),
  );

test("with no key, a made-up key or a key in the URL, every route is refused and no object is reached", async () => {
  const before = reachedObjects(baton.storage);
  const madeUp = owner.key.replace(/_[0-9a-f]{24}_/, `_${"0".repeat(24)}_`);
  const replies = [
    ...(await walk(baton.client())),
    ...(await walk(baton.client(madeUp))),
    ...(await walk(baton.client(), { query: `&token=${owner.key}` })),
    ...(await walk(baton.client(), { query: `&token=${baton.admin.key}` })),
  ];
  expect(ROUTES.length).toBeGreaterThan(40);
  expect(
    routesWhere(
      replies,
      ({ status, body }) => status !== 401 || body.error.code !== "unauthorized",
    ),
  ).toEqual([]);
  expect(before.length).toBeGreaterThan(0);
  expect(reachedObjects(baton.storage)).toEqual(before);
});

test("another tenant's key finds nothing of the owner's, and changes nothing", async () => {
  const before = await ownersState();
  const replies = await walk(await baton.createTenant());
  expect(
    routesWhere(replies, ({ route, status }) => OPERATORS.test(route) !== (status === 403)),
  ).toEqual([]);
  // A user is anyone whom the caller names, so these are about the caller's own.
  const anyUser = /\/users\/:user\/(tokens|limits|notes$|credentials$)/;
  const named = replies.filter(
    ({ route }) => route.includes(":") && !OPERATORS.test(route) && !anyUser.test(route),
  );
  // These make the caller's own, and were sent no body here. Only a file may be empty.
  const saves = (route) => route.startsWith("PUT") || /^POST \/v1\/\w+\/:name$/.test(route);
  expect(
    routesWhere(named, ({ route, status }) => status !== 404 && !(saves(route) && status === 400)),
  ).toEqual(ROUTES.filter((route) => route.includes("/files/") || route === RESUME_CHAT).sort());
  expect(JSON.stringify(replies)).not.toContain("private");
  expect(await ownersState()).toEqual(before);
});

test("the admin key is refused on every route of a tenant", async () => {
  const replies = await walk(baton.admin, {
    routes: ROUTES.filter((route) => !OPERATORS.test(route)),
  });
  expect(routesWhere(replies, notForbidden)).toEqual([]);
});

test("a token for another session is refused on every route", async () => {
  expect(routesWhere(await walk(baton.client(await tokenFor("theirs2"))), notForbidden)).toEqual(
    [],
  );
});

test("a token reaches its session's runs, events, variables and files, and from a URL only by GET", async () => {
  const token = await tokenFor("theirs");
  const own = [
    ...["events", "variables", "runs", "runs/:run", "runs/:run/callbacks"].map((at) => ["GET", at]),
    ...["runs", "runs/:run/resume", "runs/:run/cancel"].map((at) => ["POST", at]),
    ...["GET", "PUT", "DELETE"].map((method) => [method, "files/:name"]),
    ["GET", "files"],
  ]
    .map(([method, at]) => `${method} /v1/sessions/:session/${at}`)
    .sort();
  const replies = await walk(baton.client(token));
  expect(routesWhere(replies, notForbidden)).toEqual(own);
  expect(replies.find(({ route }) => route === "POST /v1/sessions/:session/runs").body.status).toBe(
    "completed",
  );
  await owner.put("/v1/sessions/theirs/files/theirs", "private");
  const fromUrl = await walk(baton.client(), { query: `&token=${token}` });
  expect(routesWhere(fromUrl, ({ status }) => status < 400)).toEqual(
    own.filter((route) => route.startsWith("GET")),
  );
});

test("on every route, a user's token is told of another's session what it is told of none", async () => {
  const { token } = (await owner.post("/v1/users/stranger/tokens", { approve: true })).body;
  const before = await ownersState();
  const replies = await walk(baton.client(token));
  expect(routesWhere(replies, ({ status }) => status !== 403 && status !== 404)).toEqual([
    RESUME_CHAT,
    "GET /v1/sessions",
  ]);
  expect(JSON.stringify(replies)).not.toContain("private");
  expect(await ownersState()).toEqual(before);
  const missing = await walk(baton.client(token), { session: "no:such" });
  const told = (all, name) => all.map(({ body }) => JSON.stringify(body).replaceAll(name, ""));
  expect(told(missing, "no:such")).toEqual(told(replies, "theirs"));
});

test("a token that is held to an agent runs no other, however its session's name is encoded", async () => {
  const browser = baton.client(await tokenFor("user:1", { agent: "theirs" }));
  expect((await browser.post("/v1/sessions/user%3A1/runs", RUN)).status).toBe(200);
  expect((await browser.post("/v1/sessions/user:1/runs", { ...RUN, agent: "second" })).status).toBe(
    403,
  );
  for (const route of [
    "/v1/sessions/user:1%2Fruns%2F..%2F..%2Ftheirs/events",
    "/v1/%73essions/theirs/events",
    "/v1/%74enants",
  ]) {
    expect((await browser.get(route)).status).toBe(403);
  }
  expect((await owner.get("/v1/%74enants")).status).toBe(403);
});

test("a key that may only run reaches sessions and tools, and no configuration", async () => {
  const allowed = ROUTES.filter((route) =>
    /^\w+ \/(mcp|v1\/(sessions|runs|replays|tools|models|chat|me|agents\/:agent\/chat|users\/:user\/(tokens|credentials)))/.test(
      route,
    ),
  );
  expect(routesWhere(await walk(baton.client(runKey.key)), notForbidden)).toEqual(allowed.sort());
});

test("every route but OpenAI's refuses a query parameter that it does not know, and changes nothing", async () => {
  const before = await ownersState();
  const routes = ROUTES.filter((route) => !/ \/(mcp|v1\/(chat|models))/.test(route));
  const query = "&prefix=alice";
  const replies = [
    ...(await walk(owner, { routes: routes.filter((route) => !OPERATORS.test(route)), query })),
    ...(await walk(baton.admin, {
      routes: routes.filter((route) => OPERATORS.test(route)),
      query,
    })),
  ];
  const isRefused = ({ status, body }) => status === 400 && body.error.message.includes('"prefix"');
  expect(routesWhere(replies, (reply) => !isRefused(reply))).toEqual([]);
  expect(await ownersState()).toEqual(before);
});
