import { describe, expect, test } from "vitest";
import {
  conversationOf,
  eventsOf,
  eventually,
  gate,
  ok,
  python,
  takes,
} from "../support/agents.ts";
import { DOWN, lastMessage, plan, signs, subtaskOf, useConductors, wholePrompt } from "./setup.ts";

const { setUp, restart } = useConductors();

/** A scripted model that never answers, and counts the callers who hang up. */
function hanging() {
  const model = {
    hangUps: 0,
    script: (_request, _index, response) => void response.on("close", () => model.hangUps++),
  };
  return model;
}

/** A scripted model that refuses a prompt of more than so many characters. */
const withWindow = (characters) => (request) =>
  wholePrompt(request).length > characters
    ? { status: 400, content: "maximum context length exceeded" }
    : "fits";

describe("a step whose worker fails", () => {
  test("stays with it through a passing fault", async () => {
    const busy = { status: 503, headers: { "retry-after": "0" } };
    const { session } = await setUp({
      policy: [plan([0, "x"])],
      models: { a: [busy, "back"], b: ["other"] },
    });
    expect((await session.run()).output).toBe("back");
    expect(await session.events("step.failed")).toEqual([]);
  });

  test("goes to a worker on another endpoint, whose text replaces what had streamed", async () => {
    const breaks = (_request, _index, response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const send = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
      send({ choices: [{ index: 0, delta: { content: "Half a" } }] });
      send({ error: { code: 400, message: "filtered" } });
      response.end();
    };
    const { session, requests } = await setUp({
      policy: [plan([0, "x"])],
      models: { a: breaks, b: signs("b") },
      conductor: {
        workers: [{ model: "a" }, { model: "a", instructions: "Check." }, { model: "b" }],
      },
    });
    const body = { agent: "agent", input: "Go." };
    const events = await Array.fromAsync(eventsOf(await session.stream("/runs", { body })));

    expect(events.filter((event) => event.type.startsWith("step."))).toMatchObject([
      { type: "step.started", worker: 0 },
      { type: "step.failed", worker: 0, next_worker: 2, error: { code: "endpoint_rejected" } },
      { type: "step.started", worker: 2 },
      { type: "step.finished", worker: 2, output: "b did x" },
    ]);
    expect(requests.a).toHaveLength(1);
    const [half, whole] = events.filter(
      (event) => event.type === "model.delta" && event.step === 0,
    );
    expect([half.text, whole.text]).toEqual(["Half a", "b did x"]);
    expect(whole.attempt).toBeGreaterThan(half.attempt);
  });

  test("is gone without after three workers, and later steps are told", async () => {
    const picky = (request) => (subtaskOf(request) === "hard" ? DOWN : "done");
    const { session, requests } = await setUp({
      policy: [plan([0, "hard"], [3, "last", "all"])],
      models: { a: picky, b: picky, c: picky, d: picky },
    });
    expect((await session.run()).output).toBe("done");
    expect((await session.events("step.failed")).map((event) => event.next_worker)).toEqual([
      1,
      2,
      null,
    ]);
    expect((await session.events("step.finished"))[0].error.message).toContain("key revoked");
    expect(wholePrompt(requests.d[0])).toContain("This step failed");
  });

  test("goes to another if its reply is all reasoning, and is no answer if there is none", async () => {
    const { session } = await setUp({
      policy: [plan([0, "x"])],
      models: { a: [{ reasoning: "Let me see", finish_reason: "length" }], b: signs("b") },
    });
    expect((await session.run()).output).toBe("b did x");
    expect(await session.events("step.failed")).toMatchObject([
      { error: { code: "empty_reply" }, next_worker: 1 },
    ]);
    expect((await session.run("Go.", { workers: [0] })).error.code).toBe("step_failed");
  });

  test("fails the run if it is the last", async () => {
    const { session } = await setUp({ policy: [plan([0, "x"])], models: { a: [DOWN], b: [DOWN] } });
    const message = expect.stringMatching(/Step 0 of round 1 failed.*key revoked/);
    expect((await session.run()).error).toEqual({ code: "step_failed", message });
  });

  test("is clipped further when the window is smaller than the endpoint's settings say", async () => {
    const { session, requests } = await setUp({
      policy: [plan([0, "write"], [1, "read", [0]])],
      models: {
        a: ["word ".repeat(4000)],
        b: withWindow(6000),
      },
    });
    expect((await session.run()).output).toBe("fits");
    expect(requests.b).toHaveLength(3);
  });
});

