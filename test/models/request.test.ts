import { expect, test } from "vitest";
import { addressOf } from "../../src/api/endpoint-address.ts";
import { scriptedEndpoint } from "./scripted-endpoint.ts";

test("a request streams, asks for usage, bears the key and adds the endpoint's parameters", async () => {
  const parameters = { temperature: 0, stream: false, model: "other", tool_choice: "auto" };
  const model = await scriptedEndpoint(["ok"], { api_key: "sk-test\n", parameters });
  await model.ask();
  expect(model.headers[0].authorization).toBe("Bearer sk-test");
  expect(model.requests[0]).toEqual({
    model: "small",
    messages: [{ role: "user", content: "Go." }],
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: 4096,
    temperature: 0,
  });
});

test.each([
  ["http://127.0.0.1/v1/", "http://127.0.0.1/v1/chat/completions"],
  ["http://127.0.0.1/v1/chat/completions", "http://127.0.0.1/v1/chat/completions"],
  ["http://u:p@127.0.0.1/x?api-version=1", "http://127.0.0.1/x/chat/completions?api-version=1"],
])("the base_url %s leads to %s", (base_url, url) => {
  expect(addressOf({ base_url }).url).toBe(url);
});

test("a request may lower the cap and never raise it", async () => {
  const model = await scriptedEndpoint(["ok"], { max_output_tokens: 100 });
  await model.ask({ maxTokens: 10 });
  await model.ask({ maxTokens: 1000 });
  expect(model.requests.map((request) => request.max_tokens)).toEqual([10, 100]);
});

test.each([{ model: "o3-mini" }, { parameters: { max_completion_tokens: 4096 } }])(
  "%j gets its cap as max_completion_tokens",
  async (fields) => {
    const model = await scriptedEndpoint(["ok"], fields);
    await model.ask();
    expect(model.requests[0].max_completion_tokens).toBe(4096);
    expect(model.requests[0]).not.toHaveProperty("max_tokens");
  },
);

test("an endpoint that refuses max_tokens and stream_options is asked again without them", async () => {
  const model = await scriptedEndpoint((request) => {
    if (request.stream_options) return { status: 422, content: "extra field: stream_options" };
    const content = "'max_tokens' is not supported here; use 'max_completion_tokens'";
    return request.max_tokens ? { status: 400, content } : "ok";
  });
  expect((await model.ask()).text).toBe("ok");
  expect(model.requests[2].max_completion_tokens).toBe(4096);
});

test.each([
  ["llama.cpp", { grammar: "root ::= x" }],
  ["vllm", { structured_outputs: { grammar: "root ::= x" } }],
  [undefined, {}],
])("a grammar is sent in the dialect %s", async (constrained_decoding, expected) => {
  const model = await scriptedEndpoint(["x"], { constrained_decoding });
  await model.ask({ grammar: "root ::= x" });
  const { grammar, structured_outputs } = model.requests[0];
  expect({ grammar, structured_outputs }).toEqual(expected);
});

test("opaque fields survive storage and go back unchanged, to their provider only", async () => {
  const extra_content = { google: { thought_signature: "c2ln" } };
  const called = { name: "f", arguments: "{}" };
  const detail = { type: "reasoning.text", index: 0 };
  const chunks = [
    { reasoning_details: [{ ...detail, text: "Let me " }] },
    { reasoning_details: [{ ...detail, text: "see." }] },
    { reasoning_details: [{ ...detail, signature: "sig" }] },
    { tool_calls: [{ id: "a", function: called, extra_content }] },
  ];
  const gemini = await scriptedEndpoint([{ chunks }, "ok"]);
  const other = await scriptedEndpoint(["ok"]);
  const stored = JSON.parse(JSON.stringify((await gemini.ask()).message));
  await gemini.ask({ messages: [stored] });
  await other.ask({ messages: [stored] });

  const call = { id: "a", type: "function", function: called };
  expect(other.requests[0].messages).toEqual([
    { role: "assistant", content: "", tool_calls: [call] },
  ]);
  expect(gemini.requests[1].messages[0]).toEqual({
    role: "assistant",
    content: "",
    tool_calls: [{ ...call, extra_content }],
    reasoning_details: [{ ...detail, text: "Let me see.", signature: "sig" }],
  });
});

test("by default, reasoning_content goes back only with the tool calls that it led to", async () => {
  const chunks = [{ reasoning_content: "hm" }];
  const tool_calls = [{ name: "f", arguments: {} }];
  const model = await scriptedEndpoint([{ chunks, tool_calls }, { chunks }]);
  const messages = [(await model.ask()).message, (await model.ask()).message];
  await model.ask({ messages });
  expect(model.requests[2].messages.map((one) => one.reasoning_content)).toEqual(["hm", undefined]);
});

const functions = [{ name: "f", description: "", parameters: {} }];

test("a request with tools goes straight to gpt-5.6 with no reasoning, unless an effort was set", async () => {
  const plain = await scriptedEndpoint(["ok"], { model: "gpt-5.6-terra" });
  const parameters = { reasoning_effort: "high" };
  const set = await scriptedEndpoint(["ok"], { model: "gpt-5.6", parameters });
  await plain.ask({ functions });
  await plain.ask();
  await set.ask({ functions });
  const efforts = [...plain.requests, ...set.requests].map((one) => one.reasoning_effort);
  expect(efforts).toEqual(["none", undefined, "high"]);
});

test("DeepSeek's host gets every reply's reasoning back at the first try", async () => {
  const chunks = [{ reasoning_content: "hm" }, "ok"];
  const model = await scriptedEndpoint([{ chunks }], { base_url: "https://api.deepseek.com" });
  const options = { fetch: (_, init) => fetch(`${model.url}/chat/completions`, init) };
  const { message } = await model.ask({ functions }, options);
  const messages = [{ role: "assistant", content: "An example." }, message];
  await model.ask({ messages, functions }, options);
  await model.ask({ messages }, options);
  expect(
    model.requests.slice(1).map((request) => request.messages.map((one) => one.reasoning_content)),
  ).toEqual([
    [" ", "hm"],
    [undefined, undefined],
  ]);
});

test("a retired model's error says to name another", async () => {
  const model = await scriptedEndpoint([{ status: 410, content: "Gone" }]);
  await expect(model.ask()).rejects.toThrow("retired");
});
