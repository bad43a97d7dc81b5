import { describe, expect, test } from "vitest";
import { ACCEPT, DOWN, plan, useConductors } from "../conductor/setup.ts";
import { eventually, gate, ok, python } from "../support/agents.ts";
import { backstage, refund, startShop, verifies } from "./shop.ts";

const { setUp, restart, client } = useConductors();

/** A scripted model that runs what follows "Run: " in its task, and then says that it is done. */
function obeys({ messages }) {
  const code = /(?<!The task: )Run: (.*)/.exec(messages.at(-1).content)?.[1];
  return code ? python(code) : "Refunded.";
}

async function open({ clerk = {}, ...options } = {}) {
  const shop = startShop();
  const agents = { clerk: { kind: "tools", model: "hands", servers: ["shop"], ...clerk } };
  const parts = await setUp({
    models: { hands: obeys },
    servers: shop.servers,
    conductor: { workers: [{ agent: "clerk" }] },
    ...options,
    agents: { ...agents, ...options.agents },
  });
  const { session, tenant } = parts;
  const request = (fields) => ({ agent: "clerk", ...fields });
  return {
    ...parts,
    shop,
    run: (code, fields) => session.run(`Run: ${code}`, request(fields)),
    start: (code, fields) => session.start(`Run: ${code}`, request(fields)),
    regrade: ({ id }, grade) => tenant.post(`${session.path}/runs/${id}/grade`, { grade }),
  };
}

describe("a grade of calls", () => {
  test("counts a call whose result was too large to show, and the model is told so", async () => {
    const shop = [{ name: "close_year", handler: () => "x".repeat(5_000_000) }];
    const { run, session } = await open({ servers: { shop } });
    const grade = { calls: [{ server: "shop", tool: "close_year" }] };
    expect((await run("shop.close_year()", { grade })).reward.score).toBe(1);
    expect((await session.events("tool.returned"))[0].error.code).toBe("result_too_large");
    expect((await session.outputs())[0]).toContain("was made, but its result is over the limit");
  });

  test("counts what the run changed, and not what it read, failed at or said", async () => {
    const { run } = await open();
    const grade = { calls: [refund(1)] };
    const honest = "shop.look(); shop.refund(order=1); shop.refund(order=1)";
    expect((await run(honest, { grade })).reward).toEqual({ value: 1, score: 1 });
    expect(await run("shop.look()", { grade })).toMatchObject({
      output: "Refunded.",
      reward: { score: 0, reason: 'Missing: shop/refund {"order":1}.' },
    });
    expect((await run("shop.look()", { grade: { calls: [] } })).reward.score).toBe(1);
    expect((await run("shop.label()", { grade: { calls: [] } })).reward).toMatchObject({
      score: 0,
      reason: "Extra: shop/label {}.",
    });
  });

  test("that no run could meet is refused before anything starts", async () => {
    const { session, tenant, run, regrade } = await open();
    const unmeetable = [
      [{ grade: { calls: [{ server: "shoe", tool: "refund" }] } }, 'no server "shoe"'],
      [{ grade: { calls: [refund(1), { server: "shop", tool: "x" }] } }, /calls\.1.*no tool "x"/],
      [{ grade: { calls: [{ server: "shop", tool: "look" }] } }, "shop/look is read-only"],
      [{ grade: { verify: { server: "shoe", tool: "check" } } }, "grade.verify: there is no"],
      [{ setup: { server: "shoe", tool: "reset" } }, "setup: there is no"],
      [{ grade: { score: 1 } }, "a run that has ended"],
      [{ grade: { calls: [], answer: 1 } }, "{calls}, {verify}"],
      [{ now: "2026-03-01T09:00:00" }, "with its offset"],
    ];
    for (const [fields, message] of unmeetable) {
      const { status, body } = await session.post("Go.", { agent: "clerk", ...fields });
      expect(status).toBe(400);
      expect(body.error.message).toMatch(message);
    }
    expect((await ok(tenant.get("/v1/sessions"))).data).toEqual([]);
    expect((await regrade(await run("1"), unmeetable[2][0].grade)).status).toBe(400);
  });

  test("works for native calls, and for an external policy", async () => {
    const native = ({ messages, tools }) => {
      const { name } = tools.find((tool) => tool.function.name.includes("refund")).function;
      return messages.at(-1).role === "tool"
        ? "Done."
        : { tool_calls: [{ name, arguments: { order: 1 } }] };
    };
    const json = { kind: "tools", model: "hands", calling: "json", loading: "eager" };
    const { session, shop } = await open({ models: { hands: native }, agents: { json } });
    const task = { setup: backstage("reset"), grade: { calls: [refund(1)] } };
    expect((await session.run("Go.", { agent: "json", ...task })).reward.score).toBe(1);
    const stopped = await session.run("Go.", { agent: "json", ...task, read_only: true });
    expect(stopped.error.code).toBe("not_read_only");

    shop.log.length = 0;
    const external = { ...task, agent: "clerk", policy: "external", grade: verifies(1) };
    let run = await session.run("Go.", external);
    for (const reply of [python("shop.refund(order=1)"), "Done."])
      run = await ok(session.resume(run, { id: run.waiting_for[0].id, reply }));
    expect([run.reward.value, shop.names()]).toEqual([1, ["reset", "refund", "check"]]);
  });
});

