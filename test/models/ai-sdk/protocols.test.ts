import { describe, expect, test, vi } from "vitest";
import { EndpointConfig } from "../../../src/api/endpoints.ts";
import { parseExact } from "../../../src/api/exact-json.ts";
import { complete } from "../../../src/models/complete.ts";
import { REPLY_CHARACTERS } from "../../../src/models/draft.ts";
import { endpointModel } from "../../../src/models/protocols.ts";
import { eventually } from "../../support/agents.ts";
import { scriptedEndpoint } from "../scripted-endpoint.ts";
import { PROTOCOLS, SIGNATURE, scriptedProvider, TOKENS } from "../scripted-providers.ts";

// The pauses between attempts are tested with `complete`.
vi.mock("node:timers/promises", () => ({ setTimeout: async () => {} }));

const user = (content: string) => ({ role: "user", content });
const functions = [{ name: "f", description: "", parameters: { type: "object" } }];

async function setUp(protocol: string, script, fields = {}) {
  const provider = await scriptedProvider(protocol, script);
  const endpoint = { name: "own", ...EndpointConfig.parse({ ...provider.endpoint, ...fields }) };
  const ask = async (request = {}) =>
    complete(
      await endpointModel(endpoint, fetch),
      { messages: [user("Go.")], ...request },
      { signal: new AbortController().signal },
    );
  return Object.assign(provider, { ask, endpoint });
}

/** Each provider's errors, as its documentation and its users' reports give them. */
const ERRORS = {
  anthropic: {
    overflow: {
      type: "invalid_request_error",
      message: "prompt is too long: 210000 tokens > 200000 maximum",
    },
    limit: {
      type: "rate_limit_error",
      message: "This request would exceed the rate limit of 30,000 input tokens per minute.",
    },
    signature: {
      type: "invalid_request_error",
      message: "messages.1.content.0: Invalid `signature` in `thinking` block",
    },
  },
  google: {
    overflow: {
      code: 400,
      message:
        "The input token count (1091639) exceeds the maximum number of tokens allowed (1048576).",
    },
    limit: { code: 429, status: "RESOURCE_EXHAUSTED", message: "You exceeded your current quota." },
    signature: { code: 400, message: "Corrupted thought signature." },
  },
  "openai-responses": {
    overflow: {
      code: "context_length_exceeded",
      message: "Your input exceeds the context window of this model.",
    },
    limit: { code: "rate_limit_exceeded", message: "Rate limit reached on tokens per min." },
    signature: {
      code: "invalid_encrypted_content",
      message: "The encrypted content could not be verified.",
    },
  },
};

describe.each(PROTOCOLS)("%s", (protocol) => {
  const errors = ERRORS[protocol];

  test.each([
    ["a rate limit", { status: 429, body: { error: errors.limit } }],
    ["a stream that stops early", { text: ["It is"], fault: "cut" }],
    ["an error after some text", { text: ["It is"], fault: "error" }],
    ["an error before any text", { fault: "error" }],
    ["silence", { text: ["It is"], fault: "hang" }],
  ])("after %s, the request is sent again", async (what, turn) => {
    const fields = what === "silence" ? { timeout_seconds: 0.5 } : {};
    const model = await setUp(protocol, [turn, { text: ["4", "2"] }], fields);
    expect(await model.ask()).toMatchObject({ text: "42", finish: "stop", attempt: 2 });
  });

  test.each([
    [
      { status: 400, body: { error: errors.overflow } },
      "context_overflow",
      errors.overflow.message,
    ],
    [{ status: 401, body: { error: { message: "bad key" } } }, "endpoint_rejected", "api_key"],
    [{ text: ["It"], ending: "filtered" }, "endpoint_rejected", "content filter"],
  ])("%j is final at once", async (turn, code, cause) => {
    const model = await setUp(protocol, [turn]);
    await expect(model.ask()).rejects.toMatchObject({
      code,
      message: expect.stringContaining(cause),
    });
    expect(model.requests).toHaveLength(1);
  });

  test("a reply over the limit is refused, and its connection closed", async () => {
    const model = await setUp(protocol, [
      { text: ["a".repeat(REPLY_CHARACTERS), "a"], fault: "hang" },
    ]);
    await expect(model.ask()).rejects.toMatchObject({ code: "endpoint_rejected" });
    await eventually(() => expect(model.hangUps).toBe(1));
  });

  test("a cut reply runs none of its calls", async () => {
    const model = await setUp(protocol, [{ calls: [["f", "{}"]], ending: "length" }]);
    const { finish, message } = await model.ask({ functions });
    expect([finish, message.tool_calls]).toEqual(["length", undefined]);
  });

  test("a tool's schema keeps its digits, with parameters or without", async () => {
    const schema = '{"type":"object","properties":{"id":{"maximum":18446744073709551615}}}';
    for (const fields of [{}, { parameters: { temperature: 0 } }]) {
      const model = await setUp(protocol, [{ text: ["ok"] }], fields);
      await model.ask({ functions: [{ ...functions[0], parameters: parseExact(schema) }] });
      expect(model.requests[0].text).toContain(schema);
    }
  });

  test("a signature goes only to the protocol that made it, and is dropped if that refuses it", async () => {
    const refusal = { status: 400, body: { error: errors.signature } };
    const model = await setUp(protocol, (sent) =>
      sent.includes(SIGNATURE) ? refusal : { thought: "Hm.", text: ["ok"] },
    );
    const messages = [user("Go."), (await model.ask()).message, user("Again.")];
    expect(await model.ask({ messages })).toMatchObject({ text: "ok", attempt: 2 });

    const chat = await scriptedEndpoint(["ok"], {
      base_url: model.endpoint.base_url,
      model: "scripted",
    });
    await chat.ask({ messages }, { fetch: (_, init) => fetch(chat.url, init) });
    expect(chat.requests[0].messages[1]).toEqual({ role: "assistant", content: "ok" });
  });

  test("another model's conversation goes on, with its blank messages and odd ids", async () => {
    const model = await setUp(protocol, [{ text: ["ok"] }]);
    const id = "functions.f:0";
    const echo = { provider: "elsewhere/other", fields: { reasoning: "not for this one" } };
    const messages = [
      user("Go."),
      { role: "assistant", content: "", tool_calls: [{ id, name: "f", arguments: "{}" }], echo },
      { role: "tool", tool_call_id: id, content: "" },
    ];
    await model.ask({ messages, functions });
    const { text } = model.requests[0];
    expect([text.match(/functions_f_0/g).length, text.match(/\(empty\)/g).length]).toEqual([2, 1]);
    expect(text).not.toMatch(/"text":""|not for this one/);
  });
});

