import { expect, test } from "vitest";
import {
  batonForFile,
  lastMessage,
  ok,
  python,
  runsItsInput,
  sessionOf,
  setUpAgent,
  takes,
} from "../../support/agents.ts";

const baton = batonForFile();
const ASKS = 'n = 41\ncolour = ask_user("Which colour?")\nfinal_answer(f"{colour} {n + 1}")';
const reply = (session, run, answer) =>
  session.resume(run, { id: run.waiting_for[0].id, ...answer });

test("a question waits in the middle of a cell, across a restart, and a token answers it", async () => {
  const { tenant, model, session } = await setUpAgent(baton, { script: [python(ASKS)] });
  const run = await session.run();
  expect(run.waiting_for).toEqual([
    { id: expect.any(String), kind: "question", question: "Which colour?" },
  ]);
  expect((await reply(session, run, { approve: true })).body.error.message).toMatch(/with reply/);
  expect((await reply(session, run, { reply: "x".repeat(100_001) })).status).toBe(400);
  await baton.restart();

  const { token } = await ok(tenant.post(`${session.path}/tokens`, {}));
  const browser = sessionOf(baton, baton.client(token));
  expect((await ok(reply(browser, run, { reply: "blue" }))).output).toBe("blue 42");
  expect((await reply(browser, run, { reply: "blue" })).status).toBe(200);
  expect((await reply(browser, run, { reply: "red" })).status).toBe(409);
  expect(model.requests).toHaveLength(1);
  expect(JSON.stringify(model.requests[0].messages)).not.toContain("ask_user");
});

test("the model is told of it with a user or by the setting, and false takes it away", async () => {
  const { tenant, model } = await setUpAgent(baton, { script: runsItsInput });
  const told = async (name, ask_user, user) => {
    await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "model", ask_user }));
    const { output } = await sessionOf(baton, tenant, name).run("print(ask_user)", { user });
    return [model.requests.at(-1).messages[0].content.includes("ask_user(question"), output];
  };
  expect(await told("a", undefined, "ada")).toEqual([true, expect.stringMatching(/<function/)]);
  expect(await told("b", true, undefined)).toEqual([true, expect.stringMatching(/<function/)]);
  expect(await told("c", false, "ada")).toEqual([false, expect.stringMatching(/NameError/)]);
});

test("a refusal and an expiry are errors in Python, and an unprinted reply is shown", async () => {
  const { tenant, session } = await setUpAgent(baton, { script: runsItsInput });
  const code = 'x = ask_user("Why?")';
  const declined = await ok(reply(session, await session.run(code), { approve: false }));
  expect(declined.output).toMatch(/ToolError: The user declined/);
  const replied = await ok(reply(session, await session.run(code), { reply: "Because." }));
  expect(replied.output).toContain('The user replied: "Because."');

  await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "model", wait_seconds: 0.2 }));
  const expired = await session.reaches(await session.run(code), "completed");
  expect(expired.output).toMatch(/ToolError: The question expired/);
});

test("after a reply a read is made anew, and the next run knows a reply that went into an answer", async () => {
  const states = ["unpaid", "paid"];
  const script = [
    python("print(shop.get_invoice())"),
    python('ask_user("Have you paid?")\nfinal_answer(shop.get_invoice())'),
    "By card.",
  ];
  const { session, model } = await setUpAgent(baton, {
    script,
    servers: { shop: [{ name: "get_invoice", handler: () => states.shift() }] },
  });
  const run = await ok(reply(session, await session.run(), { reply: "Yes, by card." }));
  expect(run.output).toBe("paid");
  await session.run("How did I pay?");
  expect(JSON.stringify(model.requests[2].messages)).toContain("Yes, by card.");
});

test("a tool or a function of the same name keeps it, if the model was not told", async () => {
  const tool = { name: "ask_user", inputSchema: takes({ text: "string" }), handler: () => "mine" };
  const { tenant, session } = await setUpAgent(baton, {
    script: runsItsInput,
    servers: { desk: [tool] },
  });
  expect((await session.run('print(ask_user(text="hi"))')).output).toContain("mine");

  await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "model", servers: [] }));
  const other = sessionOf(baton, tenant, "other");
  await other.run("def ask_user():\n    return 7\nprint(1)");
  expect((await other.run("print(ask_user())")).output).toContain("7");
});

test("a worker's native call asks through its conductor", async () => {
  const call = { tool_calls: [{ name: "ask_user", arguments: { question: "Which size?" } }] };
  const { tenant, session } = await setUpAgent(baton, {
    script: (request, at) => (at === 0 ? call : lastMessage(request)),
    agent: { calling: "json" },
  });
  const lead = { kind: "conductor", model: "model", workflow: "single" };
  await ok(tenant.put("/v1/agents/lead", { ...lead, workers: [{ agent: "agent" }] }));
  const run = await session.run("Order it.", { agent: "lead", user: "ada" });
  expect(run.waiting_for).toMatchObject([{ question: "Which size?", worker: "agent" }]);
  expect((await ok(reply(session, run, { reply: "Large" }))).output).toBe("Large");
});

test("on the OpenAI route the next message is the reply, and a repeat answers nothing else", async () => {
  const { tenant } = await setUpAgent(baton, {
    script: [python('final_answer(ask_user("First?") + ask_user("Second?"))')],
  });
  const say = async (...texts) => {
    const messages = texts.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));
    const { choices } = await ok(tenant.post("/v1/chat/completions", { model: "agent", messages }));
    return choices[0].message.content;
  };
  const first = await say("Go.");
  const second = await say("Go.", first, "a");
  expect([first, second]).toEqual([/^First\?/, /^Second\?/].map((x) => expect.stringMatching(x)));
  expect(await say("Go.", first, "a")).toBe(second);
  expect(await say("Go.", first, "a", second, "b")).toBe("ab");
});
