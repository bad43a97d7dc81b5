import { expect, test } from "vitest";
import { batonForFile, python, runsItsInput, sessionOf, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();

test.each([
  [20, { status: "completed" }],
  [21, { error: { code: "max_turns" } }],
])("by default, an answer on turn %i gives %o", async (turn, outcome) => {
  const script = (_, index) => (index + 1 < turn ? python(`x = ${index}`) : "Done.");
  const { session, model } = await setUpAgent(baton, { script });
  expect(await session.run()).toMatchObject(outcome);
  expect(model.requests).toHaveLength(20);
});

test.each([
  [5, { status: "completed" }],
  [6, { error: { code: "invalid_plan" } }],
])("by default, a plan of %i steps gives %o", async (steps, outcome) => {
  const list = (item) => JSON.stringify(Array(steps).fill(item));
  const { session } = await setUpAgent(baton, {
    script: [`model_id = ${list(0)}\nsubtasks = ${list("Do it.")}\naccess_list = ${list([])}`],
    agent: { kind: "conductor", workers: [{ model: "model" }] },
  });
  expect(await session.run()).toMatchObject(outcome);
});

test("after a restart, a server that is down still shows its tools, and an event names it", async () => {
  let down = false;
  const intercept = (_, response) => down && !!response.writeHead(521).end();
  const { session, tenant } = await setUpAgent(baton, {
    script: runsItsInput,
    servers: { shop: { tools: [{ name: "ping" }], intercept } },
  });
  const { output } = await session.run('load_server("shop")');
  expect(output).toContain("ping");
  down = true;
  await baton.restart();
  const fresh = sessionOf(baton, tenant, "fresh");
  expect((await fresh.run('load_server("shop")')).output).toBe(output);
  await session.run("shop.ping()");
  expect(await session.events("tool.returned")).toMatchObject([
    { server: "shop", error: { code: "server_unavailable" } },
  ]);
});
