import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Baton } from "../../../client/index.ts";
import { readTraceContext } from "../../../src/api/tracing.ts";
import { tracesUrl } from "../../../src/runs/tracing/collector.ts";
import { rejectsSome } from "../../../src/runs/tracing/otlp.ts";
import { plan } from "../../conductor/setup.ts";
import { startReceiver } from "../../durability/receiver.ts";
import { journalWrite, sessionsOf, startRig } from "../../durability/rig.ts";
import {
  eventually,
  gate,
  ok,
  python,
  runsItsInput,
  sessionOf,
  setUpAgent,
} from "../../support/agents.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { SECRET, signed } from "../../webhooks/senders.ts";
import { spansIn, startCollector, treeOf } from "./collector.ts";
import { installOtelTui, startOtelTui } from "./otel-tui.ts";

let baton: Awaited<ReturnType<typeof startRig>>;
beforeAll(async () => {
  baton = await startRig();
});
afterAll(() => baton.close());

const PARENT = "00f067aa0ba902b7";
const KEY = "collector-key-1234";
const DOWN = { status: 503, headers: { "retry-after": "3600" } };
const newTraceId = () => crypto.randomUUID().replaceAll("-", "");
const under = (trace: string, flags = "01") => ({ traceparent: `00-${trace}-${PARENT}-${flags}` });
const named = (spans, name: string) => spans.find((span) => span.name === name);
const fails = ({ note }) => {
  throw new Error(`No good: ${note}`);
};

async function setUp({ refuse = undefined, content = undefined, ...options } = {}) {
  const servers = { shop: [{ name: "find" }, { name: "pay" }, { name: "jam", handler: fails }] };
  const made = await setUpAgent(baton, { script: runsItsInput, servers, ...options });
  const { tenant } = made;
  const collector = await startCollector(refuse);
  await ok(tenant.put("/v1/tracing", { url: collector.url, headers: { "x-key": KEY }, content }));
  async function addModel(name: string, script, fields?) {
    const model = await startScriptedModel(script);
    onTestFinished(model.close);
    await ok(tenant.put(`/v1/endpoints/${name}`, { base_url: model.url, model: name, ...fields }));
  }
  const reports = (error: string | null) =>
    eventually(async () => expect((await ok(tenant.get("/v1/tracing"))).error).toBe(error));
  /** A session with no alarm owes nothing. */
  const owesNothing = () =>
    eventually(async () =>
      expect(new Set(await baton.alarms(sessionsOf(tenant)))).toEqual(new Set([null])),
    );
  return { ...made, collector, addModel, reports, owesNothing };
}

test("the setting shows no secret, keeps them for the same host, and can be deleted", async () => {
  const { tenant, session, collector } = await setUp();
  const { tracing } = new Baton({ url: baton.url, key: tenant.key });
  const url = `${collector.url}/T0KEN?key=hush`;
  const shown = {
    url: `${collector.url}/***?***`,
    header_names: ["x-key"],
    content: false,
    error: null,
  };
  expect(await tracing.put({ url, headers: { "x-key": KEY } })).toEqual(shown);
  await tracing.change({ content: true });
  await collector.traceOf(await session.run("1"));
  expect(collector.requests).toMatchObject([
    { url: "/T0KEN/v1/traces?key=hush", headers: { "x-key": KEY } },
  ]);
  const elsewhere = tracing.change({ url: "https://other.example.com" });
  await expect(elsewhere).rejects.toThrow("cannot go to another host");
  await expect(tracing.put({ url: url.replace("//", "//me:pw@") })).rejects.toThrow(
    "Authorization header",
  );

  await tracing.delete();
  await expect(tracing.get()).rejects.toThrow("Tracing is off");
  expect(await session.run("1")).not.toHaveProperty("trace_id");
});

test("a collector is named by its base or by its path for traces", () => {
  for (const path of ["", "/", "/v1", "/v1/traces", "/v1/traces/"]) {
    expect(tracesUrl(`https://a.example.com${path}`)).toBe("https://a.example.com/v1/traces");
    expect(tracesUrl(`https://a.example.com/otlp${path}?k=1`)).toBe(
      "https://a.example.com/otlp/v1/traces?k=1",
    );
  }
});

