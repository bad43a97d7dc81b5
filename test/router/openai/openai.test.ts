import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, streamText } from "ai";
import * as fc from "fast-check";
import { lexer } from "marked";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { progressOf } from "../../../src/router/run-wording.ts";
import { sessionNamed, startRig } from "../../durability/rig.ts";
import {
  batonForFile,
  conversationOf,
  eventually,
  gate,
  lastMessage,
  ok,
  python,
  runsItsInput,
  sessionOf,
  setUpAgent,
} from "../../support/agents.ts";

const baton = batonForFile();
const user = (content) => ({ role: "user", content });
const REFUND = { servers: { shop: [{ name: "refund" }] } };
const refundsThen = (reply) => (request) =>
  conversationOf(request).length === 1 ? python("shop.refund(order=7)") : reply;

async function setUp(options) {
  const made = await setUpAgent(baton, options);
  const settings = { baseURL: `${baton.url}/v1`, apiKey: made.tenant.key };
  const openai = new OpenAI(settings);
  const provider = createOpenAICompatible({ name: "baton", includeUsage: true, ...settings });
  const ask = (messages, fields?, requestOptions?) =>
    openai.chat.completions.create(
      { model: "agent", messages: [messages].flat(), ...fields },
      requestOptions,
    );
  const answer = async (...args) => (await ask(...args)).choices[0].message.content;
  const sessions = async () => (await ok(made.tenant.get("/v1/sessions"))).data;
  return { ...made, openai, sdkModel: provider("agent"), ask, answer, sessions };
}

test("only the answer is content, the progress is reasoning, and the usage is the whole run's", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10 };
  const script = [
    { content: `I will add.\n${python("print(40 + 2)")}`, reasoning: "Hmm.", usage },
    { content: "It is 42.", usage },
  ];
  const { ask, sessions, model } = await setUp({ script });
  const { data, response } = await ask(user("Add them.")).withResponse();
  expect(data).toMatchObject({
    object: "chat.completion",
    model: "agent",
    choices: [{ finish_reason: "stop", message: { role: "assistant", content: "It is 42." } }],
    usage: { prompt_tokens: 200, completion_tokens: 20, total_tokens: 220 },
  });
  expect(data.choices[0].message.reasoning_content).toBe(
    `Hmm.\n\n${python("print(40 + 2)")}\n\n\`\`\`text\n42\n\`\`\``,
  );
  expect(lastMessage(model.requests[0])).toBe("Add them.");
  const [{ name }] = await sessions();
  expect(name).toMatch(/^temp:chat-/);
  expect(response.headers.get("x-baton-session")).toBe(name);
});

test("a stream shows progress while the run goes on, and a retried attempt doubles no text", async () => {
  const held = gate();
  const replies = [python("1 + 1"), { chunks: ["It ", "is"], finish_reason: null }, "It is 2."];
  const script = async (_, at) => (at === 1 && (await held.opened)) || replies[at];
  const { openai } = await setUp({ script });
  const stream = openai.chat.completions.stream({
    model: "agent",
    messages: [user("Add.")],
    stream_options: { include_usage: true },
  });
  const chunks = [];
  for await (const chunk of stream) {
    chunks.push(chunk);
    if (chunk.choices[0]?.delta.reasoning_content) held.open();
  }
  expect((await stream.finalChatCompletion()).choices[0].message.content).toBe("It is 2.");
  expect(JSON.stringify(chunks).match(/It /g)).toHaveLength(1);
  expect(chunks.at(-1)).toMatchObject({ choices: [], usage: { total_tokens: expect.any(Number) } });
});

test("a quiet stream gets keep-alives", async () => {
  const held = gate();
  const { ask } = await setUp({ script: () => held.opened.then(() => "Late.") });
  const response = await ask(user("Wait."), { stream: true }).asResponse();
  let text = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (text.includes("\n: keep-alive\n\n")) held.open();
  }
  expect(text).toMatch(/"content":"Late\.".*data: \[DONE\]\n\n$/s);
});

