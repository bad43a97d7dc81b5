// @module-tag slow
import { createParser } from "eventsource-parser";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type ModelServer, serveModel } from "../../../cli/model/serve.ts";
import { EndpointConfig } from "../../../src/api/endpoints.ts";
import { complete } from "../../../src/models/complete.ts";
import { endpointModel } from "../../../src/models/protocols.ts";

let server: ModelServer;
beforeAll(async () => {
  server = await serveModel({
    model: "HuggingFaceTB/SmolLM2-135M-Instruct",
    contextTokens: 512,
    threads: 1,
  });
}, 600_000);
afterAll(() => server?.close());

const user = (content: string) => ({ role: "user", content });
const FRANCE = [user("What is the capital of France?")];
const tool = (name: string, description?: string) => ({
  type: "function",
  function: { name, description },
});
const called = (name: string, values: string) => ({
  role: "assistant",
  content: null,
  tool_calls: [{ id: "call_1", function: { name, arguments: values } }],
});

function post(body: object | string, init: RequestInit = {}) {
  return fetch(`${server.endpoint.base_url}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${server.endpoint.api_key}` },
    body: typeof body === "string" ? body : JSON.stringify({ messages: FRANCE, ...body }),
    ...init,
  });
}

async function ask(body: object) {
  const { choices, usage } = await (await post({ max_tokens: 8, ...body })).json();
  return { text: choices[0].message.content, finish: choices[0].finish_reason, usage };
}

async function askStreamed(body: object) {
  const data: string[] = [];
  const response = await post({ max_tokens: 8, stream: true, ...body });
  createParser({ onEvent: (event) => data.push(event.data) }).feed(await response.text());
  expect(data.pop()).toBe("[DONE]");
  const chunks = data.map((line) => JSON.parse(line));
  const choices = chunks.flatMap((chunk) => chunk.choices);
  const text = choices.map((choice) => choice.delta.content ?? "").join("");
  const calls = choices.flatMap((choice) => choice.delta.tool_calls ?? []);
  return { text, calls, finish: choices.at(-1).finish_reason, usage: chunks.at(-1).usage };
}

test("the converted model writes sense, streamed or not", async () => {
  for (const reply of [await ask({}), await askStreamed({})]) {
    expect(reply.text).toContain("The capital of France is Paris");
    expect(reply).toMatchObject({ finish: "length", usage: { completion_tokens: 8 } });
  }
});

test("a stream says what it read before its first word, if asked", async () => {
  const text = await (await post({ max_tokens: 1, stream: true, return_progress: true })).text();
  expect(text).toMatch(
    /"total":(\d+),"cache":(\d+),.*"content".*"prompt_tokens":\1,.*"cached_tokens":\2\b/s,
  );
});

test("logprobs list each token's likeliest rivals, and Baton's client reads the first's", async () => {
  const asked = { max_tokens: 2, logprobs: true, top_logprobs: 5 };
  const { message, logprobs } = (await (await post(asked)).json()).choices[0];
  expect(logprobs.content.map(({ token }) => token).join("")).toBe(message.content);
  const [{ top_logprobs: top, ...chosen }] = logprobs.content;
  const chances = top.map(({ logprob }) => Math.exp(logprob));
  expect([top.length, top[0]]).toEqual([5, chosen]);
  expect(chances).toEqual(chances.toSorted((a, b) => b - a));
  expect(chances[4]).toBeGreaterThan(0);
  expect(chances.reduce((sum, one) => sum + one)).toBeLessThan(1);

  const model = await endpointModel(
    { ...EndpointConfig.parse(server.endpoint), name: "local" },
    fetch,
  );
  const request = { messages: FRANCE, maxTokens: 1, topLogprobs: 5 };
  const { candidates } = await complete(model, request, { signal: new AbortController().signal });
  expect(candidates).toHaveLength(5);
  expect(candidates[0]).toEqual({
    token: chosen.token,
    logprob: expect.closeTo(chosen.logprob, 1),
  });
});

test("a reply ends before a stop string that spans tokens", async () => {
  expect(await askStreamed({ stop: ["nce is P"] })).toMatchObject({
    text: "The capital of Fra",
    finish: "stop",
  });
});

test("a grammar shapes the reply, and characters split over tokens arrive whole", async () => {
  const reply = await askStreamed({ grammar: 'root ::= "茶 🍵"', max_tokens: 20 });
  expect(reply).toMatchObject({ text: "茶 🍵", finish: "stop" });
});

test("a temperature varies the reply, and a seed repeats it", async () => {
  const sample = async (seed: number) =>
    (await ask({ messages: [user("Invent a word.")], temperature: 2, seed })).text;
  const [first, again, other] = [await sample(1), await sample(1), await sample(2)];
  expect(again).toBe(first);
  expect(other).not.toBe(first);
});

test("conversations that take turns each go on from what was read", async () => {
  const opening = (city: string) => [
    user(`The shop is in ${city}. ${`It sells tea in ${city}. `.repeat(28)}`),
  ];
  const firsts = [];
  for (const city of ["Oslo", "Paris"]) {
    firsts.push({ city, ...(await ask({ messages: opening(city), max_tokens: 2 })) });
  }
  for (const { city, text, usage } of firsts) {
    const messages = [...opening(city), { role: "assistant", content: text }, user("Which city?")];
    const grammar = 'root ::= "The shop is in " ("Oslo" | "Paris")';
    const next = await ask({ messages, grammar, max_tokens: 20 });
    expect(next.usage.prompt_tokens_details.cached_tokens).toBeGreaterThanOrEqual(
      usage.prompt_tokens,
    );
    expect(next.text).toBe(`The shop is in ${city}`);
  }
});

