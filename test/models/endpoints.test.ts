import { describe, expect, test } from "vitest";
import { batonForFile, eventually, ok, python, setUpAgent, takes } from "../support/agents.ts";
import { PROTOCOLS, SIGNATURE, scriptedProvider, TOKENS } from "./scripted-providers.ts";

const OPERATORS_KEY = "a-key-of-the-operator";
const baton = batonForFile({
  bindings: {
    ANTHROPIC_API_KEY: OPERATORS_KEY,
    GOOGLE_GENERATIVE_AI_API_KEY: OPERATORS_KEY,
    OPENAI_API_KEY: OPERATORS_KEY,
  },
});

const price = { input: 10, output: 100, cached_input: 1 };
const secrets = { api_key: "sk-the-secret-key", headers: { "X-Gateway": "Bearer gateway-secret" } };

const WIRE = {
  anthropic: {
    url: "/v1/messages?region=eu",
    headers: { "x-api-key": secrets.api_key, "anthropic-version": "2023-06-01" },
    signed: (body) => body.messages.at(-2).content[0],
    signature: { type: "thinking", thinking: "Look them up.", signature: SIGNATURE },
    cost: 100 * 10 + 600 * 1 + 300 * 12.5 + 50 * 100,
  },
  google: {
    url: "/v1/models/scripted:streamGenerateContent?alt=sse&region=eu",
    headers: { "x-goog-api-key": secrets.api_key },
    signed: (body) => [body.contents.at(-2).parts[0], body.contents.at(-1).parts.length],
    signature: [{ functionCall: { name: "shop__order" }, thoughtSignature: SIGNATURE }, 2],
    cost: 400 * 10 + 600 * 1 + 50 * 100,
  },
  "openai-responses": {
    url: "/v1/responses?region=eu",
    headers: { authorization: `Bearer ${secrets.api_key}` },
    signed: (body) => [body.store, body.input.find(({ type }) => type === "reasoning")],
    signature: [false, { encrypted_content: SIGNATURE }],
    cost: 400 * 10 + 600 * 1 + 50 * 100,
  },
};

describe.each(PROTOCOLS)("an agent on the protocol %s", (protocol) => {
  const wire = WIRE[protocol];

  test("makes native calls with exact digits, sends signatures back, and pays less for the cache", async () => {
    const id = "12345678901234567891";
    const calls = [
      ["shop__order", `{"id":${id}}`],
      ["shop__order", '{"id":2}'],
    ];
    const provider = await scriptedProvider(protocol, [
      { thought: "Look them up.", calls },
      { text: ["Both ", "shipped."] },
    ]);
    const order = {
      name: "order",
      inputSchema: takes({ id: "integer" }),
      annotations: { readOnlyHint: true },
      handler: () => "shipped",
    };
    const base_url = `${provider.endpoint.base_url}?region=eu`;
    const { session, tenant } = await setUpAgent(baton, {
      script: [],
      servers: { shop: [order] },
      agent: { calling: "json", loading: "eager" },
      endpoint: { ...provider.endpoint, base_url, price, ...secrets },
    });
    const run = await session.run(`Where are the orders ${id} and 2?`);
    expect(run.error ?? run.output).toBe("Both shipped.");

    const [, { url, headers, text, body }] = provider.requests;
    expect({ url, headers }).toMatchObject({
      url: wire.url,
      headers: { ...wire.headers, "x-gateway": "Bearer gateway-secret", "user-agent": "Baton" },
    });
    expect(text).toMatch(new RegExp(`id\\\\?":${id}`));
    expect(wire.signed(body)).toMatchObject(wire.signature);
    expect((await session.events("model.replied"))[0].reasoning).toBe("Look them up.");
    expect(run.usage).toMatchObject({
      input_tokens: 2 * TOKENS.input,
      cached_input_tokens: 2 * TOKENS.cached,
      output_tokens: 2 * TOKENS.output,
      tool_calls: 2,
    });
    expect(run.usage.cache_write_tokens).toBe(
      protocol === "anthropic" ? 2 * TOKENS.written : undefined,
    );
    expect(run.usage.cost).toBeCloseTo((2 * wire.cost) / 1e6, 9);
    await eventually(async () =>
      expect((await ok(tenant.get("/v1/usage"))).total.cost).toBeCloseTo(run.usage.cost, 9),
    );
  });

  test("hangs up on a reply that runs on, and sends no key of the operator's", async () => {
    const text = [
      python("final_answer(6 * 7)"),
      "\nOutput:\n42\n",
      "So the answer is plain. ".repeat(40),
    ];
    const provider = await scriptedProvider(protocol, [{ text, fault: "hang" }]);
    const { session } = await setUpAgent(baton, { script: [], endpoint: provider.endpoint });
    expect((await session.run()).output).toBe(42);
    await eventually(() => expect(provider.hangUps).toBe(1));
    const { headers } = provider.requests[0];
    expect(JSON.stringify(headers)).not.toContain(OPERATORS_KEY);
    expect(Object.keys(headers).filter((name) => /key|authorization/.test(name))).toEqual([]);
  });

  test("reports a refusal without the secrets that it quotes", async () => {
    const error = { message: `${secrets.api_key} and gateway-secret are wrong` };
    const provider = await scriptedProvider(protocol, [{ status: 401, body: { error } }]);
    const endpoint = { ...provider.endpoint, ...secrets };
    const { session } = await setUpAgent(baton, { script: [], endpoint });
    const { body } = await session.post("Go.");
    expect(body.error).toMatchObject({
      code: "endpoint_rejected",
      message: expect.stringContaining("[redacted] and [redacted] are wrong"),
    });
  });
});