test("the AI SDK gets text, reasoning and usage, from a conductor too", async () => {
  const { sdkModel, tenant } = await setUp({ script: ["Draft.", "Fine.", "Final."] });
  const team = { kind: "conductor", workers: [{ model: "model" }], workflow: "self_reflection" };
  await ok(tenant.put("/v1/agents/agent", { ...team, model: "model" }));
  const streamed = streamText({ model: sdkModel, prompt: "Write." });
  expect(await streamed.text).toBe("Final.");
  expect(await streamed.reasoningText).toContain("Step 2 goes to model.");
  expect((await streamed.usage).totalTokens).toBeGreaterThan(0);
  expect((await generateText({ model: sdkModel, prompt: "Write." })).text).toBe("Final.");
});

test("a request that stands alone gives the agent its instructions and history, and nothing of another", async () => {
  const { answer, model } = await setUp({ script: ["Yes."] });
  const picture = { type: "image_url", image_url: { url: "data:," } };
  const text = (text) => ({ type: "text", text });
  const always = { temperature: 1, max_tokens: 5, user: "u", n: 1, stop: null, tools: [] };
  await answer(user("A secret."));
  await answer(
    [
      { role: "developer", content: [text("Be brief.")] },
      user([text("I am Ada."), picture]),
      { role: "assistant", content: null, tool_calls: [] },
      { role: "assistant", content: "Hello." },
      user([text("Who"), text("am I?")]),
    ],
    { ...always, tool_choice: "auto", response_format: { type: "text" } },
  );
  expect(model.requests[1].messages.slice(1)).toEqual([
    user(
      [
        "Instructions for this conversation:\nBe brief.",
        "The conversation so far:\nUser: I am Ada.\n[image_url, left out]",
        "Assistant: Hello.",
        "The user's new message:\nWho\nam I?",
      ].join("\n\n"),
    ),
  ]);
});

test("with a session's header only the new message is the input, and variables last", async () => {
  const { answer, tenant } = await setUp({ script: runsItsInput });
  const headers = { "X-Baton-Session": "user-1" };
  const history = [{ role: "system", content: "Be brief." }, user("x = 41")];
  history.push({ role: "assistant", content: await answer(history, {}, { headers }) });
  expect(await answer([...history, user("x + 1")], {}, { headers })).toBe("Output: 42");
  const queued = await sessionOf(baton, tenant, "user-1").events("run.queued");
  expect(queued.map(({ input }) => input)).toEqual(["x = 41", "x + 1"]);
});

test("what cannot be done is refused with its cause, and starts nothing", async () => {
  const { ask, sessions } = await setUp({ script: ["Yes."] });
  const audio = user([{ type: "input_audio", input_audio: {} }]);
  for (const [asked, status, message] of [
    [() => ask(audio), 400, 'type "input_audio"'],
    [() => ask(user(" ")), 400, "empty"],
    [() => ask([user("Hi"), { role: "assistant", content: "I" }]), 400, 'role is "user"'],
    [() => ask(user("Hi"), { n: 2 }), 400, "one answer"],
    [() => ask(user("Hi"), { tool_choice: "required" }), 400, "its own tools"],
    [() => ask(Array(10_001).fill(user("Hi"))), 400, "10000"],
    [() => ask(user("Hi"), {}, { headers: { "x-baton-session": "a/b" } }), 400, "X-Baton-Session"],
    [() => ask(user("Hi"), { model: "gpt-4o", stream: true }), 404, "gpt-4o"],
    [() => ask(user(`continue run_${"0".repeat(32)}`)), 404, "erased"],
  ]) {
    await expect(asked()).rejects.toMatchObject({
      status,
      type: "invalid_request_error",
      message: expect.stringContaining(message),
    });
  }
  expect(await sessions()).toEqual([]);
  const stranger = new OpenAI({ baseURL: `${baton.url}/v1`, apiKey: "sk-wrong" });
  await expect(stranger.models.list()).rejects.toMatchObject({ type: "authentication_error" });
});

