import { describe, expect, test } from "vitest";
import { ACCEPT, DOWN, plan, useConductors } from "../conductor/setup.ts";
import { ok, python } from "../support/agents.ts";

const { setUp } = useConductors();
const toolAgent = (policy, agent = {}, more = {}) =>
  setUp({ policy, agents: { tools: { kind: "tools", model: "policy", ...agent } }, ...more });
const grade = { answer: "4217", check: "number" };
const asTools = { agent: "tools", grade };

describe("a tool agent", () => {
  test("gets its reward on the run and on its last event, and never sees the answer", async () => {
    const { session, requests } = await toolAgent([python("print(1)"), "It is 4,217.", "It is 9."]);
    const right = await session.run("Count.", asTools);
    expect(right.reward).toEqual({ value: 1, score: 1, found: "4217" });
    expect((await session.events()).at(-1)).toMatchObject({
      type: "run.completed",
      reward: right.reward,
    });
    expect(JSON.stringify(requests.policy)).not.toContain("4217");
    expect((await session.run("Again.", asTools)).reward).toEqual({
      value: 0,
      score: 0,
      found: "9",
    });
    expect((await session.run("Again.", { agent: "tools" })).reward).toBeNull();
  });

  test("that runs out of turns, or reaches its own cap, gets 0", async () => {
    const { session } = await toolAgent([python("1")], { max_turns: 2 });
    expect(await session.run("Count.", asTools)).toMatchObject({
      error: { code: "max_turns" },
      reward: { value: 0 },
    });
    expect(await session.run("Count.", { ...asTools, limits: { model_calls: 1 } })).toMatchObject({
      error: { code: "run_limit_exceeded" },
      reward: { value: 0 },
    });
  });

  test("whose endpoint is down, or whose budget runs out, gets null", async () => {
    const down = await toolAgent([DOWN]);
    expect((await down.session.run("Count.", asTools)).reward).toMatchObject({
      value: null,
      error: { code: "endpoint_rejected" },
    });
    const poor = await toolAgent(
      [python("1")],
      {},
      { settings: { limits: { tokens_per_month: 10 } } },
    );
    expect((await poor.session.run("Count.", asTools)).reward).toMatchObject({
      value: null,
      error: { code: "budget_exceeded" },
    });
  });

  test("with an external policy is graded at its end, and gets null if it is cancelled", async () => {
    const { session } = await toolAgent(["unused"]);
    const run = await session.run("Count.", { ...asTools, policy: "external" });
    expect(run.reward).toBeNull();
    expect(JSON.stringify(run)).not.toContain('4217"');
    const ended = await ok(
      session.resume(run, { id: run.waiting_for[0].id, reply: python("final_answer(4217)") }),
    );
    expect(ended.reward.value).toBe(1);
    const other = await session.run("Count.", { ...asTools, policy: "external" });
    expect((await session.cancel(other)).reward).toMatchObject({
      value: null,
      error: { code: "cancelled" },
    });
  });
});

describe("a conductor", () => {
  const models = { right: ["4217"], wrong: ["9"], down: [DOWN] };
  const [RIGHT, WRONG, BROKEN] = [0, 1, 2].map((worker) => plan([worker, "Count."]));

  async function episode(replies, conductor = {}, more = {}) {
    const { session } = await setUp({ models, conductor, ...more });
    let run = await session.run("Count.", { grade, policy: "external" });
    for (const reply of replies)
      run = await ok(session.resume(run, { id: run.waiting_for[0].id, reply }));
    return run.reward;
  }

  test.each([
    ["no plan", "I refuse.", 0, 0],
    ["a wrong answer", WRONG, 0.5, 0],
    ["a right answer", RIGHT, 1, 1],
    ["a worker that is down", BROKEN, null, null],
  ])("is rewarded for %s as in the paper", async (_, reply, value, score) => {
    expect(await episode([reply])).toMatchObject({
      value,
      score,
      rounds: [{ round: 1, value, discounted: value }],
    });
  });

  test.each([
    ["mends a wrong answer", [WRONG, RIGHT], 1, [0.125, 1]],
    ["accepts a right answer", [RIGHT, ACCEPT], 1, [0.25, 1]],
    ["accepts a wrong answer", [WRONG, ACCEPT], 0.5, [0.125, 0.5]],
    ["writes a bad review", [RIGHT, "Hm."], 0, [0.25, 0]],
    ["writes a bad first plan", ["Hm."], 0, [0]],
    ["loses a worker in round 2", [RIGHT, BROKEN], null, [0.25, null]],
  ])("that %s has its first round discounted", async (_, replies, value, discounted) => {
    const reward = await episode(replies, { max_rounds: 2 });
    expect([reward.value, reward.rounds.map((round) => round.discounted)]).toEqual([
      value,
      discounted,
    ]);
  });

  test("gets the same reward when it is graded afterwards, and stays its session's agent", async () => {
    const { session, tenant } = await setUp({
      policy: [WRONG, RIGHT],
      models,
      conductor: { max_rounds: 2 },
    });
    const run = await session.run("Count.", { grade });
    expect(run.reward.rounds.map((round) => round.value)).toEqual([0.5, 1]);
    expect(await ok(tenant.post(`${session.path}/runs/${run.id}/grade`, { grade }))).toEqual(run);
    const { data } = await ok(tenant.get("/v1/sessions"));
    expect(data).toMatchObject([{ agent: run.agent, runs: 2 }]);
  });

  test("whose worker is an agent that runs out of turns has a wrong answer", async () => {
    const agents = { idler: { kind: "tools", model: "policy", max_turns: 1 } };
    const reward = await episode(
      [RIGHT],
      { workers: [{ agent: "idler" }] },
      { agents, policy: [python("1")] },
    );
    expect(reward).toMatchObject({ value: 0.5, score: 0 });
  });

  test.each([
    ["a repaired plan", ["Hm.", RIGHT, "Hm.", ACCEPT], 1],
    ["an answer that outlasts an unreadable review", [RIGHT, "Hm."], 1],
    ["a plan that is never repaired", ["Hm."], 0],
    ["a policy that is down", [DOWN], null],
    ["a policy that goes down", [WRONG, DOWN], null],
  ])("in serving is graded on %s", async (_, policy, value) => {
    const { session, requests } = await setUp({
      policy,
      models: { right: models.right, wrong: models.wrong },
      conductor: { max_rounds: 2 },
    });
    expect(
      (await session.run("Count.", { grade: { answer: "4217.0", check: "number" } })).reward.value,
    ).toBe(value);
    expect(JSON.stringify(requests)).not.toContain("4217.0");
  });
});
