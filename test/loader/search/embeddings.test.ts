import { expect, onTestFinished, test } from "vitest";
import { batonForFile, eventually, gate, ok } from "../../support/agents.ts";
import { startBaton } from "../../support/baton.ts";
import { startMcpServer } from "../../support/mcp-server.ts";
import { startScriptedEmbeddings } from "../../support/scripted-embeddings.ts";

const shared = batonForFile();
const TOOLS = [
  { name: "forecast", description: "Predicts rain" },
  { name: "cook", description: "Gives a recipe" },
  { name: "bill", description: "Sends an invoice" },
];
const fillers = (length) => Array.from({ length }, (_, at) => ({ name: `filler${at}` }));

async function setUp({ baton = shared, tools = TOOLS, endpoint = {}, settings = {} } = {}) {
  const embeddings = await startScriptedEmbeddings();
  onTestFinished(embeddings.close);
  const tenant = await baton.createTenant(settings);
  const config = {
    base_url: embeddings.url,
    model: "scripted",
    api_key: "hush-hush-key",
    ...endpoint,
  };
  const list = async (listed) => {
    const server = await startMcpServer({ tools: listed });
    onTestFinished(server.close);
    await ok(tenant.put("/v1/servers/home", { url: server.url }));
  };
  await ok(tenant.put("/v1/endpoints/small", config));
  await list(tools);
  const status = () => ok(tenant.get("/v1/search"));
  return {
    embeddings,
    tenant,
    config,
    list,
    status,
    turnOn: () => ok(tenant.put("/v1/search", { embeddings: "small" })),
    embedded: (count = tools.length) =>
      eventually(async () =>
        expect(await status()).toMatchObject({ tools: count, embedded: count, error: null }),
      ),
    found: async (query) =>
      (await ok(tenant.get(`/v1/tools?query=${query}`))).data.map(({ tool }) => tool),
    /** The texts sent since the last call. */
    sent: () => embeddings.requests.splice(0).flatMap(({ input }) => input),
  };
}

test("with embeddings a tool is found by meaning, and without them by words alone", async () => {
  const { tenant, embeddings, status, turnOn, embedded, found } = await setUp();
  expect(await status()).toEqual({
    embeddings: null,
    configured: false,
    shared: false,
    tools: 3,
    embedded: 0,
    error: null,
  });
  expect(await found("umbrella")).toEqual([]);
  await turnOn();
  await embedded();
  expect((await found("umbrella"))[0]).toBe("forecast");
  expect((await found("I am so hungry. What do I owe?")).slice(0, 2).sort()).toEqual([
    "bill",
    "cook",
  ]);
  expect(embeddings.requests[0]).toMatchObject({
    path: "/v1/embeddings",
    model: "scripted",
    authorization: "Bearer hush-hush-key",
  });

  expect((await tenant.delete("/v1/endpoints/small")).status).toBe(409);
  await ok(tenant.delete("/v1/search"));
  expect(await status()).toMatchObject({ embeddings: null, embedded: 0 });
  expect(await found("umbrella")).toEqual([]);
  await ok(tenant.delete("/v1/endpoints/small"));
});

test("a saved server is embedded unasked, and only its changed tools again", async () => {
  const { embeddings, list, turnOn, embedded, found, sent } = await setUp();
  await turnOn();
  await embedded();
  sent();
  await list([TOOLS[0], { name: "cook", description: "Opens an issue" }]);
  await eventually(() => expect(embeddings.requests).toHaveLength(1));
  expect(sent()).toEqual(["cook: Opens an issue ()"]);
  await embedded(2);
  expect(await found("bug")).toEqual(["cook", "forecast"]);
  await found("bug");
  expect(sent()).toEqual(["bug"]);
});

test("another model embeds everything again, and a new key nothing", async () => {
  const { tenant, embeddings, config, turnOn, embedded, found, sent } = await setUp();
  await turnOn();
  await embedded();
  sent();
  await ok(tenant.put("/v1/endpoints/small", { ...config, api_key: "another" }));
  await embedded();
  expect(sent()).toEqual([]);
  embeddings.dimensions = 600;
  await ok(tenant.put("/v1/endpoints/small", { ...config, model: "wider" }));
  await embedded();
  expect(sent()).toHaveLength(TOOLS.length + 1);
  expect((await found("umbrella"))[0]).toBe("forecast");
});

test("vectors of another length are never compared, and saving the setting mends it", async () => {
  const { embeddings, status, turnOn, embedded, found } = await setUp();
  await turnOn();
  await embedded();
  embeddings.dimensions = 16;
  expect(await found("umbrella")).toEqual([]);
  expect((await status()).error).toContain("Save the search setting again");
  await turnOn();
  await embedded();
  expect((await found("umbrella"))[0]).toBe("forecast");
});