describe("spans", () => {
  test("follow the conventions, under the caller's span, and hold no content", async () => {
    const usage = { prompt_tokens: 100, completion_tokens: 7 };
    const code = 'shop.find(note="private")\nshop.jam(note="private")';
    const { session, collector, mcp } = await setUp({
      script: [python(code), python("shop.private_thing()"), "A private answer."].map(
        (content) => ({ content, usage, delayMs: 20 }),
      ),
    });
    const trace = newTraceId();
    const headers = { ...under(trace), tracestate: "vendor=1" };
    const run = await ok(
      session.post("A private task.", { user: "ada", metadata: { plan: "private" } }, headers),
    );
    expect(run.trace_id).toBe(trace);
    const spans = await collector.traceOf(run);
    expect(treeOf(spans)).toEqual([
      "invoke_agent agent",
      "  chat scripted",
      "  cell (cell_failed)",
      "    execute_tool find",
      "    execute_tool jam (tool_error)",
      "  chat scripted",
      "  cell (cell_failed)",
      "    execute_tool (invalid_call)",
      "  chat scripted",
    ]);
    expect(named(spans, "invoke_agent agent")).toMatchObject({
      parentSpanId: PARENT,
      traceState: "vendor=1",
      startTimeUnixNano: `${Date.parse(run.created_at)}000000`,
      endTimeUnixNano: `${Date.parse(run.ended_at)}000000`,
      attributes: {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "agent",
        "gen_ai.agent.version": "1",
        "gen_ai.conversation.id": "main",
        "gen_ai.usage.input_tokens": 300,
        "user.id": "ada",
        "baton.run.id": run.id,
      },
    });
    const replied = (await session.events("model.replied"))[1];
    expect(
      spans.find(
        ({ name, attributes }) => name === "chat scripted" && attributes["baton.turn"] === 2,
      ),
    ).toMatchObject({
      kind: 3,
      startTimeUnixNano: named(spans, "cell").endTimeUnixNano,
      endTimeUnixNano: `${Date.parse(replied.at)}000000`,
      attributes: {
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.response.finish_reasons": ["stop"],
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 7,
      },
    });
    const find = named(spans, "execute_tool find");
    expect(find.attributes).toMatchObject({
      "gen_ai.tool.name": "find",
      "mcp.method.name": "tools/call",
      "baton.server": "shop",
    });
    const sent = mcp.shop.requests.find(({ body }) => body.method === "tools/call");
    expect(sent.body.params._meta).toMatchObject({
      traceparent: `00-${trace}-${find.spanId}-01`,
      tracestate: "vendor=1",
    });
    expect(collector.requests.map(({ body }) => body).join()).not.toContain("private");
  });

  test("hold clipped content when asked to, and never a secret", async () => {
    const { session, collector } = await setUp({
      content: true,
      endpoint: { api_key: "model-key-5678" },
    });
    await session.run("print('earlier')");
    const code = `shop.find(note="${KEY} model-key-5678", long="x" * 50_000)\nshop.jam(note="paper")`;
    const spans = await collector.traceOf(await session.run(code));
    const { attributes: find } = named(spans, "execute_tool find");
    expect(find["gen_ai.tool.call.arguments"]).toContain("[redacted] [redacted]");
    expect(find["gen_ai.tool.call.result"]).toHaveLength(8000);
    expect(named(spans, "execute_tool jam").status.message).toContain("No good: paper");
    expect(named(spans, "cell").attributes["baton.cell.code"]).toContain('jam(note="paper")');
    const { attributes: chat } = named(spans, "chat scripted");
    const prompt = JSON.parse(chat["gen_ai.input.messages"]);
    expect(prompt.map(({ role }) => role).join(" ")).toBe(
      "system user assistant user assistant user",
    );
    expect(prompt.at(-1).parts[0].content).toContain("shop.find");
    expect(JSON.parse(chat["gen_ai.output.messages"])).toMatchObject([
      { role: "assistant", finish_reason: "stop", parts: [{ type: "text" }] },
    ]);
    expect(collector.requests.map(({ body }) => body).join()).not.toMatch(
      /collector-key|model-key/,
    );
  });

  test("are sent once each as a run waits, is denied, and is cancelled", async () => {
    const { session, collector, owesNothing } = await setUp({ agent: { approve: ["shop/pay"] } });
    const first = await session.run(
      "shop.find()\ntry: shop.pay(n=1)\nexcept Exception: shop.pay(n=2)",
    );
    await eventually(() =>
      expect(treeOf(collector.spans)).toEqual(["chat scripted", "execute_tool find"]),
    );
    await owesNothing();
    await ok(session.resume(first, { id: first.waiting_for[0].id, approve: false }));
    await session.cancel(first);
    const spans = await collector.traceOf(first);
    expect(treeOf(spans)).toEqual([
      "invoke_agent agent (cancelled)",
      "  chat scripted",
      "  cell (cancelled)",
      "    execute_tool find",
      "    wait approval",
      "    execute_tool pay (approval_denied)",
      "    wait approval (cancelled)",
    ]);
    expect(named(spans, "wait approval").attributes["baton.wait.outcome"]).toBe("denied");
  });

  test("show a fallback, an escalation, a cut reply and a failure", async () => {
    const { session, tenant, model, collector, addModel } = await setUp({ script: [DOWN] });
    await addModel("spare", [python("escalate('too hard')")]);
    await addModel("large", [
      { content: "The ans", finish_reason: null },
      python("1"),
      { status: 401 },
    ]);
    await ok(
      tenant.put("/v1/endpoints/model", {
        base_url: model.url,
        model: "main",
        fallback: ["spare"],
      }),
    );
    await ok(
      tenant.put("/v1/agents/agent", {
        kind: "tools",
        model: "model",
        escalate: { model: "large" },
      }),
    );
    const spans = await collector.traceOf(await session.run());
    expect(treeOf(spans)).toEqual([
      "invoke_agent agent (endpoint_rejected)",
      "  chat main (endpoint_unavailable)",
      "  chat spare",
      "  cell",
      "  chat large (unusable_reply)",
      "  chat large",
      "  cell",
      "  chat large (endpoint_rejected)",
    ]);
    const { events, attributes } = named(spans, "invoke_agent agent");
    expect(named(spans, "chat large").attributes["gen_ai.usage.input_tokens"]).toBeGreaterThan(0);
    expect(
      spans.flatMap((span) => (named(span.events, "model.retrying") ? span.name : [])),
    ).toEqual(["chat large"]);
    expect(attributes["baton.escalated"]).toBe(true);
    expect(named(events, "model.fell_back").attributes).toMatchObject({
      "baton.next": "spare",
      "error.type": "endpoint_unavailable",
    });
    expect(named(events, "run.escalated").attributes["baton.model"]).toBe("large");
  });

  test("show a setup, but not its arguments, and native calls", async () => {
    const { session, collector } = await setUp({
      content: true,
      agent: { calling: "json", loading: "eager" },
      script: (request, index) =>
        index === 0
          ? {
              tool_calls: [
                {
                  name: request.tools.find((tool) => /find$/.test(tool.function.name)).function
                    .name,
                  arguments: {},
                },
              ],
            }
          : "Done.",
    });
    const setup = { server: "shop", tool: "pay", arguments: { answer: "hidden" } };
    const spans = await collector.traceOf(
      await session.run("Go.", { setup, grade: { calls: [] } }),
    );
    expect(treeOf(spans)).toEqual([
      "invoke_agent agent",
      "  execute_tool pay",
      "  chat scripted",
      "  execute_tool find",
      "  chat scripted",
    ]);
    expect(named(spans, "execute_tool pay").attributes["baton.purpose"]).toBe("setup");
    expect(named(spans, "invoke_agent agent").attributes["baton.score"]).toBe(0);
    const chat = spans.findLast(({ name }) => name === "chat scripted");
    const parts = JSON.parse(chat.attributes["gen_ai.input.messages"]).flatMap(
      (message) => message.parts,
    );
    expect(parts.slice(-2).map(({ type }) => type)).toEqual(["tool_call", "tool_call_response"]);
    expect(JSON.stringify(spans)).not.toContain("hidden");
  });

  test("of a later grading have the judge's call, without its messages", async () => {
    const { session, tenant, collector, addModel } = await setUp({
      script: ["Done."],
      content: true,
    });
    await addModel("judge", ['{"reason": "Fine.", "score": 0.8}']);
    const run = await session.run();
    const trace = newTraceId();
    await ok(
      tenant.post(
        `${session.path}/runs/${run.id}/grade`,
        { grade: { judge: "judge" } },
        under(trace),
      ),
    );
    const spans = () => collector.spans.filter(({ traceId }) => traceId === trace);
    await eventually(() => expect(treeOf(spans())).toEqual(["job grader", "  chat judge"]));
    const { attributes } = named(spans(), "chat judge");
    expect(attributes["baton.judge"]).toBe(true);
    expect(Object.keys(attributes).join()).not.toContain("messages");
  });

  test("of a conductor's workers are under their steps", async () => {
    const { session, tenant, collector, addModel } = await setUp({
      script: [python("final_answer(shop.find())")],
      content: true,
    });
    await addModel("policy", [plan([0, "look"], [1, "write", [0]])]);
    await addModel("spare", ["Written."]);
    await addModel("writer", [DOWN], { fallback: ["spare"] });
    const workers = [{ agent: "agent" }, { model: "writer" }];
    await ok(tenant.put("/v1/agents/lead", { kind: "conductor", model: "policy", workers }));
    const spans = await collector.traceOf(await session.run("Why?", { agent: "lead" }), 1);
    expect(treeOf(spans)).toEqual([
      "invoke_agent lead",
      "  chat policy",
      "  step agent",
      "    invoke_agent agent",
      "      chat scripted",
      "      cell",
      "        execute_tool find",
      "  step writer",
      "    chat writer (endpoint_unavailable)",
      "    chat spare",
    ]);
    expect(named(spans, "chat policy").attributes["gen_ai.input.messages"]).toContain("Why?");
    expect(named(spans, "chat spare").attributes["gen_ai.input.messages"]).toContain(
      "subtask: write",
    );

    const unsampled = await ok(session.post("Why?", { agent: "lead" }, under(newTraceId(), "00")));
    expect(unsampled).not.toHaveProperty("trace_id");
    await collector.traceOf(await session.run("1"));
    expect(collector.spans.filter(({ name }) => name === "invoke_agent agent")).toHaveLength(2);
  });
});