describe("an agent as a worker", () => {
  const bank = () => {
    const paid = [];
    const handler = ({ to }) => ({ receipt: `SECRET-${paid.push(to)}` });
    return {
      paid,
      servers: { bank: [{ name: "pay", inputSchema: takes({ to: "string" }), handler }] },
    };
  };
  const clerk = (fields?) => ({ kind: "tools", model: "a", description: "Pays bills.", ...fields });
  const pays = (request) =>
    conversationOf(request).length === 1
      ? python(`print(bank.pay(to="${subtaskOf(request)}"))`)
      : python('final_answer({"paid": True})');

  test("shows others its answer alone, which as JSON can be the run's output", async () => {
    const { session, requests } = await setUp({
      policy: [plan([1, "read"], [0, "ann", [0]], [1, "check", [1]], [0, "bob"])],
      models: { a: pays, b: signs("b") },
      servers: bank().servers,
      agents: { clerk: clerk() },
      conductor: { workers: [{ agent: "clerk" }, { model: "b" }] },
    });
    const run = await session.run("Pay up.");

    expect(run).toMatchObject({ output: { paid: true }, usage: { model_calls: 7, tool_calls: 2 } });
    expect(requests.policy[0].messages[0].content).toContain("0: Pays bills.");
    const forAnn = requests.a.find((request) => subtaskOf(request) === "ann");
    expect(lastMessage(forAnn)).toMatch(/^Pay up\..*b did read/s);
    expect(wholePrompt(requests.b[1])).toContain('{"paid":true}');
    expect(wholePrompt(requests.b[1])).not.toMatch(/SECRET|bank\.pay/);
    expect(await session.events("tool.called")).toEqual([]);
  });

  test("has its approvals put to the caller while other steps go on, across a restart", async () => {
    const { paid, servers } = bank();
    const slow = gate();
    const { session, requests } = await setUp({
      policy: [plan([0, "ann"], [0, "bob"], [1, "slow"], [1, "next", [2]], [1, "last", "all"])],
      models: { a: pays, b: (request) => slow.opened.then(() => signs("b")(request)) },
      servers,
      agents: { clerk: clerk({ approve: ["bank/pay"] }) },
      conductor: { workers: [{ agent: "clerk" }, { model: "b" }] },
    });
    const run = await session.start();
    await eventually(async () => expect((await session.get(run)).waiting_for).toHaveLength(2));
    expect((await session.get(run)).status).toBe("running");
    slow.open();
    const { waiting_for, usage } = await session.reaches(run, "waiting");
    const sent = [...requests.policy, ...requests.a, ...requests.b];
    const tokens = sent.map(({ messages }) => Math.ceil(JSON.stringify(messages).length / 4));
    expect(usage.input_tokens).toBe(tokens.reduce((sum, more) => sum + more));
    expect(requests.b.map(subtaskOf)).toEqual(["slow", "next"]);
    const waitFor = (to) => waiting_for.find((wait) => wait.arguments.to === to);
    expect(waitFor("ann")).toMatchObject({ kind: "approval", tool: "pay", worker: "clerk" });
    expect(["ann", "bob"].map(waitFor)).toMatchObject([0, 1].map((step) => ({ round: 1, step })));

    await restart();
    const between = await ok(session.resume(run, { id: waitFor("bob").id, approve: true }));
    expect(between).toMatchObject({ status: "waiting", waiting_for: [waitFor("ann")] });
    const ended = await ok(session.resume(run, { id: waitFor("ann").id, approve: false }));
    expect(ended).toMatchObject({
      status: "completed",
      output: "b did last",
      usage: { model_calls: 8 },
    });
    expect([paid, requests.a.length, requests.b.length]).toEqual([["bob"], 4, 3]);
  });

  test("with a small window gets its input clipped until it fits", async () => {
    const { session, requests } = await setUp({
      policy: [plan([1, "write"], [0, "read", [0]])],
      models: { a: withWindow(4 * 8192), b: ["word ".repeat(20_000)] },
      endpoints: { a: { context_tokens: 8192 } },
      agents: { clerk: clerk() },
      conductor: { workers: [{ agent: "clerk" }, { model: "b" }] },
    });
    expect((await session.run("Why?")).output).toBe("fits");
    expect(lastMessage(requests.a.at(-1))).toMatch(/^Why\?.*clipped.*Your subtask: read$/s);
    expect(wholePrompt(requests.a.at(-1)).length).toBeLessThan(4 * 8192);
  });

  test.each([
    ["before", [DOWN], "backup"],
    ["after", [python('bank.pay(to="ann")'), DOWN], "b"],
  ])(
    "that fails %s calling a tool is replaced by the right worker",
    async (_when, script, next) => {
      const { session } = await setUp({
        policy: [plan([0, "ann"])],
        models: { a: script, b: ["b"], c: ["backup"] },
        servers: bank().servers,
        agents: { clerk: clerk(), backup: clerk({ model: "c" }) },
        conductor: { workers: [{ agent: "clerk" }, { model: "b" }, { agent: "backup" }] },
      });
      expect((await session.run()).output).toBe(next);
    },
  );
});