test("on Chat Completions, headers are sent and never shown, and cached tokens have their price", async () => {
  const prompt_tokens_details = { cached_tokens: 600 };
  const usage = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details };
  const headers = { ...secrets.headers, Authorization: "Basic b3du" };
  const { session, model, tenant } = await setUpAgent(baton, {
    script: [{ content: "Done.", usage }],
    endpoint: { price, ...secrets, headers },
  });
  const run = await session.run();
  expect(run.usage).toMatchObject({ cached_input_tokens: 600, cost: 0.0096 });
  expect(model.headers[0]).toMatchObject({
    "x-gateway": "Bearer gateway-secret",
    authorization: "Basic b3du",
  });
  const shown = await ok(tenant.get("/v1/endpoints/model"));
  expect(shown.header_names).toEqual(["X-Gateway", "Authorization"]);
  const exported = await ok(tenant.get(`${session.path}/export`));
  expect(JSON.stringify([shown, exported])).not.toMatch(/gateway-secret|b3du|sealed_headers/);
});

test("a change keeps the key and headers for another port of this machine, but for no other host", async () => {
  const { session, model, tenant } = await setUpAgent(baton, {
    script: ["Done."],
    endpoint: { ...secrets, base_url: "http://localhost:1/v1" },
  });
  const save = (fields) => tenant.patch("/v1/endpoints/model", fields);
  const moved = await save({ base_url: "https://elsewhere.example/v1" });
  expect([moved.status, moved.body.error.message]).toEqual([
    400,
    expect.stringContaining("another host"),
  ]);
  await ok(save({ base_url: model.url }));
  await session.run();
  expect(model.headers[0]).toMatchObject({
    authorization: `Bearer ${secrets.api_key}`,
    "x-gateway": "Bearer gateway-secret",
  });
  expect(await ok(save({ base_url: model.url, api_key: "" }))).toMatchObject({
    has_api_key: false,
    header_names: ["X-Gateway"],
  });
});

test("a native call reaches a parameter whose name Anthropic refuses", async () => {
  const provider = await scriptedProvider("anthropic", [
    { calls: [["shop__list", '{"page_size_":5}']] },
    { text: ["Done."] },
  ]);
  const received = [];
  const inputSchema = takes({ "page[size]": "integer" });
  const { session } = await setUpAgent(baton, {
    script: [],
    servers: { shop: [{ name: "list", inputSchema, handler: (args) => received.push(args) }] },
    agent: { calling: "json", loading: "eager", allow: ["shop/list"] },
    endpoint: provider.endpoint,
  });
  await session.run("List 5.");
  expect(JSON.stringify(provider.requests[0].body.tools)).not.toContain("page[size]");
  expect(received).toEqual([{ "page[size]": 5 }]);
});

test.each([
  [{ protocol: "claude" }, "protocol"],
  [{ headers: { "X-A": "one\r\nX-B: two" } }, "one line"],
  [{ headers: { Host: "elsewhere" } }, "Baton sets"],
  [
    { headers: Object.fromEntries(Array.from({ length: 33 }, (_, at) => [`X-${at}`, ""])) },
    "at most 32",
  ],
  [{ protocol: "google", constrained_decoding: "vllm" }, "takes a grammar"],
])("an endpoint with %j is refused", async (fields, cause) => {
  const tenant = await baton.createTenant();
  const config = { base_url: "http://127.0.0.1:1/v1", model: "scripted", ...fields };
  const { status, body } = await tenant.put("/v1/endpoints/bad", config);
  expect([status, body.error.message]).toEqual([400, expect.stringContaining(cause)]);
});
