import { describe, expect, test } from "vitest";
import {
  batonForFile,
  eventsOf,
  gate,
  ok,
  python,
  runsItsInput,
  setUpAgent,
} from "../../support/agents.ts";

const baton = batonForFile();
const sent = (server) => server.calls.map((call) => [call.name, call.arguments.n]);

function setUp(agent?, tools = [{ name: "log" }, { name: "pay" }]) {
  return setUpAgent(baton, {
    servers: { shop: tools },
    agent: { approve: ["shop/pay*"], ...agent },
    script: runsItsInput,
  });
}

test("an approval pauses its cell, which resumes on that line after a restart", async () => {
  const { session, mcp, model } = await setUp();
  const run = await session.run(
    "import random, time\nn = [random.random(), time.time()]\nshop.log(n=n)\nprint(shop.pay(n=n)['n'] == n)",
  );
  const [wait] = run.waiting_for;
  expect(run.status).toBe("waiting");
  expect(wait).toEqual({
    id: wait.id,
    kind: "approval",
    call_id: wait.id.replace("wait", "call"),
    server: "shop",
    tool: "pay",
    arguments: mcp.shop.calls[0].arguments,
  });
  await baton.restart();
  expect((await ok(session.resume(run, { id: wait.id, approve: true }))).output).toBe(
    "Output: True",
  );
  expect(sent(mcp.shop)).toEqual([
    ["log", wait.arguments.n],
    ["pay", wait.arguments.n],
  ]);
  expect(model.requests).toHaveLength(2);
});

test.each(["at once", "denial first"])("parallel approvals are independent: %s", async (order) => {
  const { session, mcp } = await setUp();
  const run = await session.run(
    "await asyncio.gather(shop.log(n=0), shop.pay(n=1), shop.pay(n=2))",
  );
  const [first, second] = run.waiting_for.toSorted((a, b) => a.arguments.n - b.arguments.n);
  await baton.restart();
  const denial = ok(session.resume(run, { id: first.id, approve: false, reason: "Too much." }));
  if (order === "denial first") expect((await denial).waiting_for).toEqual([second]);
  const approve = () => ok(session.resume(run, { id: second.id, approve: true }));
  await Promise.all([denial, approve()]);
  expect((await approve()).output).toMatch(/ToolError.*denied.*Too much.*taken effect.*"n":2/s);
  expect(sent(mcp.shop)).toEqual([
    ["log", 0],
    ["pay", 2],
  ]);
});

test("a run waits only once nothing else in it can go on, and takes an answer before that", async () => {
  const held = gate();
  const { session } = await setUp({}, [
    { name: "log", handler: () => held.opened },
    { name: "pay", handler: () => held.open() },
  ]);
  const body = { agent: "agent", input: "await asyncio.gather(shop.log(), shop.pay())" };
  const types = [];
  for await (const event of eventsOf(await session.stream("/runs", { body }))) {
    types.push(event.type);
    if (event.type === "wait.started") {
      await ok(
        session.resume({ id: event.run }, { id: event.wait.id, approve: true, background: true }),
      );
    }
  }
  expect(types).not.toContain("run.waiting");
  expect(types.at(-1)).toBe("run.completed");
});

test("a cell that computes beside an open approval goes on, also on its replay", async () => {
  const { session, mcp } = await setUp();
  const run = await session.run(
    [
      "async def later():\n  await shop.log(n=0)\n  await shop.pay(n=sum(range(500_000)) and 2)",
      "await asyncio.gather(shop.pay(n=1), later())",
    ].join("\n"),
  );
  expect(run.waiting_for.map((wait) => wait.arguments.n)).toEqual([1, 2]);
  const [first, second] = run.waiting_for;
  const { waiting_for } = await ok(session.resume(run, { id: second.id, approve: true }));
  expect(waiting_for).toEqual([first]);
  expect(sent(mcp.shop)).toEqual([
    ["log", 0],
    ["pay", 2],
  ]);
});

test("timers and calls keep their order on a replay", async () => {
  const { session, mcp } = await setUp();
  const run = await session.run(
    [
      "order = []",
      "async def step(n, pause):\n  await asyncio.sleep(pause)\n  await shop.log(n=n)\n  order.append(n)",
      "await asyncio.gather(step(1, 0.2), step(2, 0), step(3, 0.1))",
      "shop.pay(n=order)['n']",
    ].join("\n"),
  );
  const [{ id, arguments: asked }] = run.waiting_for;
  const { output } = await ok(session.resume(run, { id, approve: true }));
  expect(output).toBe(`Output: [${asked.n.join(", ")}]`);
  expect(mcp.shop.calls).toHaveLength(4);
});