describe("traceparent", () => {
  test("is read as W3C says", () => {
    const good = `00-${"a".repeat(32)}-${PARENT}-03`;
    const context = { traceId: "a".repeat(32), spanId: PARENT, sampled: true };
    expect(readTraceContext(good, "x".repeat(513))).toEqual(context);
    expect(readTraceContext(`01${good.slice(2)}-later`)).toEqual(context);
    expect(readTraceContext(good.replace(/03$/, "02")).sampled).toBe(false);
    const bad = [
      good.toUpperCase(),
      `ff${good.slice(2)}`,
      `${good}-more`,
      `${good}, ${good}`,
      good.slice(1),
      7,
    ];
    bad.push(good.replaceAll("a", "0"), good.replace(PARENT, "0".repeat(16)));
    for (const header of bad) expect(readTraceContext(header), String(header)).toBeUndefined();
  });

  test("is followed on every route that starts a run", async () => {
    const { tenant, collector } = await setUp({ script: ["Done."] });
    const hook = await ok(
      tenant.put("/v1/hooks/hook", { agent: "agent", scheme: "standard", secret: SECRET }),
    );
    const call = (headers, _meta?) =>
      tenant.post(
        "/mcp",
        {
          jsonrpc: "2.0",
          id: 1,
          method: "tools/call",
          params: { name: "ask_agent", arguments: { agent: "agent", input: "Hi" }, _meta },
        },
        {
          accept: "application/json, text/event-stream",
          "content-type": "application/json",
          ...headers,
        },
      );
    const routes = [
      (headers) =>
        ok(
          tenant.post(
            "/v1/chat/completions",
            { model: "agent", messages: [{ role: "user", content: "Hi" }] },
            headers,
          ),
        ),
      (headers) =>
        ok(
          tenant.post(
            "/v1/agents/agent/chat",
            {
              id: "chat",
              messages: [{ id: "one", role: "user", parts: [{ type: "text", text: "Hi" }] }],
            },
            headers,
          ),
        ),
      (headers) => ok(call(headers)),
      (meta) => ok(call(under(newTraceId()), meta)),
      async (headers) => {
        const delivery = await signed("standard", "{}", { headers });
        return ok(baton.client().post(new URL(hook.url).pathname, delivery.body, delivery.headers));
      },
      (options) =>
        new Baton({ url: baton.url, key: tenant.key })
          .session("typed")
          .run({ agent: "agent", input: "Hi" }, options),
    ];
    for (const start of routes) {
      const trace_id = newTraceId();
      await start(under(trace_id));
      expect((await collector.traceOf({ trace_id })).at(-1).parentSpanId).toBe(PARENT);
    }
  });

  test("begins a new trace if it is invalid, or is a token's and not sampled", async () => {
    const { session, tenant, collector } = await setUp({ script: ["Done."] });
    const { token } = await ok(tenant.post(`${session.path}/tokens`, {}));
    const runs = [
      await ok(session.post("Hi", {}, { traceparent: "nonsense" })),
      await ok(sessionOf(baton, baton.client(token)).post("Hi", {}, under(newTraceId(), "00"))),
    ];
    for (const run of runs)
      expect((await collector.traceOf(run)).at(-1)).not.toHaveProperty("parentSpanId");
  });
});