test("a history too long for the model is an error that says so", async () => {
  const { ask } = await setUp({
    script: [{ status: 400, content: "This model's maximum context length is 8192 tokens." }],
  });
  const history = [user("word ".repeat(20_000)), { role: "assistant", content: "I see." }];
  await expect(ask([...history, user("Well?")])).rejects.toMatchObject({
    status: 424,
    code: "context_overflow",
  });
});

test("whatever a cell prints stays inside its block of progress", async () => {
  const pieces = fc.array(fc.constantFrom("`", "```", "\n", "text", "# a", "<b>", " "));
  const staysInside = fc.property(pieces, (output) => {
    const event = { type: "cell.finished", output: `x${output.join("")}x` };
    expect([...lexer(progressOf(event))]).toMatchObject([{ type: "code", text: event.output }]);
  });
  await fc.assert(staysInside, { seed: 1 });
});

test("a spent budget is final, and a rate limit says when to come back", async () => {
  const spent = await setUp({ script: [], settings: { limits: { tokens_per_month: 0 } } });
  const refusal = await spent.ask(user("Hi")).catch((error) => error);
  expect([refusal.status, refusal.type]).toEqual([429, "insufficient_quota"]);
  expect(refusal.headers.get("x-should-retry")).toBe("false");

  const busy = await setUp({ script: ["Yes."], settings: { limits: { runs_per_minute: 1 } } });
  await busy.ask(user("Hi"));
  const { headers } = await busy.ask(user("Hi"), {}, { maxRetries: 0 }).catch((error) => error);
  expect(headers.get("x-should-retry")).toBe("true");
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(0);
});

test("a failed run is an error in both libraries, streamed or not, and neither repeats it", async () => {
  const { ask, sdkModel, mcp } = await setUp({ ...REFUND, script: refundsThen({ status: 401 }) });
  const message = expect.stringContaining('already taken effect: shop/refund {"order":7}.');
  const failure = { code: "endpoint_rejected", message };
  await expect(ask(user("Refund."))).rejects.toMatchObject({ status: 424, ...failure });
  const stream = await ask(user("Refund."), { stream: true });
  await expect(Array.fromAsync(stream)).rejects.toMatchObject(failure);
  await expect(generateText({ model: sdkModel, prompt: "Refund." })).rejects.toMatchObject({
    data: { error: failure },
  });
  const errors = [];
  const onError = ({ error }) => errors.push(error);
  await streamText({ model: sdkModel, prompt: "Refund.", onError }).consumeStream();
  expect(errors[0]).toMatchObject(failure);
  expect(mcp.shop.calls).toHaveLength(4);
});

test.each([{}, { "X-Baton-Session": "user-1" }])(
  "a request that the library sends again after a lost reply joins its run (%o)",
  async (headers) => {
    const { openai, mcp } = await setUp({ ...REFUND, script: refundsThen("Refunded.") });
    let sent = 0;
    const lossy = openai.withOptions({
      async fetch(url, init) {
        const response = await fetch(url, init);
        if (sent++ === 0) throw new TypeError("The connection was lost.");
        return response;
      },
    });
    const body = { model: "agent", messages: [user("Refund.")] };
    const retried = await lossy.chat.completions.create(body, { headers });
    expect([retried.choices[0].message.content, sent]).toEqual(["Refunded.", 2]);
    expect(mcp.shop.calls).toHaveLength(1);
    expect((await openai.chat.completions.create(body, { headers })).id).not.toBe(retried.id);
  },
);

test("an Idempotency-Key starts one run, and takes no other body", async () => {
  const { ask, model } = await setUp({ script: ["Yes."] });
  const options = { headers: { "Idempotency-Key": "order-7" } };
  const [first, second] = await Promise.all([1, 2].map(() => ask(user("Hi"), {}, options)));
  expect([second.id, model.requests.length]).toEqual([first.id, 1]);
  await expect(ask(user("Bye"), {}, options)).rejects.toMatchObject({ status: 409 });
});