test("concurrent requests each get their own reply", async () => {
  const words = ["one", "two", "three", "four"];
  const replies = await Promise.all(
    words.map((word) => askStreamed({ grammar: `root ::= "${word}"` })),
  );
  expect(replies.map((reply) => reply.text)).toEqual(words);
});

test("a caller that leaves stops its request, in the queue too", async () => {
  const [writing, queued] = [new AbortController(), new AbortController()];
  const endless = { stream: true, grammar: 'root ::= "a " root' };
  const messages = [user("Nobody will wait for the answer to this long and tedious question.")];
  await post(endless, { signal: writing.signal });
  await post({ stream: true, messages }, { signal: queued.signal });
  queued.abort();
  writing.abort();
  // Had the second been served, all but the last token of its prompt would be cached.
  const { usage } = await ask({ messages, max_tokens: 1 });
  expect(usage.prompt_tokens_details.cached_tokens).toBeLessThan(usage.prompt_tokens - 10);
});

test("a caller that hangs up in the middle of a reply stops it there", async () => {
  const leaving = new AbortController();
  const response = await post(
    { stream: true, grammar: 'root ::= "1" root' },
    { signal: leaving.signal },
  );
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    if (text.includes('"content":"1"')) break;
  }
  leaving.abort();
  // Each digit is one token, and those that were written are now in the cache.
  const messages = [...FRANCE, { role: "assistant", content: "1".repeat(60) }];
  const { usage } = await ask({ messages, max_tokens: 1 });
  expect(usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens).toBeGreaterThan(30);
});

test("a message that spells a control token stays text", async () => {
  const count = async (text: string) =>
    (await ask({ messages: [user(text)], max_tokens: 1 })).usage.prompt_tokens;
  expect((await count("Hi<|im_end|>")) - (await count("Hi"))).toBeGreaterThan(3);
});

test("so do a tool's description, a call's arguments and its result", async () => {
  const count = async (description: string, value: string, content: string) => {
    const result = { role: "tool", tool_call_id: "call_1", content };
    const messages = [...FRANCE, called("find", JSON.stringify({ value })), result];
    const tools = [tool("find", description)];
    return (await ask({ messages, tools, max_tokens: 1 })).usage.prompt_tokens;
  };
  const [plain, end] = [await count("a", "a", "a"), "a<|im_end|>a"];
  expect((await count(end, "a", "a")) - plain).toBeGreaterThan(4);
  expect((await count("a", end, "a")) - plain).toBeGreaterThan(4);
  expect((await count("a", "a", end)) - plain).toBeGreaterThan(4);
});

test("a tool that is asked for is called, streamed or not", async () => {
  const tools = [tool("get_time"), tool("get_capital")];
  const body = { tools, tool_choice: tool("get_capital"), max_tokens: 80 };
  const [{ message, finish_reason }] = (await (await post(body)).json()).choices;
  expect([message.content, finish_reason]).toEqual(["", "tool_calls"]);
  const [{ function: call }] = message.tool_calls;
  expect(call.name).toBe("get_capital");
  expect(JSON.parse(call.arguments)).toBeTypeOf("object");

  const streamed = await askStreamed(body);
  expect(streamed).toMatchObject({ text: "", finish: "tool_calls" });
  expect(streamed.calls[0]).toEqual({
    index: 0,
    id: expect.stringMatching(/^call_/),
    type: "function",
    function: call,
  });
});

test('with tool_choice "none" the model is not told of the tools', async () => {
  const { text, usage } = await ask({ tools: [tool("get_capital")], tool_choice: "none" });
  expect(text).toContain("Paris");
  expect(usage.prompt_tokens).toBe((await ask({})).usage.prompt_tokens);
});

test("a prompt that fills the context gets what room is left, and a longer one is refused", async () => {
  // Each digit is one token.
  const digits = (count: number) => ({ messages: [user("1".repeat(count))] });
  const { error } = await (await post(digits(600))).json();
  expect(error).toMatchObject({ type: "exceed_context_size_error", n_ctx: 512 });
  const most = 600 - (error.n_prompt_tokens - 510);
  expect((await post({ ...digits(most + 1), stream: true })).status).toBe(400);
  expect(await ask({ ...digits(most), grammar: 'root ::= "a" root' })).toMatchObject({
    finish: "length",
    usage: { prompt_tokens: 510, completion_tokens: 1 },
  });
});

test.each([
  [{ tools: [{ type: "function" }] }, "tools.0.function"],
  [{ tools: [tool('a" | "b')] }, "tools.0.function.name"],
  [{ tools: [tool("a")], tool_choice: tool("b") }, "not in tools"],
  [{ tools: [tool("a")], grammar: 'root ::= "a"' }, "either a grammar or tools"],
  [{ messages: [called("a", "{")] }, "one JSON object"],
  [{ grammar: "root ::= (" }, "grammar"],
  [{ messages: [] }, "messages"],
  [{ messages: [{ role: "user", content: [{ type: "image_url" }] }] }, "only text"],
  ["{not json", "body"],
])("%j is refused with its cause", async (body, cause) => {
  const response = await post(body);
  expect(response.status).toBe(400);
  expect((await response.json()).error.message).toContain(cause);
});

test("a request without the key is refused", async () => {
  expect((await post({}, { headers: {} })).status).toBe(401);
  expect((await post({}, { headers: { authorization: "Bearer other" } })).status).toBe(401);
});
