import { expect, test } from "vitest";
import {
  batonForFile,
  eventsOf,
  eventually,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../support/agents.ts";

const baton = batonForFile();
const SECRET = "Never offer more than ten percent.";

async function setUp(options) {
  const parts = await setUpAgent(baton, options);
  const holderOf = async (body?) => {
    const { token } = await ok(parts.tenant.post(`${parts.session.path}/tokens`, body));
    return sessionOf(baton, { ...baton.client(token), key: token });
  };
  return { ...parts, holderOf };
}

async function streamed(session, until) {
  const events = [];
  for await (const event of eventsOf(await session.stream("/events"))) {
    events.push(event);
    if (event.type === until) break;
  }
  return events;
}

test.each([
  ["a plain token", {}, 403],
  ["a token for another agent", { approve: true, agent: "other" }, 403],
  ["a token made with approve", { approve: true, agent: "agent" }, 200],
])("%s that answers an approval", async (_, body, status) => {
  const { tenant, session, mcp, holderOf } = await setUp({
    servers: { shop: [{ name: "refund" }] },
    agent: { approve: ["shop/refund"] },
    script: [python("refund()"), "Done."],
  });
  await ok(tenant.put("/v1/agents/other", { kind: "tools", model: "model" }));
  const run = await session.run();
  const answer = { id: run.waiting_for[0].id, approve: true };
  expect((await (await holderOf(body)).resume(run, answer)).status).toBe(status);
  expect(mcp.shop.calls).toHaveLength(Number(status === 200));

  await ok(session.resume(run, answer));
  const [{ id: key }] = (await ok(tenant.get("/v1/keys"))).data;
  expect(await session.events("wait.ended")).toMatchObject([
    { by: { key, token: status === 200 } },
  ]);
});

test("a token neither reads nor answers the prompt of an external policy", async () => {
  const { session, holderOf } = await setUp({ script: [], agent: { instructions: SECRET } });
  const run = await session.run("Go.", { policy: "external" });
  expect(JSON.stringify(run)).toContain(SECRET);
  const holder = await holderOf({ approve: true });
  const seen = [
    await holder.get(run),
    await holder.events(),
    await streamed(holder, "run.waiting"),
  ];
  expect(JSON.stringify(seen)).not.toContain(SECRET);
  const answer = { id: run.waiting_for[0].id, reply: python("1") };
  expect((await holder.resume(run, answer)).status).toBe(403);
});

test("a token gets every event of a conductor's run, without instructions or a grade's reasons", async () => {
  const plan = 'model_id = [0]\nsubtasks = ["Do it."]\naccess_list = [[]]';
  const { session, holderOf } = await setUp({
    script: ["No plan.", plan, "It is 41."],
    agent: {
      kind: "conductor",
      instructions: SECRET,
      workers: [{ model: "model", instructions: SECRET }],
    },
  });
  const run = await session.run("Go.", { grade: { answer: "42" } });
  const [all, holder] = [await session.events(), await holderOf()];
  expect(all.filter((event) => JSON.stringify(event).includes(SECRET)).length).toBeGreaterThan(1);
  const events = await holder.events();
  expect(events.map(({ seq }) => seq)).toEqual(all.map(({ seq }) => seq));
  expect(await streamed(holder, "run.completed")).toEqual(events);
  expect(JSON.stringify(events)).not.toContain(SECRET);
  expect(run.reward).toHaveProperty("found");
  expect((await holder.get(run)).reward).toEqual({ value: run.reward.value, score: 0 });
  expect(events.at(-1).reward).not.toHaveProperty("found");
});

test("a token does not see the subtasks of a fixed workflow", async () => {
  const workflow = [{ worker: 0, subtask: SECRET, access: [] }];
  const { session, holderOf } = await setUp({
    script: ["Done."],
    agent: { kind: "conductor", workers: [{ model: "model" }], workflow },
  });
  await session.run();
  expect(await session.events("workflow.planned")).toMatchObject([{ steps: workflow }]);
  expect(JSON.stringify(await (await holderOf()).events())).not.toContain(SECRET);
});

test.each(["key", "token"])("a %s's stream gets nothing once the key is revoked", async (kind) => {
  const { tenant, session } = await setUp({ script: ["Fine."] });
  await session.run();
  const { id, key } = await ok(tenant.post("/v1/keys", {}));
  const { token } = await ok(baton.client(key).post(`${session.path}/tokens`));
  const reader = sessionOf(baton, { key: { key, token }[kind] });
  const inputs = [];
  for await (const event of eventsOf(await reader.stream("/events"))) {
    if (event.type === "run.queued") inputs.push(event.input);
    if (event.type !== "run.completed") continue;
    await ok(tenant.delete(`/v1/keys/${id}`));
    await session.run("Something new.");
  }
  expect(inputs).toEqual(["Do the task."]);
});

test("a token's stream gets nothing once the token has expired", async () => {
  const { session, holderOf } = await setUp({ script: ["Fine.", "Fine."] });
  await session.run();
  const holder = await holderOf({ expires_in_seconds: 3 });
  const inputs = [];
  for await (const event of eventsOf(await holder.stream("/events"))) {
    if (event.type === "run.queued") inputs.push(event.input);
    if (event.type !== "run.completed") continue;
    await eventually(() => expect(holder.variables()).rejects.toThrow("has expired"));
    await session.run("Something new.");
  }
  expect(inputs).toEqual(["Do the task."]);
});

test("a token does not read a later grading's reasons", async () => {
  const { tenant, session, holderOf } = await setUp({ script: ["It is 41."] });
  const run = await session.run();
  const grade = { score: 0, reason: SECRET };
  await ok(tenant.post(`${session.path}/runs/${run.id}/grade`, { grade }));
  const all = await session.events();
  expect(JSON.stringify(all.at(-1).output)).toContain(SECRET);
  const holder = await holderOf();
  const seen = [
    await holder.events(),
    await holder.get(run),
    await holder.get({ id: all.at(-1).run }),
  ];
  for await (const event of eventsOf(await holder.stream("/events"))) {
    seen.push(event);
    if (event.seq === all.at(-1).seq) break;
  }
  expect(JSON.stringify(seen)).not.toContain(SECRET);
});

test("a token for one agent neither cancels nor interrupts another's run", async () => {
  const { tenant, session, holderOf } = await setUp({ script: [] });
  await ok(tenant.put("/v1/agents/other", { kind: "tools", model: "model" }));
  const run = await session.run("Go.", { policy: "external" });
  const { token } = await ok(tenant.post(`${session.path}/tokens`, { agent: "other" }));
  const stranger = baton.client(token);
  expect((await stranger.post(`${session.path}/runs/${run.id}/cancel`)).status).toBe(403);
  const interruption = { agent: "other", input: "Stop.", if_busy: "interrupt" };
  expect((await stranger.post(`${session.path}/runs`, interruption)).status).toBe(403);
  expect((await session.get(run)).status).toBe("waiting");
  expect((await (await holderOf({ agent: "agent" })).cancel(run)).status).toBe("cancelled");
});