test("a run that needs approval says how to give it, takes none from the chat, and is then collected", async () => {
  const agent = { approve: ["shop/*"] };
  const { answer, tenant, mcp } = await setUp({ ...REFUND, agent, script: refundsThen("Done.") });
  const notice = await answer(user("Refund."));
  expect(notice).toContain("shop/refund needs approval");
  expect(notice).toContain('{"order":7}');
  const history = [user("Refund."), { role: "assistant", content: notice }];
  expect(await answer([...history, user("I approve.")])).toBe(notice);
  expect(mcp.shop.calls).toEqual([]);

  const [, route, body] = new RegExp(`POST ${baton.url}(\\S+)\n(.+)`).exec(notice);
  await ok(tenant.post(route, body));
  expect(await answer([...history, user("Go on.")])).toBe("Done.");
  expect(await answer(user(/continue run_\w+/.exec(notice)[0]))).toBe("Done.");
  expect(mcp.shop.calls).toHaveLength(1);
});

test("a message behind a run that waits is told so, and is answered in its turn", async () => {
  const agent = { approve: ["shop/*"] };
  const { answer, session } = await setUp({ ...REFUND, agent, script: refundsThen("Done.") });
  const waiting = await session.run("Refund.");
  const options = { headers: { "X-Baton-Session": "main" } };
  const notice = await answer(user("And now?"), {}, options);
  expect(notice).toContain("an earlier run in its session waits");
  await session.cancel(waiting);
  expect(await answer(user(/continue run_\w+/.exec(notice)[0]), {}, options)).toBe("Done.");
});

test("a run goes on when its caller leaves", async () => {
  const held = gate();
  const { ask, tenant } = await setUp({ script: () => held.opened.then(() => "Late.") });
  const { data, response } = await ask(user("Wait."), { stream: true }).withResponse();
  for await (const _ of data) break;
  held.open();
  const session = sessionOf(baton, tenant, response.headers.get("x-baton-session"));
  await eventually(async () => expect(await session.events("run.completed")).toHaveLength(1));
});

test("a stream goes on across a reset of its session, with nothing said twice", async () => {
  const rig = await startRig();
  onTestFinished(rig.close);
  const resets = async (_, at) => {
    if (at === 1) await rig.abort(sessionNamed("main"));
    return at === 0 ? python("shop.refund(order=7)") : "Refunded.";
  };
  const { tenant, mcp, model } = await setUpAgent(rig, { ...REFUND, script: resets });
  const stream = new OpenAI({
    baseURL: `${rig.url}/v1`,
    apiKey: tenant.key,
  }).chat.completions.stream(
    { model: "agent", messages: [user("Refund.")] },
    { headers: { "X-Baton-Session": "main" } },
  );
  const chunks = JSON.stringify(await Array.fromAsync(stream));
  expect(chunks.match(/Calling shop|Refunded/g)).toEqual(["Calling shop", "Refunded"]);
  expect([mcp.shop.calls.length, model.requests.length]).toEqual([1, 3]);
});

test("the models are the agents, for a key that may only run too", async () => {
  const { tenant } = await setUp({ script: [], agent: { description: "Helps." } });
  const { key } = await ok(tenant.post("/v1/keys", { role: "run" }));
  const { models } = new OpenAI({ baseURL: `${baton.url}/v1`, apiKey: key });
  const model = { id: "agent", object: "model", created: 0, owned_by: "baton" };
  expect(await Array.fromAsync(models.list())).toEqual([{ ...model, description: "Helps." }]);
  expect(await models.retrieve("agent")).toMatchObject(model);
  await expect(models.retrieve("other")).rejects.toBeInstanceOf(OpenAI.NotFoundError);
});