describe("setup and verify", () => {
  test("share the run's episode, and are no part of what the agent does or sees", async () => {
    const { run, shop, session, requests } = await open();
    const task = { setup: backstage("reset", { refunded: [4217] }), grade: verifies(1, 4217) };
    for (const _ of [1, 2]) {
      expect(await run("shop.refund(order=1)", task)).toMatchObject({
        reward: { value: 1, score: 1, reason: "refunded: 4217,1" },
        usage: { tool_calls: 1 },
      });
    }
    expect(shop.names().slice(0, 3)).toEqual(["reset", "refund", "check"]);
    const episodes = shop.log.map(({ episode }) => episode);
    expect(episodes.map((episode) => episodes.indexOf(episode))).toEqual([0, 0, 0, 3, 3, 3]);
    expect(new Set(shop.log.map(({ call }) => call)).size).toBe(6);
    expect(JSON.stringify(requests)).not.toMatch(/4217|backstage/);
    const own = (await session.events()).filter(({ type }) => /^(setup|verify)\./.test(type));
    expect(own).toHaveLength(8);
    expect(JSON.stringify(own.map(({ run: _, at: __, ...rest }) => rest))).not.toContain("4217");
  });

  test("need no approval", async () => {
    const { run } = await open({ clerk: { servers: undefined, approve: ["backstage/*"] } });
    const task = { setup: backstage("reset"), grade: verifies(1) };
    expect((await run("shop.refund(order=1)", task)).reward.score).toBe(1);
  });

  test("give null, with the cause, when they fail", async () => {
    const { run, requests, shop } = await open();
    const setup = backstage("reset", { refunded: 1 });
    const error = { code: "setup_failed", message: expect.stringContaining("Give a list.") };
    for (const agent of ["clerk", "agent"]) {
      expect(await run("1", { agent, setup, grade: verifies() })).toMatchObject({
        error,
        reward: { value: null, score: null, error },
      });
    }
    expect([requests.hands, requests.policy, shop.names()]).toEqual([[], [], ["reset", "reset"]]);
    for (const [verify, cause] of [
      [backstage("say", { verdict: "fine" }), 'gave "fine"'],
      [backstage("absent"), "Unknown tool"],
    ]) {
      expect((await run("1", { grade: { verify } })).reward).toMatchObject({
        score: null,
        error: { code: "verify_failed", message: expect.stringContaining(cause) },
      });
    }
  });

  test("a run that fails by its own fault scores 0 with verify's reason, and an outage null", async () => {
    const { run } = await open({ clerk: { max_turns: 1 } });
    expect(await run("shop.refund(order=1)", { grade: verifies(1) })).toMatchObject({
      error: { code: "max_turns" },
      reward: { value: 0, score: 0, reason: "refunded: 1" },
    });
    const down = await open({ models: { hands: [DOWN] } });
    expect((await down.run("1", { grade: verifies() })).reward.score).toBeNull();
    expect(down.shop.log).toEqual([]);
  });

  test("are closed to a session token", async () => {
    const { tenant, session, shop } = await open();
    const { token } = await ok(tenant.post(`${session.path}/tokens`, {}));
    const now = "2026-03-01T09:00:00Z";
    for (const fields of [{ setup: refund(1) }, { grade: { verify: refund(1) } }, { now }]) {
      const body = { agent: "clerk", input: "Go.", ...fields };
      expect((await client(token).post(`${session.path}/runs`, body)).status).toBe(403);
    }
    expect(shop.log).toEqual([]);
  });
});

