import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { plan } from "../../conductor/setup.ts";
import { childOf, sessionNamed, sessionsOf, startRig } from "../../durability/rig.ts";
import {
  eventsOf,
  eventually,
  gate,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../../support/agents.ts";

let rig: Awaited<ReturnType<typeof startRig>>;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig.close());

/** A dollar for each thousand tokens. */
const endpoint = { price: { input: 1000, output: 1000 } };
const usage = { prompt_tokens: 100, completion_tokens: 10 };
const tokensOf = ({ input_tokens, output_tokens }) => input_tokens + output_tokens;
const steps = (count) => plan(...Array.from({ length: count }, (_, at) => [0, `part ${at}`]));
const counted = (tenant, expected) =>
  eventually(async () => {
    const { total } = await ok(tenant.get("/v1/usage"));
    expect(total).toEqual({ ...expected, cost: expect.closeTo(expected.cost) });
  });

/** Streams 2,000 words, and never ends. */
function neverEnds(_request, _index, response) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  const delta = { content: Array.from({ length: 2000 }, (_, at) => `word${at}`).join(" ") };
  response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`);
}

/** A conductor named "team", whose planner always gives `planned` and uses two tokens for it. */
async function withTeam({ planned, script, worker, team, ...options }) {
  const planning = { content: planned, usage: { prompt_tokens: 1, completion_tokens: 1 } };
  const agent = await setUpAgent(rig, {
    endpoint,
    script: (request, ...rest) =>
      request.model === "planner" ? planning : script(request, ...rest),
    ...options,
  });
  await ok(
    agent.tenant.put("/v1/endpoints/planner", { base_url: agent.model.url, model: "planner" }),
  );
  const config = { kind: "conductor", model: "planner", workers: [worker], max_steps: 64, ...team };
  await ok(agent.tenant.put("/v1/agents/team", config));
  return { ...agent, asked: () => agent.model.requests.filter(({ model }) => model !== "planner") };
}

describe("a call that gives no reply is counted by estimate", () => {
  test.each([{ tokens_per_month: 1000 }, { cost_per_month: 1 }])(
    "so cancelling a stream before its end does not get around %o",
    async (limits) => {
      const { session, tenant } = await setUpAgent(rig, {
        script: neverEnds,
        endpoint,
        settings: { limits },
      });
      const stream = await session.stream("/runs", { body: { agent: "agent", input: "Write." } });
      let run: { usage: typeof usage };
      for await (const event of eventsOf(stream)) {
        if (event.type === "model.delta") run ??= await session.cancel({ id: event.run });
      }
      expect(run.usage.model_calls).toBe(1);
      expect(run.usage.output_tokens).toBeGreaterThan(2000);
      await counted(tenant, run.usage);
      expect((await session.post("Again.")).body.error.code).toBe("budget_exceeded");
    },
  );

  test("when it is interrupted before the endpoint has said anything", async () => {
    const never = gate();
    const { session, model } = await setUpAgent(rig, {
      script: (_, at) => (at ? "Done." : never.opened),
    });
    const first = await session.start();
    await eventually(() => expect(model.requests).toHaveLength(1));
    await session.run("Stop.", { if_busy: "interrupt" });
    const { usage } = await session.get(first);
    expect(usage).toMatchObject({ model_calls: 1, output_tokens: 0 });
    expect(usage.input_tokens).toBeGreaterThan(0);
  });

  test("when its stream breaks, toward the run's caps too, but not when it is refused", async () => {
    const refused = { status: 503, headers: { "retry-after-ms": "0" } };
    const broken = { content: "The total is", finish_reason: null };
    const script = [refused, broken, { content: "42", usage }, broken];
    const { session, model } = await setUpAgent(rig, { script, endpoint });
    const run = await session.run();
    const [lost, ...more] = await session.events("model.abandoned");
    expect([run.output, run.usage.model_calls, lost.cause, more]).toEqual(["42", 2, "failure", []]);
    expect(tokensOf(run.usage)).toBe(tokensOf(lost.usage) + 110);
    expect(run.usage.cost).toBeCloseTo(tokensOf(run.usage) / 1000);

    expect((await session.run("Again.", { limits: { tokens: 10 } })).error.code).toBe(
      "run_limit_exceeded",
    );
    expect(model.requests).toHaveLength(4);
  });

  test("when it is a judge's", async () => {
    const { session, model, tenant } = await setUpAgent(rig, {
      endpoint,
      script: (request, at, response) =>
        at ? neverEnds(request, at, response) : { content: "42", usage },
    });
    const started = await session.start("Count.", { grade: { judge: "model" } });
    await eventually(() => expect(model.requests).toHaveLength(2));
    const run = await session.cancel(started);
    expect(run.usage.model_calls).toBe(2);
    expect(await session.events("model.abandoned")).toMatchObject([{ judge: true, cause: "stop" }]);
    await counted(tenant, run.usage);
  });

  test("when a crash cuts it off, though no row said that it had begun", async () => {
    const never = gate();
    const { session, model, tenant } = await setUpAgent(rig, {
      endpoint,
      script: (_, at) =>
        [never.opened, { content: python("1"), usage }][at] ?? { content: "42", usage },
    });
    const started = await session.start();
    await eventually(() => expect(model.requests).toHaveLength(1));
    await rig.abort(sessionsOf(tenant));
    const run = await session.reaches(started, "completed");
    const [lost, ...more] = await session.events("model.abandoned");
    expect([lost.cause, more]).toEqual(["crash", []]);
    expect(lost.usage.input_tokens).toBeGreaterThan(
      JSON.stringify(model.requests[0].messages).length / 6,
    );
    expect(tokensOf(run.usage)).toBe(lost.usage.input_tokens + 220);
    await counted(tenant, run.usage);
  });
});

describe("calls in flight count, so a limit is passed by one call at most", () => {
  const script = () => ({ content: "Done.", usage, delayMs: 10 });
  const model = { model: "model" };
  const agent = { agent: "agent" };

  test.each([
    [{ tokens_per_month: 200 }, model, 64],
    [{ cost_per_month: 0.2 }, model, 64],
    [{ tokens_per_month: 200 }, agent, 8],
  ])("a tenant's %o, by steps of %o, %i at once", async (limits, worker, count) => {
    const { session, asked } = await withTeam({
      planned: steps(count),
      script,
      worker,
      settings: { limits },
    });
    const run = await session.run("Go.", { agent: "team" });
    expect([run.error.code, asked().length]).toEqual(["budget_exceeded", 2]);
    expect(tokensOf(run.usage)).toBe(222);
  });

  test.each([
    [{ tokens: 200 }, model, 64],
    [{ cost: 0.2 }, agent, 8],
  ])("a run's %o, by steps of %o, %i at once", async (limits, worker, count) => {
    const { session, asked } = await withTeam({ planned: steps(count), script, worker });
    const run = await session.run("Go.", { agent: "team", limits });
    expect([run.error.code, asked().length]).toEqual(["run_limit_exceeded", 2]);
    expect(tokensOf(run.usage)).toBe(222);
  });

  test("a tenant's, by 40 runs at once", async () => {
    const settings = { limits: { tokens_per_month: 1000 } };
    const { tenant, model } = await setUpAgent(rig, { script, settings });
    const replies = await Promise.all(
      Array.from({ length: 40 }, (_, at) => sessionOf(rig, tenant, `s${at}`).post("Go.")),
    );
    const codes = replies.map(({ body }) => body.error?.code ?? body.status).sort();
    expect(codes).toEqual([...Array(30).fill("budget_exceeded"), ...Array(10).fill("completed")]);
    expect(model.requests).toHaveLength(10);
  });

  test("but a run that is busy with a tool keeps no other from the rest of a budget", async () => {
    const never = gate();
    const { tenant, session, mcp } = await setUpAgent(rig, {
      settings: { limits: { tokens_per_month: 1000 } },
      servers: { bank: [{ name: "hang", handler: () => never.opened }] },
      script: [python("bank.hang()"), "Done."].map((content) => ({ content, usage })),
    });
    const busy = await session.start();
    await eventually(() => expect(mcp.bank.calls).toHaveLength(1));
    const other = sessionOf(rig, tenant, "other");
    await other.reaches(await other.start(), "completed");
    await session.cancel(busy);
  });
});

describe("workers", () => {
  test.each(["agent", "deputy"])(
    "that are cancelled show in the run's usage: %s",
    async (worker) => {
      const never = gate();
      const { session, tenant, mcp } = await withTeam({
        planned: steps(1),
        script: () => ({ content: python("bank.pay()\nbank.hang()"), usage }),
        servers: { bank: [{ name: "pay" }, { name: "hang", handler: () => never.opened }] },
        worker: { agent: "agent" },
      });
      const single = { kind: "conductor", model: "planner", workflow: "single" };
      await ok(tenant.put("/v1/agents/deputy", { ...single, workers: [{ agent: "agent" }] }));
      await ok(tenant.put("/v1/agents/boss", { ...single, workers: [{ agent: worker }] }));
      const started = await session.start("Pay.", { agent: "boss" });
      await eventually(() => expect(mcp.bank.calls).toHaveLength(2));
      const run = await session.cancel(started);
      expect(run).toMatchObject({ status: "cancelled", usage: { model_calls: 1, tool_calls: 2 } });
      expect((await session.events()).at(-1)).toMatchObject({
        type: "run.cancelled",
        usage: run.usage,
      });
      await counted(tenant, run.usage);
    },
  );

  test("never call their parent, so the depth of subrequests does not grow with the steps", async () => {
    const { tenant } = await withTeam({
      planned: plan([0, "first"], [0, "second", [0]]),
      script: () => "Done.",
      worker: { agent: "agent" },
    });
    expect((await sessionOf(rig, tenant, "chain").run("Go.", { agent: "team" })).output).toBe(
      "Done.",
    );
    const sessionsCalled = async (pattern) =>
      (await rig.objects(pattern)).map(
        ({ callees }) => callees.filter((name) => name.includes("/")).length,
      );
    expect(await sessionsCalled(sessionNamed("chain"))).toEqual([2]);
    expect(await sessionsCalled(childOf("chain"))).toEqual([0, 0]);
  });
});
