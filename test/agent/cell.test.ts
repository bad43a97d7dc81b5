import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { batonForFile, gate, runsItsInput, sessionOf, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();
const setUp = (tools) => setUpAgent(baton, { servers: { shop: tools }, script: runsItsInput });

test("gathered calls go out six at a time", async () => {
  let open = 0;
  let most = 0;
  const six = gate();
  const handler = async ({ n }) => {
    most = Math.max(most, ++open);
    if (open === 6) sleep(100).then(six.open);
    await six.opened;
    open--;
    return n;
  };
  const { session } = await setUp([{ name: "echo", handler }]);
  const run = await session.run("sum(await asyncio.gather(*[shop.echo(n=n) for n in range(20)]))");
  expect([run.output, most]).toEqual(["Output: 190", 6]);
});

test("a quick call's task goes on while a slow one is under way", async () => {
  const released = gate();
  const { session } = await setUp([
    { name: "slow", handler: () => released.opened.then(() => "slow") },
    { name: "quick" },
    { name: "release", handler: () => released.open() },
  ]);
  const run = await session.run(
    "async def chain():\n  await shop.quick()\n  await shop.release()\nprint((await asyncio.gather(shop.slow(), chain()))[0])",
  );
  expect(run.output).toBe("Output: slow");
});

test("a cell may make 1,000 calls, and the next raises ToolError", async () => {
  const { session, mcp } = await setUp([{ name: "ping" }]);
  const run = await session.run(
    "try:\n  for n in range(1001): shop.ping()\nexcept ToolError as error:\n  print(n, error)",
  );
  expect(run.output).toMatch(/^Output: 1000 .*1000 tool calls/);
  expect(mcp.shop.calls).toHaveLength(1000);
});

test("a cell that ignores its errors for ever is stopped", async () => {
  const { session } = await setUp([{ name: "ping" }]);
  const run = await session.run("while True:\n  try: shop.pong()\n  except ToolError: pass");
  expect(run.output).toContain("stopped");
});

test("a failed cell says which calls took effect, and leaves out those that only read", async () => {
  const { session } = await setUp([
    { name: "pay" },
    { name: "look", annotations: { readOnlyHint: true } },
  ]);
  const { output } = await session.run("shop.look()\npaid = shop.pay(amount=5)\n1 / 0");
  expect(output).toMatch(/ZeroDivisionError.*already taken effect: shop\/pay \{"amount":5\}\.\n/s);
  expect(await session.variables()).toMatchObject([{ name: "paid" }]);
});

test("a runaway cell loses its own changes only", async () => {
  const { session } = await setUp([{ name: "pay" }]);
  await session.run("x = 1");
  expect((await session.run("x = 2\nshop.pay()\nwhile True: pass")).output).toContain("shop/pay");
  expect((await session.run("x")).output).toBe("Output: 1");
});

test("a large result stays in its variable, out of prompts and events", async () => {
  const { session, model, mcp } = await setUp([
    { name: "dump", handler: () => "x".repeat(200_000) },
  ]);
  await session.run("text = shop.dump()\nprint(text)");
  expect((await session.run("len(text)")).output).toBe("Output: 200000");
  expect(mcp.shop.calls).toHaveLength(1);
  expect(JSON.stringify(model.requests.at(-1)).length).toBeLessThan(20_000);
  expect(JSON.stringify(await session.events()).length).toBeLessThan(30_000);
  expect((await session.outputs())[0].length).toBeLessThanOrEqual(4000);
});

test("sessions that share the interpreter keep their own variables", async () => {
  const { tenant } = await setUp([
    { name: "echo", handler: ({ n }) => sleep(n % 3).then(() => n) },
  ]);
  const runs = Array.from({ length: 30 }, (_, n) =>
    sessionOf(baton, tenant, `s${n}`).run(
      `big = "x" * 2_000_000\nsum(shop.echo(n=${n}) for _ in range(4))`,
    ),
  );
  const outputs = (await Promise.all(runs)).map((run) => run.output);
  expect(outputs).toEqual(outputs.map((_, n) => `Output: ${4 * n}`));
});