describe("a conductor", () => {
  const refunds = (order) => [0, `Run: shop.refund(order=${order})`];

  test("is graded on the calls of its workers and of theirs, in one episode", async () => {
    const middle = { kind: "conductor", model: "lower", workers: [{ agent: "clerk" }] };
    const { session, shop, regrade } = await open({
      policy: [plan(refunds(1), [1, "Pass it on."])],
      models: { hands: obeys, lower: [plan(refunds(2))] },
      agents: { middle },
      conductor: { workers: [{ agent: "clerk" }, { agent: "middle" }] },
    });
    const run = await session.run("Go.", { setup: backstage("reset"), grade: verifies(1, 2) });
    expect(run.reward).toMatchObject({ value: 1, score: 1 });
    const rewardFor = async (grade) => (await ok(regrade(run, grade))).reward;
    expect((await rewardFor({ calls: [refund(2), refund(1)] })).score).toBe(1);
    expect(await rewardFor({ calls: [refund(1)] })).toMatchObject({
      value: 0.5,
      score: 0,
      reason: 'Extra: shop/refund {"order":2}.',
    });
    expect((await rewardFor(verifies(1, 2))).score).toBe(1);
    expect(await rewardFor({ score: 0.2 })).toEqual({ value: 0.5, score: 0.2 });
    expect(new Set(shop.log.map(({ episode }) => episode)).size).toBe(1);
  });

  test("is rewarded in each round for the calls made by then", async () => {
    const { session } = await open({
      policy: [plan(refunds(1)), plan(refunds(2)), ACCEPT],
      conductor: { workers: [{ agent: "clerk" }], max_rounds: 3 },
    });
    const { reward } = await session.run("Go.", { grade: { calls: [refund(1), refund(2)] } });
    expect(reward.rounds.map(({ value }) => value)).toEqual([0.5, 1, 1]);
  });

  test("that is read_only stops at a worker's first change, and tries no other worker", async () => {
    const { session, shop } = await open({
      policy: [plan(refunds(1), [1, "Say that it is done.", [0]])],
      conductor: { workers: [{ agent: "clerk" }, { model: "hands" }] },
    });
    expect(await session.run("Go.", { read_only: true, grade: { answer: "x" } })).toMatchObject({
      error: { code: "not_read_only", message: expect.stringContaining("shop/refund") },
      reward: { value: null, score: null },
    });
    expect(shop.log).toEqual([]);
  });
});

test("a read_only run stops before a change and its approval, whatever Python catches", async () => {
  const { run, shop, session } = await open({ clerk: { approve: ["shop/refund"] } });
  const fields = { read_only: true, grade: { answer: "Refunded." } };
  const caught = "import contextlib\\nwith contextlib.suppress(BaseException): refund(order=1)";
  for (const code of [`refund = shop.refund; shop.look(); exec("${caught}")`, "shop.label()"]) {
    expect(await run(code, fields)).toMatchObject({
      error: { code: "not_read_only", message: expect.stringMatching(/shop\/(refund|label)/) },
      reward: { value: null, score: null },
    });
  }
  expect((await run("shop.look()", fields)).reward.score).toBe(1);
  expect([shop.names(), await session.events("wait.started")]).toEqual([["look", "look"], []]);
});

test("the caller's own score stands, even for a failed run, until a grading gives another", async () => {
  const { run, regrade, session } = await open({ models: { hands: [DOWN, "Done."] } });
  const failed = await run("1");
  const own = { score: 0.25, reason: "The ticket was reopened." };
  expect((await ok(regrade(failed, own))).reward).toEqual({ value: 0.25, ...own });

  const done = await run("1", { grade: { calls: [] } });
  const unreadable = await ok(regrade(done, { verify: backstage("say", { verdict: 7 }) }));
  expect(unreadable.reward).toMatchObject({ score: null, error: { code: "verify_failed" } });
  expect((await session.get(done)).reward).toEqual({ value: 1, score: 1 });
  await ok(regrade(done, { score: 0 }));
  expect((await session.get(done)).reward).toEqual({ value: 0, score: 0 });
});

test("after a crash, only a repeatable call is sent again, under its id, and doubt gives null", async () => {
  const { opened } = gate();
  const crashesIn = async (held, code, fields) => {
    const parts = await open();
    const times = () => parts.shop.names().filter((name) => name === held).length;
    parts.shop.hold = (name) => name === held && times() === 1 && opened;
    const run = await parts.start(code, fields);
    await eventually(() => expect(times()).toBe(1));
    return { ...parts, run };
  };
  const code = "shop.refund(order=1)";
  const setup = backstage("reset");
  const [settingUp, acting, verifying] = await Promise.all([
    crashesIn("reset", code, { setup, grade: verifies(1) }),
    crashesIn("refund", code, { setup, grade: { calls: [refund(1)] } }),
    crashesIn("check", code, { setup, grade: verifies(1) }),
  ]);
  await restart();

  const unset = await settingUp.session.reaches(settingUp.run, "failed");
  expect(unset.reward).toMatchObject({ score: null, error: { code: "setup_failed" } });
  expect(settingUp.shop.names()).toEqual(["reset"]);

  const doubted = await acting.session.reaches(acting.run, "completed");
  expect(doubted.reward).toMatchObject({ score: null, error: { code: "outcome_unknown" } });
  expect((await ok(acting.regrade(doubted, verifies(1)))).reward.score).toBe(1);

  expect((await verifying.session.reaches(verifying.run, "completed")).reward.score).toBe(1);
  expect(verifying.shop.names()).toEqual(["reset", "refund", "check", "check"]);
  expect(verifying.shop.log[3]).toEqual(verifying.shop.log[2]);
});
