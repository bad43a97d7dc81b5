import { expect, onTestFinished, test } from "vitest";
import {
  batonForFile,
  eventually,
  lastMessage,
  ok,
  python,
  sessionOf,
  setUpAgent,
  takes,
} from "../../support/agents.ts";
import { SECRET, signed } from "../senders.ts";
import { BOT_TOKEN, startSlack } from "./stand-in.ts";

const baton = batonForFile();

const THREAD = "1700000000.000100";
const later = (n) => `170000000${n}.000100`;

async function setUp({ intercept, slack: config, ...options } = {}) {
  const { tenant, model, mcp } = await setUpAgent(baton, { script: () => "Hello.", ...options });
  const slack = await startSlack(intercept);
  onTestFinished(slack.close);
  const put = (changed?) =>
    tenant.put("/v1/hooks/bot", {
      agent: "agent",
      scheme: "slack",
      secret: SECRET,
      slack: { bot_token: BOT_TOKEN, api_url: slack.url, ...config, ...changed },
    });
  const hook = await ok(put());
  async function deliver(text, headers?) {
    const request = await signed("slack", text, { headers });
    return baton.client().post(hook.url.slice(baton.url.length), request.body, request.headers);
  }
  const send = (event?, envelope?, headers?) =>
    deliver(
      JSON.stringify({
        type: "event_callback",
        team_id: "T1",
        event_id: crypto.randomUUID(),
        authorizations: [{ team_id: "T1", user_id: "UBOT", is_bot: true }],
        event: {
          type: "app_mention",
          user: "UADA",
          channel: "C1",
          ts: THREAD,
          text: "<@UBOT> Hi",
          ...event,
        },
        ...envelope,
      }),
      headers,
    );
  function click(message, label, user) {
    const { action_id, value } = message.blocks
      .at(-1)
      .elements.find(({ text }) => text.text === label);
    const actions = [{ type: "button", action_id, value }];
    const payload = {
      type: "block_actions",
      user: { id: user },
      channel: { id: message.channel },
      message,
      actions,
    };
    const form = new URLSearchParams({ payload: JSON.stringify(payload) });
    return ok(deliver(String(form), { "content-type": "application/x-www-form-urlencoded" }));
  }
  const posted = (count) =>
    eventually(() => {
      expect(slack.messages).toHaveLength(count);
      return structuredClone(slack.messages);
    });
  const runs = async () => (await ok(tenant.get("/v1/runs"))).data.toReversed();
  const session = sessionOf(baton, tenant, `bot:C1:${THREAD}`);
  const undelivered = async () =>
    (await ok(tenant.get(`${session.path}/runs/${(await runs())[0].id}/callbacks`))).data;
  return { tenant, model, mcp, slack, hook, put, send, click, posted, runs, session, undelivered };
}

/** A scripted model that runs one cell, and then answers with what that printed. */
const running = (code) => (request, at) => (at === 0 ? python(code) : lastMessage(request).trim());

test("a mention is answered once in its thread, as text, and the thread is one session with no user", async () => {
  const answer = "<!channel> see <https://a.test|this> & https://b.test/x.";
  const { model, hook, send, posted, runs, session } = await setUp({ script: () => answer });
  const text = "<@UBOT> Is 1 &lt; 2? Ask <mailto:a@b.test|a@b.test>.";
  const twin = { text, type: "message", channel_type: "channel" };
  await Promise.all([send({ text }), send(twin), send({ text })].map(ok));
  await ok(send({ user: "UBOB", ts: later(1), thread_ts: THREAD }));

  const [first] = await posted(2);
  expect(first).toMatchObject({
    channel: "C1",
    thread_ts: THREAD,
    link_names: "false",
    unfurl_links: "false",
  });
  expect(first.blocks[0].text).toEqual({
    type: "mrkdwn",
    verbatim: true,
    text: "&lt;!channel&gt; see &lt;https://a.test|this&gt; &amp; <https://b.test/x>.",
  });
  expect(await runs()).toMatchObject([
    { session: `bot:C1:${THREAD}`, user: null, input: "Is 1 < 2? Ask a@b.test." },
    { session: `bot:C1:${THREAD}`, user: null, input: "Hi" },
  ]);
  expect(JSON.stringify([hook, model.requests, await session.events()])).not.toContain(BOT_TOKEN);
});

test("only a direct message has a user, and bots, edits, outsiders and chatter start nothing", async () => {
  const { send, posted, runs } = await setUp();
  const direct = { type: "message", channel: "D1", channel_type: "im", text: "Hi" };
  const member = { authorizations: [{ team_id: "T1", user_id: "UBOB", is_bot: false }] };
  for (const [event, envelope] of [
    [{ bot_id: "B2" }],
    [{ ...direct, user: "UBOT" }],
    [{ ...direct, subtype: "message_changed" }],
    [direct, member],
    [{ user_team: "T2" }, { is_ext_shared_channel: true }],
    [{ type: "message", text: "Lunch?" }],
    [{ type: "message", text: "Lunch?", ts: later(1), thread_ts: THREAD }],
  ]) {
    await ok(send(event, envelope));
  }
  expect(await runs()).toEqual([]);
  await ok(send(direct));
  await ok(send({ type: "message", channel: "G1", channel_type: "mpim" }));
  await posted(2);
  expect((await runs()).map(({ user }) => user)).toEqual(["slack:T1:UADA", null]);
});

