import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { reachedObjects } from "../router/objects.ts";
import { batonForFile, eventually, ok, sessionOf, setUpAgent } from "../support/agents.ts";
import { SCHEMES, SECRET, signed } from "./senders.ts";

const baton = batonForFile();

/** The run that a delivery started, from the reply's Location. */
async function accepted(reply) {
  const [, , , session, , run] = (await reply).headers.get("location").split("/");
  return { session, run };
}

async function setUp(scheme, fields?, settings?) {
  const { tenant } = await setUpAgent(baton, { script: () => "Done.", settings });
  const put = (changed?) =>
    tenant.put("/v1/hooks/hook", { agent: "agent", scheme, secret: SECRET, ...fields, ...changed });
  const { url } = await ok(put());
  const post = ({ body, headers }, to = url) =>
    baton.client().post(to.slice(baton.url.length), body, headers);
  const send = async (payload, options?) =>
    post(await signed(scheme, JSON.stringify(payload), options));
  const inputs = async (session) =>
    (await sessionOf(baton, tenant, session).events("run.queued")).map((event) => event.input);
  const sessions = async () => (await ok(tenant.get("/v1/sessions"))).data;
  return { tenant, url, put, post, send, inputs, sessions };
}

test.each(SCHEMES)("%s: a signed delivery is one run, and an altered one none", async (scheme) => {
  const { tenant, post, inputs, sessions } = await setUp(scheme);
  const body = '{ "id": "one",\r\n  "event_id": "one", "text": "é\\u00e9" }\n';
  const request = await signed(scheme, body);
  const altered = await post({ ...request, body: body.trim() });
  expect([altered.status, await sessions()]).toEqual([401, []]);

  const first = await post(request);
  const { run } = await accepted(first);
  expect([first.status, first.body]).toEqual(
    scheme === "slack" ? [200, ""] : [202, { session: "hook:one", run }],
  );
  await sessionOf(baton, tenant, "hook:one").reaches({ id: run }, "completed");
  const again = await post(request);
  expect(again).toMatchObject({ status: first.status, body: first.body });
  expect(await accepted(again)).toEqual({ session: "hook:one", run });
  expect(await inputs("hook:one")).toEqual([body]);
});

test("Slack's retries start one run each: at once, alone, after an edit and after a restart", async () => {
  const templates = { session: "{{event.thread_ts|event.ts}}", input: "{{event.text}}" };
  const { tenant, url, put, send, inputs, sessions } = await setUp("slack", templates);
  const e1 = { event_id: "E1", event: { ts: "1.1", text: "first" } };
  const e2 = { event_id: "E2", event: { ts: "1.2", thread_ts: "1.1", text: "second" } };
  const retry = { headers: { "x-slack-retry-num": "1" } };
  const copies = await Promise.all(Array.from({ length: 5 }, () => accepted(send(e1))));
  expect((await ok(put({ session: "other", input: "edited" }))).url).toBe(url);
  copies.push(await accepted(send(e1, retry)));
  await ok(put());
  const second = await accepted(send(e2, retry));
  await baton.restart();
  copies.push(await accepted(send(e1, retry)));

  expect(copies).toEqual(Array(7).fill(copies[0]));
  await sessionOf(baton, tenant, "1.1").reaches({ id: second.run }, "completed");
  expect(await inputs("1.1")).toEqual(["first", "second"]);
  expect(await sessions()).toHaveLength(1);
});

test("handshakes, pings and deliveries that fail `when` start nothing", async () => {
  const slack = await setUp("slack", { when: { "event.type": "message", "event.bot_id": null } });
  const challenge = { type: "url_verification", challenge: "abc" };
  expect(await slack.send(challenge)).toMatchObject({ status: 200, body: { challenge: "abc" } });
  expect((await slack.send(challenge, { secret: "other" })).status).toBe(401);
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  expect((await slack.post({ body: "ssl_check=1&token=t", headers })).status).toBe(200);
  expect((await slack.send({ event: { type: "message", bot_id: "B" } })).status).toBe(200);
  const github = await setUp("github");
  const ping = await github.send({ zen: "Hello" }, { headers: { "x-github-event": "ping" } });
  expect([ping.status, await slack.sessions(), await github.sessions()]).toEqual([204, [], []]);
});