test("a stream ends at a wait, the resumed one goes on from there, and a queued run gets 202", async () => {
  const { session } = await setUp();
  const stream = async (route, body) =>
    Array.fromAsync(eventsOf(await session.stream(route, { body })));
  const waiting = (await stream("/runs", { agent: "agent", input: "shop.pay()" })).at(-1);
  expect(waiting.type).toBe("run.waiting");
  const queued = await session.post("1");
  expect([queued.status, queued.body.status]).toEqual([202, "queued"]);
  const rest = await stream(`/runs/${waiting.run}/resume`, {
    id: waiting.waiting_for[0].id,
    approve: true,
  });
  expect([rest[0].type, rest.at(-1).type]).toEqual(["run.resumed", "run.completed"]);
  await session.reaches(queued.body, "completed");
});

test("a wrong, changed or late answer is refused", async () => {
  const { session } = await setUp();
  const run = await session.run("shop.pay(n=1)\nshop.pay(n=2)");
  const [{ id }] = run.waiting_for;
  const status = async (answer) => (await session.resume(run, answer)).status;
  expect(await status({ id: "wait_0", approve: true })).toBe(404);
  expect(await status({ id })).toBe(400);
  expect(await status({ id, reply: "yes" })).toBe(400);
  const next = await ok(session.resume(run, { id, approve: true }));
  expect(await status({ id, approve: false })).toBe(409);
  expect((await session.cancel(run)).waiting_for).toEqual([]);
  expect(await status({ id: next.waiting_for[0].id, approve: true })).toBe(409);
});

test("an approval that expires raises ToolError, with no further request", async () => {
  const { session, mcp } = await setUp({ wait_seconds: 0.3 });
  const run = await session.run("shop.pay()");
  expect((await session.reaches(run, "completed")).output).toMatch(/ToolError.*expired/);
  expect(mcp.shop.calls).toEqual([]);
});

describe.each(["2025", "2026"])("elicitation in the %s revision", (revision) => {
  const requestedSchema = {
    type: "object",
    properties: { size: { type: "integer" } },
    required: ["size"],
  };
  const handler = (_, { elicit }) => elicit({ message: "Which size?", requestedSchema });
  const setUpShop = () => setUp({ approve: [] }, { revision, tools: [{ name: "order", handler }] });

  test("is a wait whose form is checked and passed on", async () => {
    const { session } = await setUpShop();
    const run = await session.run("shop.order()['content']");
    const [wait] = run.waiting_for;
    expect(wait).toMatchObject({
      kind: "elicitation",
      message: "Which size?",
      schema: requestedSchema,
    });
    if (revision === "2026") await baton.restart();
    const answer = (content) => session.resume(run, { id: wait.id, approve: true, content });
    expect((await answer({ size: "big" })).body.error.message).toContain("content.size");
    expect((await ok(answer({ size: 9 }))).output).toBe("Output: {'size': 9}");
  });

  test("can be declined", async () => {
    const { session } = await setUpShop();
    const run = await session.run("shop.order()['action']");
    const declined = await ok(session.resume(run, { id: run.waiting_for[0].id, approve: false }));
    expect(declined.output).toBe("Output: 'decline'");
  });
});

test("a question whose call was cut by a restart ends as an unknown outcome", async () => {
  const handler = (_, { elicit }) =>
    elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
  const { session, mcp } = await setUp({ approve: [] }, [{ name: "order", handler }]);
  const run = await session.run("shop.order()");
  await baton.restart();
  expect(
    (await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true }))).output,
  ).toContain("unknown");
  expect(mcp.shop.calls).toHaveLength(1);
});

test("an external policy is asked at each turn, with messages that only grow", async () => {
  const { session, model } = await setUp();
  const first = await session.run("Add.", { policy: "external" });
  const reply = `<think>Easy.</think>\n${python("1 + 1")}`;
  const answer = { id: first.waiting_for[0].id, reply };
  const second = await ok(session.resume(first, answer));
  expect(await ok(session.resume(first, answer))).toEqual(second);
  expect(second.waiting_for[0].messages).toEqual([
    ...first.waiting_for[0].messages,
    { role: "assistant", content: reply },
    { role: "user", content: expect.stringContaining("2") },
  ]);
  expect(
    (await ok(session.resume(first, { id: second.waiting_for[0].id, reply: "2" }))).output,
  ).toBe("2");
  expect(model.requests).toEqual([]);
});

test("an abandoned episode expires", async () => {
  const { session } = await setUp({ wait_seconds: 0.2 });
  const run = await session.run("Add.", { policy: "external" });
  expect((await session.reaches(run, "failed")).error.code).toBe("wait_expired");
});