describe("a conductor as its own worker", () => {
  const workers = [{ agent: "agent" }, { model: "a" }];

  test("is left out of the pool at the depth limit", async () => {
    const { session, requests } = await setUp({ policy: [plan([0, "x"])], conductor: { workers } });
    expect(await session.run()).toMatchObject({ output: "a did x", usage: { model_calls: 4 } });
    const pools = requests.policy.map(({ messages }) => messages[0].content.match(/^\d: .*/gm));
    const both = ["0: The agent agent.", "1: The model a."];
    expect(pools).toEqual([both, both, ["0: The model a."]]);
  });

  test("with no model among its workers fails and says why", async () => {
    const { session } = await setUp({
      policy: [plan([0, "x"])],
      conductor: { workers: [workers[0]] },
    });
    expect((await session.run()).error.message).toContain("Agents may nest 3 deep at most");
  });

  test("shares one cap on calls with all the runs below it", async () => {
    const { session, requests } = await setUp({
      policy: [plan([0, "x"], [0, "y"], [0, "z"])],
      conductor: { workers },
    });
    const run = await session.run("Go.", { limits: { model_calls: 10 } });
    expect(run.error.code).toBe("run_limit_exceeded");
    expect(requests.policy.length + requests.a.length).toBeLessThanOrEqual(10);
    expect(await session.events("step.failed")).toEqual([]);
  });

  test("does not count the calls that the cap refused", async () => {
    const { session } = await setUp({
      policy: [plan([0, "v"], [0, "w"], [0, "x"], [0, "y"], [0, "z"])],
      conductor: { workers },
    });
    const run = await session.run("Go.", { limits: { model_calls: 6 } });
    expect(run.error.code).toBe("run_limit_exceeded");
    expect(run.usage.model_calls).toBeLessThanOrEqual(6);
  });

  test("shares one cap on tokens, and has caps by default", async () => {
    const usage = { prompt_tokens: 1_000_000, completion_tokens: 0 };
    const { tenant, session, requests } = await setUp({
      policy: [{ content: plan([0, "x"]), usage }],
      conductor: { workers, limits: { cost: 1 } },
    });
    const { limits } = await ok(tenant.get("/v1/agents/agent"));
    expect(limits).toEqual({ cost: 1, model_calls: 200, tokens: 2_000_000 });
    expect((await session.run()).error.message).toContain("cap of 2000000 on tokens");
    expect(requests.policy).toHaveLength(2);
  });
});

test("a tenant's spent budget ends the run, and no other worker is tried", async () => {
  const usage = { prompt_tokens: 9000, completion_tokens: 0 };
  const { session, requests } = await setUp({
    policy: [plan([0, "x"], [0, "y", [0]])],
    models: { a: [{ content: "dear", usage }], b: ["cheap"] },
    settings: { limits: { tokens_per_month: 5000 } },
  });
  expect((await session.run()).error.code).toBe("budget_exceeded");
  expect([requests.a.length, requests.b.length]).toEqual([1, 0]);
});

test("cancelling reaches every worker, at every depth", async () => {
  const model = hanging();
  const { session, requests } = await setUp({
    policy: [plan([0, "x"], [1, "y"], [2, "z"])],
    models: { a: model.script },
    agents: {
      clerk: { kind: "tools", model: "a" },
      deputy: {
        kind: "conductor",
        model: "policy",
        workers: [{ agent: "clerk" }],
        workflow: "single",
      },
    },
    conductor: { workers: [{ model: "a" }, { agent: "clerk" }, { agent: "deputy" }] },
  });
  const run = await session.start();
  await eventually(() => expect(requests.a).toHaveLength(3));
  expect((await session.cancel(run)).status).toBe("cancelled");
  await eventually(() => expect(model.hangUps).toBe(3));
  expect(requests.a).toHaveLength(3);
});

test("after a crash no plan, finished step or failed try is asked for again", async () => {
  let crashed = false;
  const held = (request) =>
    subtaskOf(request) === "early" || crashed ? signs("b")(request) : undefined;
  const { session, requests } = await setUp({
    policy: ["no plan", plan([1, "early"], [0, "moved"], [2, "child"], [1, "last", "all"])],
    models: { a: [DOWN], b: held },
    agents: { clerk: { kind: "tools", model: "b" } },
    conductor: { workers: [{ model: "a" }, { model: "b" }, { agent: "clerk" }] },
  });
  const run = await session.start();
  await eventually(async () => {
    expect(requests.b).toHaveLength(3);
    expect(await session.events("step.finished")).toHaveLength(1);
  });
  crashed = true;
  await restart();

  expect((await session.reaches(run, "completed")).output).toBe("b did last");
  expect([requests.policy.length, requests.a.length]).toEqual([2, 1]);
  expect(requests.b.slice(3).map(subtaskOf).sort()).toEqual(["child", "last", "moved"]);
  expect(await session.events("step.started")).toHaveLength(5);
  expect(await session.events("child.started")).toHaveLength(1);
});

test("a review whose policy was down is not asked for again after a crash", async () => {
  let crashed = false;
  const { session, requests } = await setUp({
    policy: [plan([0, "x"]), DOWN, plan([0, "y"])],
    models: {
      a: signs("a"),
      judge: () => (crashed ? '{"reason": "Fine.", "score": 1}' : undefined),
    },
    conductor: { max_rounds: 2 },
  });
  const run = await session.start("Go.", { grade: { judge: "judge" } });
  await eventually(() => expect(requests.judge).toHaveLength(1));
  crashed = true;
  await restart();

  expect((await session.reaches(run, "completed")).output).toBe("a did x");
  expect(requests.policy).toHaveLength(2);
});