describe("delivery", () => {
  test("survives a crash between a run's end and its export", async () => {
    const { session, tenant, collector, owesNothing } = await setUp();
    const object = sessionsOf(tenant);
    await baton.control("plan", [{ object, write: journalWrite("run.completed"), when: "after" }]);
    const trace_id = newTraceId();
    await ok(session.post("shop.find()", { background: true }, under(trace_id)));
    expect(treeOf(await collector.traceOf({ trace_id }))).toHaveLength(5);
    expect((await baton.control("faults")).at(-1).struck).toHaveLength(1);
    await owesNothing();
  });

  test("is not waited for by runs, callbacks or usage, and is repeated alike after a crash", async () => {
    const { session, tenant, collector } = await setUp({
      script: ["Done."],
      refuse: (_, index) => index === 0,
    });
    const { callback, deliveries, close } = await startReceiver();
    onTestFinished(close);
    const runs = [];
    for (let count = 0; count < 8; count++) runs.push(await session.run("Hi", { callback }));
    await eventually(async () => {
      expect(deliveries).toHaveLength(8);
      expect((await ok(tenant.get("/v1/usage"))).data[0].model_calls).toBe(8);
    });
    expect(collector.requests).toHaveLength(1);
    await baton.abort(sessionsOf(tenant));
    runs.push(await session.run());
    for (const run of runs) await collector.traceOf(run);
    expect(collector.requests[1].body).toEqual(collector.requests[0].body);
  });

  test("goes on when a dead collector is replaced, without content that is now off", async () => {
    const { session, tenant, collector, reports } = await setUp({
      script: ["Private."],
      content: true,
    });
    await collector.close();
    const run = await session.run();
    await reports("The collector could not be reached.");
    const other = await startCollector();
    await ok(tenant.put("/v1/tracing", { url: other.url }));
    expect(JSON.stringify(await other.traceOf(run))).not.toContain("Private");
  });

  test("is tried again only after the statuses that OTLP names", async () => {
    const statuses = [401, 500, 503];
    const { session, collector, reports, owesNothing } = await setUp({
      script: ["Done."],
      refuse: (response, index) => statuses[index] && response.writeHead(statuses[index]).end(),
    });
    for (const error of ["401. Check the headers.", "500."]) {
      await session.run();
      await reports(`The collector answered ${error}`);
      await owesNothing();
    }
    await collector.traceOf(await session.run());
    await reports(null);
    expect(collector.requests).toHaveLength(4);
  });

  test("waits as long as the collector asks", async () => {
    const { session, tenant } = await setUp({
      script: ["Done."],
      refuse: (response) => response.writeHead(429, { "retry-after": "600" }).end(),
    });
    const { ended_at } = await session.run();
    await eventually(async () => {
      const [alarm] = await baton.alarms(sessionsOf(tenant));
      expect(alarm).toBeGreaterThanOrEqual(Date.parse(ended_at) + 600_000);
    });
  });

  test("of a large run is in parts, and only the part that failed is sent again", async () => {
    const { session, collector } = await setUp({
      content: true,
      refuse: (response, index) => index === 1 && response.writeHead(503).end(),
    });
    const spans = await collector.traceOf(
      await session.run('for n in range(70): shop.find(n=n, long="x" * 9000)'),
    );
    expect(treeOf(spans)).toHaveLength(74);
    expect(collector.requests.map((request) => spansIn(request).length < 40)).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test("tells of the run that a session's deletion ends", async () => {
    const held = gate();
    const { session, tenant, model, collector } = await setUp({ script: () => held.opened });
    const run = await session.start();
    await eventually(() => expect(model.requests).toHaveLength(1));
    await ok(tenant.delete(session.path));
    expect(treeOf(await collector.traceOf(run))[0]).toBe("invoke_agent agent (cancelled)");
  });

  test("reports a partial success, in either encoding", () => {
    const partial = ['{"partialSuccess":{"rejectedSpans":"2"}}', "\n\x02\x08\x02"];
    const whole = ["", "\n\x00", '{"partialSuccess":{}}', '{"partialSuccess":{"rejectedSpans":0}}'];
    expect([...partial, ...whole].filter((reply) => rejectsSome(Buffer.from(reply)))).toEqual(
      partial,
    );
  });
});

test.for(["JSON", "protobuf"])(
  "a real collector reads the spans in %s",
  { tags: ["slow"] },
  async (encoding, { skip }) => {
    if (!(await installOtelTui())) skip("It needs micromamba, to install otel-tui.");
    const real = await startOtelTui();
    // The real one takes JSON too, so a stand-in before it refuses that and passes protobuf on.
    const { session, tenant, collector } = await setUp({
      script: [
        python("shop.find()"),
        { content: python("1"), usage: { prompt_tokens: 1e6, completion_tokens: 1 } },
        { status: 401 },
      ],
      endpoint: { price: { input: 0.25, output: 0 } },
      async refuse(response, _, { url, headers: { "content-type": type }, body }) {
        if (type === "application/json") return response.writeHead(415).end();
        const reply = await fetch(real.url + url, {
          method: "POST",
          headers: { "content-type": type },
          body,
        });
        return response.writeHead(reply.status).end(await reply.bytes());
      },
    });
    if (encoding === "JSON") await ok(tenant.put("/v1/tracing", { url: `${real.url}/v1/traces` }));
    const run = await session.run();
    await real.shows(run.trace_id, "span count: 7", "service.name: baton");
    real.press("\r");
    await real.shows(
      "execute_tool find",
      "chat scripted",
      "name: invoke_agent agent",
      "code: Error",
      "message: endpoint_rejected",
      `gen_ai.usage.input_tokens: ${run.usage.input_tokens}`,
      "baton.cost: 0.25",
      "run.started",
      `end time: ${run.ended_at.replace("T", " ").slice(0, -1)}`,
    );
    expect(collector.requests).toHaveLength(encoding === "JSON" ? 0 : 2);
    expect((await ok(tenant.get("/v1/tracing"))).error).toBeNull();
  },
);