test("only someone who is listed now can decide an approval, and only once", async () => {
  const paid = [];
  const pay = {
    name: "pay",
    inputSchema: takes({ to: "string" }),
    handler: ({ to }) => `paid ${paid.push(to)}`,
  };
  const { slack, put, send, click, posted, session } = await setUp({
    script: running('load_server("bank")\nprint(await bank.pay(to="<!here>"))'),
    servers: { bank: [pay] },
    agent: { approve: ["bank/pay"] },
    slack: { approvers: ["UBOSS", "UGONE"] },
  });
  await ok(send());
  const [asked] = await posted(1);
  expect(asked.blocks[1].text.text).toBe('bank/pay {\n "to": "\\u003c!here\\u003e"\n}');
  await ok(put({ approvers: ["UBOSS"] }));
  for (const user of ["UADA", "UGONE"]) await click(asked, "Approve", user);
  await eventually(() =>
    expect(slack.notices.map(({ user }) => user).sort()).toEqual(["UADA", "UGONE"]),
  );
  expect(paid).toEqual([]);

  await click(asked, "Approve", "UBOSS");
  await eventually(() => expect(slack.messages[0].text).toBe("Approved by <@UBOSS>."));
  await click(asked, "Deny", "UBOSS");
  expect((await posted(2))[1].text).toContain("paid 1");
  expect(slack.messages[0].text).toBe("Approved by <@UBOSS>.");
  expect(slack.messages[0].blocks.map(({ type }) => type)).not.toContain("actions");
  expect(await session.events("wait.ended")).toMatchObject([{ by: { slack: { user: "UBOSS" } } }]);
});

test("the link to sign in is posted in a direct message, and never in a channel", async () => {
  const { send, posted } = await setUp({
    script: (request) =>
      request.messages.at(-2)?.content.includes("bank.look")
        ? "I could not look."
        : python('load_server("bank")\nprint(await bank.look())'),
    servers: {
      bank: {
        tools: [{ name: "look", annotations: { readOnlyHint: true }, handler: () => "1" }],
        config: { per_user: true },
      },
    },
  });
  await ok(send({ type: "message", channel: "D1", channel_type: "im" }));
  expect((await posted(1))[0]).toMatchObject({
    channel: "D1",
    text: expect.stringMatching(/sign in to bank: <http/),
  });
  await ok(send());
  expect((await posted(2))[1].text).not.toContain("http");
});

test("a question is answered by its own person's next message, which starts no run", async () => {
  const { send, posted, runs } = await setUp({
    script: running('print("Chose", await ask_user("Which order?"))'),
    agent: { ask_user: true },
  });
  await ok(send());
  expect((await posted(1))[0].text).toBe("Which order?");
  const reply = { type: "message", thread_ts: THREAD };
  await ok(send());
  await ok(send({ ...reply, user: "UBOB", ts: later(1), text: "Mine." }));
  const answer = { ...reply, ts: later(2), text: "<@UBOT> 1001" };
  await ok(send(answer));
  await ok(send({ ...answer, type: "app_mention" }));
  expect((await posted(2))[1].text).toContain("Chose 1001");
  expect(await runs()).toHaveLength(1);
});

test("a long answer arrives whole and in order, through a rate limit and a reply that was lost", {
  tags: ["slow"],
}, async () => {
  const words = Array.from({ length: 800 }, (_, at) => `word${at}`);
  const faults = [
    { status: 429, error: "ratelimited", headers: { "retry-after": "2" } },
    undefined,
    { after: () => ({ error: "internal_error" }) },
  ];
  const { slack, send, posted, undelivered } = await setUp({
    script: () => words.join(" "),
    intercept: (method) => (method === "chat.postMessage" ? faults.shift() : undefined),
  });
  await ok(send());
  await posted(3);
  await eventually(async () => expect(await undelivered()).toEqual([]));
  expect(slack.messages.map(({ text }) => text).join("")).toBe(words.join(" "));
  expect(slack.calls[1].at - slack.calls[0].at).toBeGreaterThanOrEqual(2000);
});

test("a run that fails or is refused says so, and a post that Slack refuses is listed", async () => {
  const { slack, send, posted } = await setUp({
    script: () => ({ status: 400, content: "a private detail" }),
    settings: { limits: { runs_per_minute: 1 } },
  });
  await ok(send());
  expect((await posted(1))[0].text).toMatch(
    /^I could not finish this: `endpoint_rejected`\. The run is `run_\w+`\.$/,
  );
  expect((await send({ ts: later(1) })).status).toBe(429);
  await ok(send({ ts: later(1) }, {}, { "x-slack-retry-num": "3" }));
  await eventually(() => expect(slack.notices).toMatchObject([{ user: "UADA" }]));

  const wrong = await setUp({ slack: { bot_token: "xoxb-revoked" } });
  await ok(wrong.send());
  const error = "Slack answered chat.postMessage with invalid_auth.";
  await eventually(async () =>
    expect(await wrong.undelivered()).toMatchObject([{ error, next_attempt_at: null }]),
  );
});

test("a crash after Slack took the answer does not post it again", { tags: ["slow"] }, async () => {
  const restarted = Promise.withResolvers();
  const faults = [{ after: () => baton.restart().then(restarted.resolve) }];
  const { slack, send, runs, undelivered } = await setUp({ intercept: () => faults.shift() });
  await send().catch(() => {});
  await restarted.promise;
  await ok(send());
  await eventually(async () => expect(await undelivered()).toEqual([]));
  expect(slack.calls.map(({ method }) => method)).toEqual([
    "chat.postMessage",
    "conversations.replies",
  ]);
  expect(await runs()).toHaveLength(1);
});