test.each([
  [{ status: 401, body: { error: "bad key hush-hush-key" } }, /HTTP 401.*check its api_key/],
  [{ body: { choices: [] } }, /not one vector for each text/],
  [{ body: { data: [{ embedding: Array(5000).fill(1) }] } }, /at most 4096/],
])("an endpoint that gives no usable vector is refused: %#", async (reply, message) => {
  const { tenant, embeddings, status } = await setUp();
  embeddings.before = () => reply;
  const { body } = await tenant.put("/v1/search", { embeddings: "small" });
  expect(body.error.message).toMatch(message);
  expect(body.error.message).not.toContain("hush");
  expect((await tenant.put("/v1/search", { embeddings: "absent" })).status).toBe(404);
  expect((await status()).embeddings).toBeNull();
});

test("a silent endpoint holds up one search, which goes by words as the next ones do", async () => {
  const { tenant, embeddings, config, status, turnOn, embedded, found, sent } = await setUp();
  await turnOn();
  await embedded();
  await ok(tenant.put("/v1/endpoints/small", { ...config, timeout_seconds: 0.2 }));
  const held = gate();
  embeddings.before = () => held.opened;
  sent();
  expect(await found("rain")).toEqual(["forecast"]);
  expect(await found("recipe")).toEqual(["cook"]);
  await eventually(() => expect(embeddings.requests).toHaveLength(1));
  expect((await status()).error).toContain("no vectors in 0.2 s");
});

test("a batch that fails is shown and tried again, after a restart too, and no batch is lost", async () => {
  const baton = await startBaton();
  onTestFinished(baton.close);
  const tools = [...fillers(70), ...TOOLS];
  const { embeddings, status, turnOn, embedded, found, sent } = await setUp({ baton, tools });
  embeddings.before = () =>
    embeddings.requests.length > 2 ? { status: 503, body: "busy" } : undefined;
  await turnOn();
  await eventually(async () =>
    expect(await status()).toMatchObject({ embedded: 31, error: expect.stringContaining("503") }),
  );
  await baton.restart();
  sent();
  embeddings.before = () => undefined;
  await eventually(() =>
    expect(embeddings.requests.flatMap(({ input }) => input)).toHaveLength(42),
  );
  await embedded();
  expect((await found("umbrella"))[0]).toBe("forecast");
});

test("a server that changes while its batch is out gets the vectors of its new tools", async () => {
  const { embeddings, list, turnOn, embedded, found } = await setUp();
  const held = gate();
  embeddings.before = () => (embeddings.requests.length === 2 ? held.opened : undefined);
  await turnOn();
  await eventually(() => expect(embeddings.requests).toHaveLength(2));
  await list([{ ...TOOLS[0], name: "cook" }, { ...TOOLS[1], name: "forecast" }, TOOLS[2]]);
  held.open();
  await embedded();
  expect((await found("umbrella"))[0]).toBe("cook");
});

test("the tokens are counted, and a spent budget leaves search by words", async () => {
  const { tenant, status, turnOn, embedded, found } = await setUp({
    endpoint: { price: { input: 1000, output: 0 } },
    settings: { limits: { tokens_per_month: 60 } },
  });
  await turnOn();
  await embedded();
  expect((await found("umbrella"))[0]).toBe("forecast");
  expect((await ok(tenant.get("/v1/usage"))).data).toMatchObject([
    { agent: "(search)", endpoint: "small", input_tokens: 60, cost: expect.closeTo(0.06) },
  ]);
  expect(await found("recipe")).toEqual(["cook"]);
  expect((await status()).error).toContain("budget is spent");
});

test("requests count while they are in flight, and when they are given up", async () => {
  const { tenant, embeddings, turnOn, embedded, found, sent } = await setUp({
    endpoint: { timeout_seconds: 2 },
    settings: { limits: { tokens_per_month: 51 } },
  });
  await turnOn();
  await embedded();
  sent();
  const never = gate();
  embeddings.before = () => never.opened;
  await Promise.all(["umbrella", "hungry", "invoice"].map(found));
  expect(sent()).toHaveLength(1);
  expect((await ok(tenant.get("/v1/usage"))).total.input_tokens).toBe(52);
});

test("the operator's setting serves each tenant from the operator's endpoint, unless it opts out", async () => {
  const baton = await startBaton();
  onTestFinished(baton.close);
  const operators = await startScriptedEmbeddings();
  onTestFinished(operators.close);
  await ok(baton.admin.put("/v1/shared/endpoints/small", { base_url: operators.url, model: "m" }));
  await ok(baton.admin.put("/v1/shared/search", { embeddings: "small" }));
  const { tenant, status, embedded, found, sent } = await setUp({ baton });
  await embedded();
  expect(await status()).toMatchObject({ embeddings: "small", shared: true });
  expect((await found("umbrella"))[0]).toBe("forecast");
  expect(sent()).toEqual([]);
  await ok(tenant.put("/v1/search", { embeddings: null }));
  expect(await found("umbrella")).toEqual([]);
  await ok(tenant.delete("/v1/search"));
  await embedded();
});