test("the documented Slack hook runs on what people say, and on no edit, join or empty message", async () => {
  const when = { "event.type": "message", "event.bot_id": null };
  const { put, send, inputs, sessions } = await setUp("slack", {
    when,
    input: "{{event.text}}",
    session: "channel",
  });
  const message = (fields) => send({ event: { type: "message", ...fields } });
  const join = { subtype: "channel_join", text: "<@U1> has joined the channel" };
  for (const fields of [
    { subtype: "message_changed", hidden: true, message: { bot_id: "B1", text: "Done." } },
    { subtype: "message_deleted", hidden: true },
    join,
    { subtype: "channel_topic", text: "<@U1> set the channel topic: refunds" },
    { subtype: "file_share", text: " " },
  ]) {
    expect(await message(fields)).toMatchObject({ status: 200, body: "" });
  }
  expect(await sessions()).toEqual([]);

  await message({ subtype: "thread_broadcast", text: "Hello" });
  await ok(put({ when: { "event.subtype": "channel_join" } }));
  await message(join);
  expect(await inputs("channel")).toEqual(["Hello", join.text]);
});

test("two hooks that feed one session keep their ids apart, and 64-bit ids their digits", async () => {
  const fields = { session: "order/{{id}}", input: "{{id}}", when: { tags: ["a"] } };
  const { tenant, post, inputs } = await setUp("github", fields);
  const config = { agent: "agent", scheme: "github", secret: SECRET, ...fields };
  const { url } = await ok(tenant.put("/v1/hooks/a_b:c.d", config));
  const request = await signed("github", '{"id": 820982911946154509, "tags": ["a"]}');
  const { session } = await ok(post(request));
  await ok(post(request, url));
  expect(await inputs(session)).toEqual(["820982911946154509", "820982911946154509"]);
});

test("a delivery that the rate refuses gets a 429, and runs when it is sent again", async () => {
  const { tenant, send } = await setUp("stripe", {}, { limits: { runs_per_minute: 1 } });
  const first = await ok(send({ id: "1" }));
  expect((await send({ id: "2" })).status).toBe(429);
  expect(await ok(send({ id: "1" }))).toEqual(first);
  await ok(baton.admin.patch(`/v1/tenants/${tenant.id}`, { limits: { runs_per_minute: null } }));
  expect((await send({ id: "2" })).status).toBe(202);
});

test("a made-up URL reaches no object", async () => {
  const { url, post } = await setUp("github");
  const request = await signed("github", "{}");
  const before = reachedObjects(baton.storage);
  for (const forged of [
    url.replace(/_[0-9a-f]{24}_/, `_${"0".repeat(24)}_`),
    url.replace("_hook_", "_other_"),
    url.slice(0, -1),
  ]) {
    const { status, body } = await post(request, forged);
    expect([status, body.error.message]).toEqual([404, expect.stringContaining("copied whole")]);
  }
  expect(reachedObjects(baton.storage)).toEqual(before);
});

test("the hook's callback gets the outcome, and no reply shows a secret", async () => {
  const callbacks = [];
  const receiver = createServer(async (request, response) => {
    callbacks.push(new Webhook(SECRET).verify(await text(request), request.headers));
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => receiver.close().closeAllConnections());
  const origin = `http://127.0.0.1:${receiver.address().port}`;
  const callback = { url: `${origin}/?token=hush`, secret: SECRET };
  const { tenant, url, put, send } = await setUp("standard", { callback });
  const { run } = await ok(send({}));
  await eventually(() => expect(callbacks).toMatchObject([{ data: { id: run, output: "Done." } }]));

  const shown = { name: "hook", agent: "agent", scheme: "standard", url };
  const view = { ...shown, callback: { url: `${origin}/?***` } };
  expect(await ok(put())).toEqual(view);
  expect(await ok(tenant.get("/v1/hooks/hook"))).toEqual(view);
  expect(await ok(tenant.get("/v1/hooks"))).toEqual({ data: [view], next: null });
});

test("a hook needs an agent and a usable secret, and holds its agent until it is deleted", async () => {
  const { tenant, put, send } = await setUp("standard");
  expect((await put({ agent: "nobody" })).status).toBe(404);
  expect((await put({ secret: "not base64!" })).body.error.message).toContain("secret: ");
  const { status, body } = await tenant.delete("/v1/agents/agent");
  expect([status, body.error.message]).toEqual([409, expect.stringContaining("hooks: hook")]);
  await ok(tenant.delete("/v1/hooks/hook"));
  await ok(tenant.delete("/v1/agents/agent"));
  expect((await send({})).status).toBe(404);
});

test("`when` takes no number that has lost digits", async () => {
  const { put } = await setUp("standard");
  await ok(put({ when: { id: Number.MAX_SAFE_INTEGER } }));
  const { status, body } = await put({ when: { ids: [2 ** 53] } });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining("in quotes")]);
});

test("a deleted tenant's hook is a 404, not a wrong signature", async () => {
  const { tenant, send } = await setUp("standard");
  await ok(baton.admin.delete(`/v1/tenants/${tenant.id}`));
  expect((await send({})).status).toBe(404);
});
