import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { batonForFile, ok, python, sessionOf, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();

test("a run shows its input, user, labels and times, and no model hears its labels", async () => {
  const { session, model } = await setUpAgent(baton, {
    servers: { shop: [{ name: "refund" }] },
    agent: { approve: ["shop/refund"] },
    script: [python("refund()"), "Done."],
  });
  const given = { user: "auth0|ada@example.com", metadata: { plan: "platinum", seats: 3 } };
  const waiting = await session.run("Refund it.", given);
  expect(waiting).toMatchObject({ ...given, input: "Refund it.", ended_at: null });
  const run = await ok(session.resume(waiting, { id: waiting.waiting_for[0].id, approve: true }));
  const events = await session.events();
  expect(run).toMatchObject({
    ...given,
    created_at: waiting.created_at,
    ended_at: events.at(-1).at,
  });
  expect(Date.parse(run.created_at)).toBeLessThanOrEqual(Date.parse(events[0].at));
  expect(JSON.stringify(model.requests)).toContain(given.user);
  expect(JSON.stringify(model.requests)).not.toContain("platinum");

  const many = Object.fromEntries(Array.from({ length: 33 }, (_, at) => [at, at]));
  for (const bad of [{ user: "" }, { user: ".." }, { metadata: { a: {} } }, { metadata: many }]) {
    const { status, body } = await session.post("Go.", bad);
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(/^user|^metadata/)]);
  }
});

test("a session belongs to the user of its first run", async () => {
  const { tenant, session } = await setUpAgent(baton, { script: () => "Done." });
  const first = await session.run("Go.", { user: "ada", metadata: { plan: "pro" } });
  expect(await session.run()).toMatchObject({ user: "ada", metadata: {} });
  expect((await session.post("Go.", { user: "bob" })).status).toBe(409);

  const { token } = await ok(tenant.post(`${session.path}/tokens`));
  const holder = sessionOf(baton, baton.client(token));
  expect((await holder.run()).user).toBe("ada");
  expect((await holder.get(first)).metadata).toEqual({});
  expect((await holder.post("Go.", { user: "bob" })).status).toBe(403);

  const nobodys = sessionOf(baton, tenant, "nobodys");
  expect((await nobodys.run()).user).toBeNull();
  expect((await nobodys.post("Go.", { user: "ada" })).status).toBe(409);

  const secret = `whsec_${btoa("a secret that only tests use")}`;
  const hook = { agent: "agent", scheme: "standard", secret, session: "main" };
  const { url } = await ok(tenant.put("/v1/hooks/mail", hook));
  const now = new Date();
  const delivery = await baton.client().post(new URL(url).pathname, "{}", {
    "webhook-id": "1",
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign("1", now, "{}"),
  });
  expect(delivery.status).toBe(409);

  await ok(tenant.delete(session.path));
  expect((await session.run("Go.", { user: "bob" })).user).toBe("bob");
});

test("a worker inherits the user", async () => {
  const { tenant, session } = await setUpAgent(baton, {
    script: ['model_id = [0]\nsubtasks = ["Do it."]\naccess_list = [[]]', "Done."],
  });
  const team = { kind: "conductor", model: "model", workers: [{ agent: "agent" }] };
  await ok(tenant.put("/v1/agents/team", team));
  await session.run("Go.", { agent: "team", user: "ada" });
  const lines = (await ok(tenant.get(`${session.path}/export`))).trim().split("\n").map(JSON.parse);
  expect(lines.flatMap(({ child }) => child?.run?.user ?? [])).toEqual(["ada"]);
});