test("parameters join the body in the provider's own words, and replace nothing of Baton's", async () => {
  const generationConfig = { temperature: 0, maxOutputTokens: 9999 };
  const parameters = {
    generationConfig,
    contents: [],
    tools: [{}],
    toolConfig: {},
    labels: { a: "b" },
  };
  const model = await setUp("google", [{ text: ["ok"] }], { parameters, model: "a?b#c" });
  await model.ask({ maxTokens: 100 });
  expect(model.requests[0].url).toBe("/v1/models/a%3Fb%23c:streamGenerateContent?alt=sse");
  expect(model.requests[0].body).toEqual({
    contents: [{ role: "user", parts: [{ text: "Go." }] }],
    generationConfig: { temperature: 0, maxOutputTokens: 100 },
    labels: { a: "b" },
  });
});

test("Anthropic is asked to cache the system prompt and a conversation, but not a lone question", async () => {
  const model = await setUp("anthropic", [{ text: ["ok"] }]);
  const system = { role: "system", content: "Rules." };
  const said = { role: "assistant", content: "ok" };
  await model.ask({ messages: [system, user("1")] });
  await model.ask({ messages: [system, user("1"), said, user("2"), said, user("3")] });
  const marked = ({ body }) =>
    [...body.system, ...body.messages.flatMap(({ content }) => content)]
      .filter(({ cache_control }) => cache_control?.type === "ephemeral")
      .map(({ text }) => text);
  expect(model.requests.map(marked)).toEqual([["Rules."], ["Rules.", "2", "3"]]);
});

test("Gemini's continuation is a cut reply, and no second request", async () => {
  const candidate = {
    content: { parts: [{ text: "So" }] },
    finishReason: "CONTINUATION",
    continuationToken: "t",
  };
  const body = `data: ${JSON.stringify({ candidates: [candidate] })}\n\n`;
  const model = await setUp("google", [{ status: 200, body }]);
  expect(await model.ask()).toMatchObject({ text: "So", finish: "length" });
  expect(model.requests).toHaveLength(1);
});

test.each(["OTHER", "LANGUAGE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"])(
  "what Gemini wrote before it gave up with %s is no answer",
  async (finishReason) => {
    const candidate = { content: { parts: [{ text: "The total is 1" }] }, finishReason };
    const body = `data: ${JSON.stringify({ candidates: [candidate] })}\n\n`;
    const model = await setUp("google", [{ status: 200, body }]);
    await expect(model.ask()).rejects.toMatchObject({
      code: "endpoint_unavailable",
      message: expect.stringContaining(finishReason),
    });
  },
);

test("Anthropic's refusal of a prompt and a cap that only together overflow is an overflow", async () => {
  const message =
    "input length and `max_tokens` exceed context limit: 198959 + 4096 > 200000, decrease input length or `max_tokens` and try again";
  const model = await setUp("anthropic", [{ status: 400, body: { error: { message } } }]);
  await expect(model.ask()).rejects.toMatchObject({ code: "context_overflow" });
});

test.each(["cut", "hang"])(
  "an Anthropic reply that does not finish (%s) costs the input that was reported, and all its output",
  async (fault) => {
    const { endpoint } = await setUp("anthropic", [{ text: ["word ".repeat(400)], fault }]);
    const request = { messages: [user("Go.")], endsEarly: async () => fault === "hang" };
    const model = await endpointModel(endpoint, fetch);
    const sending = model.prepare(request, new AbortController().signal, () => {});
    await sending.send().catch(() => {});
    expect(sending.used()).toEqual({
      input_tokens: TOKENS.input,
      cached_input_tokens: TOKENS.cached,
      cache_write_tokens: TOKENS.written,
      output_tokens: 500,
    });
  },
);

test("an endpoint that speaks another protocol is named as such", async () => {
  const chat = await scriptedEndpoint(["ok"], { protocol: "anthropic" });
  await expect(chat.ask()).rejects.toThrow('something other than the protocol "anthropic"');
});
