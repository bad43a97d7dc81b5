import { rmSync } from "node:fs";
import path from "node:path";
import { APICallError, LoadAPIKeyError } from "@ai-sdk/provider";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { plan } from "../../../cli/config/plan.ts";
import { Baton } from "../../../client/index.ts";
import { WORKER_URL } from "../../../src/api/worker-models.ts";
import { complete } from "../../../src/models/complete.ts";
import { endpointModel } from "../../../src/models/protocols.ts";
import { checkOptions } from "../../../src/sources/function-tools.ts";
import { bundleWorker } from "../../sources/user-worker.ts";
import { ok, runsItsInput, sessionOf } from "../../support/agents.ts";
import { startBaton } from "../../support/baton.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";

describe("in a user's Worker, with Workers AI's provider", () => {
  const entry = path.join(import.meta.dirname, "models-worker.js");
  let bundles: string[];
  let model: Awaited<ReturnType<typeof startScriptedModel>>;
  let baton: Awaited<ReturnType<typeof startBaton>>;

  beforeAll(async () => {
    bundles = await Promise.all(["1", "2"].map((DEPLOY) => bundleWorker(entry, { DEPLOY })));
    model = await startScriptedModel(runsItsInput);
    baton = await startBaton({ bundle: bundles[0], bindings: { MODEL: model.url } });
  });

  afterAll(async () => {
    await Promise.all([baton.close(), model.close()]);
    for (const folder of bundles) rmSync(folder, { recursive: true });
  });

  async function agentOn(name: string) {
    const tenant = await baton.createTenant();
    await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: name }));
    return { tenant, session: sessionOf(baton, tenant) };
  }

  test("a model is a shared endpoint, whose replies are metered and limited", async () => {
    const { tenant, session } = await agentOn("llama");
    expect(await ok(tenant.get("/v1/endpoints/llama"))).toMatchObject({ shared: true });
    const { output, usage } = await session.run("final_answer(6 * 7)");
    expect(output).toBe(42);
    expect(model.requests[0]).toMatchObject({ temperature: 0.25, max_tokens: 4096 });
    expect(usage.input_tokens).toBeGreaterThan(0);
    expect(usage.cost).toBe(usage.input_tokens + 2 * usage.output_tokens);
    const limited = await sessionOf(baton, tenant, "other").run("print(1)", {
      limits: { model_calls: 1 },
    });
    expect(limited).toMatchObject({ status: "failed", usage: { model_calls: 1 } });
  });

  test("only a deploy changes it, and no request can pose as one", async () => {
    const route = "/v1/shared/endpoints/llama";
    const replaced = await baton.admin.put(route, { base_url: model.url, model: "scripted" });
    expect([replaced.status, (await baton.admin.delete(route)).status]).toEqual([409, 409]);
    const { shared } = new Baton({ url: baton.url, key: baton.admin.key });
    expect(await plan(shared, { endpoints: {} }, true)).toEqual([]);
    const tenant = await baton.createTenant();
    const free = await tenant.put("/v1/endpoints/free", { base_url: WORKER_URL, model: "llama" });
    expect(free.status).toBe(400);
  });

  test("a deploy changes and removes models, and leaves a saved endpoint of the same name", async () => {
    const { tenant, session } = await agentOn("llama");
    const saved = { base_url: model.url, model: "saved" };
    await ok(baton.admin.put("/v1/shared/endpoints/taken", saved));
    await baton.restart({ bundle: bundles[1] });
    expect(await session.run("final_answer(1)")).toMatchObject({ output: 1, usage: { cost: 0 } });
    expect((await ok(tenant.get("/v1/endpoints"))).data).toMatchObject([
      { name: "llama" },
      { name: "taken", model: "saved" },
    ]);
  });
});

const KEY = "sk-live-0123456789";
const TEXT = { type: "text-delta", id: "0", delta: "Hello, and welcome." };
const FINISH = {
  type: "finish",
  finishReason: { unified: "stop" },
  usage: { inputTokens: { total: 7 }, outputTokens: { total: 3 } },
};
const refusal = (statusCode: number, responseBody: string, responseHeaders = {}) =>
  new APICallError({ message: "", url: "", statusCode, responseBody, responseHeaders });

/** A scripted language model. A turn is an error to throw, or parts to stream. It never hangs up. */
function scripted(...turns) {
  const cancel = vi.fn();
  const doStream = vi.fn(async () => {
    const turn = turns.length > 1 ? turns.shift() : turns[0];
    if (turn instanceof Error) throw turn;
    const start = (controller) => turn.map((part) => controller.enqueue(part));
    return { stream: new ReadableStream({ start, cancel }) };
  });
  return { specificationVersion: "v3", doStream, cancel };
}

async function ask(model, { timeout_seconds = 120, ...request } = {}) {
  const { models } = checkOptions({ models: { own: model } });
  const settings = { ...models.get("own"), timeout_seconds };
  const endpoint = { ...settings, name: "own", model: "own", base_url: WORKER_URL };
  const own = await endpointModel(endpoint, vi.fn(), { models, env: { KEY } });
  const messages = [{ role: "user", content: "Hi." }];
  return complete(own, { messages, ...request }, { signal: new AbortController().signal });
}

test.each([
  ["a rate limit", refusal(429, "Slow down.", { "retry-after-ms": "1" })],
  ["a binding's error", new Error("Network connection lost.")],
  ["an error in the stream", [TEXT, { type: "error", error: { message: "Overloaded" } }]],
  ["silence", [TEXT]],
])("after %s, a model is asked again", async (_, failure) => {
  const model = scripted(failure, [TEXT, FINISH]);
  const usage = { input_tokens: 7, output_tokens: 3 };
  const reply = await ask(model, { timeout_seconds: 0.5 });
  expect(reply).toMatchObject({ attempt: 2, text: TEXT.delta, usage });
});

test.each([
  [scripted(refusal(401, `Bad key ${KEY}`)), "endpoint_rejected", /401: Bad key \[redacted\]$/],
  [scripted(refusal(400, "prompt is too long")), "context_overflow", /too long/],
  [scripted(new LoadAPIKeyError({ message: "No key." })), "endpoint_rejected", /No key/],
  [scripted([{ ...TEXT, delta: "a".repeat(2_000_001) }]), "endpoint_rejected", /is over 2000000/],
  [(env) => env.AI.model, "endpoint_rejected", /its function in createBaton threw/],
  [() => "openai/gpt-5", "endpoint_rejected", /returned no model; give a language model/],
])("failure %# is reported at once", async (model, code, message) => {
  const error = await ask(model).catch((thrown) => thrown);
  expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
  expect(error.message).not.toContain("attempts");
});

test("a reply that is ended early cancels its stream, though the model ignores the signal", async () => {
  const model = scripted([TEXT]);
  const reply = await ask(model, { endsEarly: async () => true });
  expect(reply).toMatchObject({ finish: "ended_early", text: TEXT.delta });
  await vi.waitFor(() => expect(model.cancel).toHaveBeenCalled());
});

test.each([
  [[scripted()], "models: give them by name"],
  [{ "a b": scripted() }, 'The model "a b": name: use 1 to 128'],
  [{ a: "openai/gpt-5" }, "model: give a language model"],
  [{ a: { ...scripted(), specificationVersion: "v2" } }, "AI SDK 6 or later"],
  [{ a: { model: scripted(), api_key: "k" } }, "the fields are description, context_tokens"],
  [{ a: { model: scripted(), context_tokens: 1 } }, "context_tokens: "],
])("wrong models %# stop the Worker from starting", (models, message) => {
  expect(() => checkOptions({ models })).toThrow(message);
});
