import { expect, test } from "vitest";
import { Baton } from "../../client/index.ts";
import {
  batonForFile,
  eventually,
  gate,
  lastMessage,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../support/agents.ts";

const baton = batonForFile();

const searcher = (tenant) => async (query) =>
  (await ok(tenant.get(`/v1/runs?${query}`))).data.map(({ id }) => id);

test("runs are found by each filter, newest first, in their own tenant alone", async () => {
  const script = (request) =>
    lastMessage(request).includes("Break")
      ? { status: 400, content: "No." }
      : python('final_answer({"id": 9007199254740993, "city": "Zürich"})');
  const { tenant, session } = await setUpAgent(baton, { script });
  const metadata = { plan: "pro", ticket: 7 };
  const first = await session.run("Refund 注文番号 today.", { user: "ada", metadata });
  const second = await sessionOf(baton, tenant, "other").run(`Break ${"it ".repeat(2000)} last.`);
  await ok(tenant.post(`${session.path}/runs/${first.id}/grade`, { grade: { score: 0.85 } }));
  const find = searcher(tenant);
  await eventually(async () => expect(await find("min_score=0.85")).toEqual([first.id]));

  const both = [second.id, first.id];
  const today = second.created_at.slice(0, 10);
  for (const [query, ids] of Object.entries({
    "status=&agent=&user=&since=&until=&query=": both,
    "status=failed,completed&agent=agent": both,
    [`until=${today}`]: both,
    "status=failed": [second.id],
    "error=endpoint_rejected&graded=false": [second.id],
    [`since=${second.created_at.replace("Z", "+00:00")}`]: [second.id],
    "query=last": [second.id],
    [`until=${second.created_at}`]: [first.id],
    "user=ada&escalated=false": [first.id],
    "session=main": [first.id],
    'query=REFUNDS "zurich* (注文': [first.id],
    'metadata={"ticket":"7","plan":"pro"}': [first.id],
    'metadata={"plan":"free"}': [],
    "max_score=0.849": [],
    "query=ada": [],
  })) {
    expect(await find(query), query).toEqual(ids);
  }
  for (const query of ["status=done", "since=yesterday", "metadata=pro", "query=*", "users=ada"]) {
    expect((await tenant.get(`/v1/runs?${query}`)).status, query).toBe(400);
  }

  const client = new Baton({ url: baton.url, key: tenant.key });
  const { data, next } = await client.searchRuns({ limit: 1 });
  expect([data[0].clipped, data[0].input.length]).toEqual([true, 2000]);
  const rest = await client.searchRuns({ after: next, metadata });
  const whole = await client.session("main").getRun(first.id);
  expect(rest).toEqual({ data: [{ ...whole, escalated: false, clipped: false }], next: null });

  expect(await searcher(await baton.createTenant())("")).toEqual([]);
  const { token } = await ok(tenant.post(`${session.path}/tokens`));
  expect((await baton.client(token).get("/v1/runs")).status).toBe(403);
  await ok(tenant.delete(session.path));
  expect(await find("")).toEqual([second.id]);
});

test("the index follows a run as it queues, runs, waits, resumes and ends", async () => {
  const [paying, answering] = [gate(), gate()];
  const replies = [python("pay()"), "Paid."];
  const { tenant, session } = await setUpAgent(baton, {
    servers: { bank: [{ name: "pay", handler: () => paying.opened.then(() => "Paid.") }] },
    agent: { approve: ["bank/pay"] },
    script: (_, at) => replies[at] ?? answering.opened.then(() => "Hello."),
  });
  const list = async () => (await ok(tenant.get("/v1/runs"))).data;
  const shows = (...statuses) =>
    eventually(async () => expect((await list()).map(({ status }) => status)).toEqual(statuses));
  const run = await session.run("Pay.");
  await session.start("Greet.");
  await shows("queued", "waiting");
  expect((await list())[1].waiting_for).toEqual(run.waiting_for);
  await session.resume(run, { id: run.waiting_for[0].id, approve: true, background: true });
  await shows("queued", "running");
  expect((await list())[1].waiting_for).toEqual([]);
  paying.open();
  await shows("running", "completed");
  answering.open();
  await shows("completed", "completed");
});

test("a run is found by its open waits, even while it runs or they are too long to list", async () => {
  const slow = gate();
  const { tenant, session } = await setUpAgent(baton, {
    servers: {
      bank: [{ name: "pay" }, { name: "audit", handler: () => slow.opened.then(() => "") }],
    },
    agent: { approve: ["bank/pay"] },
    script: [python('await asyncio.gather(bank.pay(note="n" * 9000), bank.pay(), bank.audit())')],
  });
  const waiting = async (kinds) => (await ok(tenant.get(`/v1/runs?waiting_for=${kinds}`))).data;
  const shows = (runs) =>
    eventually(async () => expect(await waiting("question,approval")).toMatchObject(runs));
  const run = await session.start();
  await shows([{ status: "running", open_waits: { approval: 2 }, waiting_for: [], clipped: true }]);
  expect(await waiting("question")).toEqual([]);
  const [first, second] = (await session.get(run)).waiting_for;
  await ok(session.resume(run, { id: first.id, approve: false, background: true }));
  await shows([{ status: "running", open_waits: { approval: 1 }, waiting_for: [second] }]);
  await ok(session.resume(run, { id: second.id, approve: true, background: true }));
  await shows([]);
  expect((await session.get(run)).status).toBe("running");
});

test("sessions are searched, put in order of activity, and told with their true state", async () => {
  const { tenant, session } = await setUpAgent(baton, {
    servers: { bank: [{ name: "pay" }] },
    agent: { approve: ["bank/pay"] },
    script: (request) => (lastMessage(request).includes("Pay.") ? python("pay()") : "Hello."),
  });
  const client = new Baton({ url: baton.url, key: tenant.key });
  await session.run("Greet.");
  const till = sessionOf(baton, tenant, "Till_1");
  await till.run("Pay.", { user: "ada" });
  await till.start("Greet.", { user: "ada" });
  await till.cancel(await till.start("Greet.", { user: "ada" }));
  const last = await session.run("Greet.");
  await ok(tenant.post(`${session.path}/runs/${last.id}/grade`, { grade: { score: 0.5 } }));

  const query = { order: "last_run", states: true, limit: 1 } as const;
  await eventually(async () =>
    expect((await client.listSessions(query)).data).toMatchObject([
      { name: "main", agent: "agent", status: "completed", score: 0.5 },
    ]),
  );
  const { next } = await client.listSessions(query);
  expect(await client.listSessions({ ...query, after: next })).toMatchObject({
    data: [{ name: "Till_1", status: "waiting", score: null }],
    next: null,
  });
  const names = async (filters) =>
    (await client.listSessions(filters)).data.map(({ name }) => name);
  expect(await names({ agent: "agent" })).toEqual(["Till_1", "main"]);
  expect(await names({ query: "ILL_", user: "ada" })).toEqual(["Till_1"]);
  expect(await names({ query: "m_in" })).toEqual([]);
  expect(await names({ agent: "other" })).toEqual([]);
  await expect(names({ after: next })).rejects.toThrow("another order");
});

test("an escalated run is marked and teaches only its later replies, and a conductor has its workers' calls", async () => {
  const plan = 'model_id = [0]\nsubtasks = ["Pay."]\naccess_list = [[]]';
  const { tenant, session } = await setUpAgent(baton, {
    servers: { bank: [{ name: "pay", handler: () => "Paid." }] },
    script: [python("print(1)"), "Done.", plan, python("print(pay())"), "Done."],
  });
  const { base_url } = await ok(tenant.get("/v1/endpoints/model"));
  await ok(tenant.put("/v1/endpoints/large", { base_url, model: "scripted" }));
  const small = { kind: "tools", model: "model", max_turns: 1, escalate: { model: "large" } };
  await ok(tenant.put("/v1/agents/small", small));
  const team = { kind: "conductor", model: "model", workers: [{ agent: "agent" }] };
  await ok(tenant.put("/v1/agents/team", team));
  const client = new Baton({ url: baton.url, key: tenant.key }).session("main");

  const escalated = await session.run("Go.", { agent: "small" });
  const [{ messages }] = await client.trajectory(escalated.id);
  const taught = messages.filter(({ role, weight }) => role === "assistant" && weight !== 0);
  expect(taught).toEqual([{ role: "assistant", content: "Done." }]);

  const conducted = await session.run("Pay.", { agent: "team" });
  const [{ calls }] = await client.trajectory(conducted.id);
  expect(calls).toMatchObject([{ server: "bank", tool: "pay", result: "Paid." }]);
  expect(await searcher(tenant)("")).toEqual([conducted.id, escalated.id]);
  expect(await searcher(tenant)("escalated=true")).toEqual([escalated.id]);
});

test("a run is priced and escalated by the models that served it, its workers' too", async () => {
  const plan = 'model_id = [0]\nsubtasks = ["Work."]\naccess_list = [[]]';
  const stuck = [python("print(1)"), "Done."];
  const { tenant, session } = await setUpAgent(baton, {
    script: (request) =>
      request.model === "down" ? { status: 503 } : (replies.shift() ?? "Done."),
  });
  const replies = ["Done.", "Done.", ...stuck, plan, ...stuck];
  const { base_url } = await ok(tenant.get("/v1/endpoints/model"));
  const price = { input: 1, output: 1 };
  const endpoints = {
    paid: { price },
    spare: { price, fallback: ["model"] },
    down: { model: "down", fallback: ["paid"] },
    "paid-down": { model: "down", price, fallback: ["model"] },
  };
  for (const [name, fields] of Object.entries(endpoints)) {
    await ok(tenant.put(`/v1/endpoints/${name}`, { base_url, model: "scripted", ...fields }));
  }
  const escalating = (model) => ({ model: "paid", max_turns: 1, escalate: { model } });
  await ok(tenant.put("/v1/agents/worker", { kind: "tools", ...escalating("model") }));
  const cases = {
    "to-paid": [{ model: "down" }, 0, 0],
    "to-free": [{ model: "paid-down" }, 1, 0],
    climbs: [escalating("spare"), 0, 1],
    team: [{ kind: "conductor", model: "paid", workers: [{ agent: "worker" }] }, 1, 1],
  };
  const expected = [];
  for (const [agent, [config, unpriced, escalated]] of Object.entries(cases)) {
    await ok(tenant.put(`/v1/agents/${agent}`, { kind: "tools", ...config }));
    await session.run("Go.", { agent });
    const figures = { key: agent, completed: 1, completed_alone: 1 - escalated };
    expected.push(expect.objectContaining({ ...figures, unpriced, escalated }));
  }
  await eventually(async () => {
    const { data } = await ok(tenant.get("/v1/runs/summary?by=agent"));
    expect(data).toEqual(expect.arrayContaining(expected));
  });
  const { data } = await ok(tenant.get("/v1/runs?escalated=true"));
  expect(data.map(({ agent }) => agent)).toEqual(["team", "climbs"]);
});
