import { expect, test } from "vitest";
import { ok } from "../support/agents.ts";
import { DOWN, signs, useConductors } from "./setup.ts";

const { setUp } = useConductors();
const FOUR = "Two and two. The answer is 4.";

const cascade = (second, conductor: object = { workflow: "cascade" }) =>
  setUp({ models: { a: [FOUR], b: [second], strong: signs("strong") }, conductor });

test("a cascade gives the cheap workers' answer if they agree, and grades it", async () => {
  const { session, requests } = await cascade("So it is $\\boxed{4}$.");
  const run = await session.run("2 + 2?", { grade: { answer: 4, check: "number" } });
  expect(run).toMatchObject({ output: FOUR, reward: { score: 1 }, usage: { model_calls: 2 } });
  expect(requests.strong).toEqual([]);
  const finished = await session.events("step.finished");
  expect(finished.at(-1)).toMatchObject({ step: 2, worker: 0, output: FOUR, agreed: true });
});

test.each([
  ["disagrees", "The answer is 5."],
  ["is down", DOWN],
  ["says nothing", ""],
  ["is cut off", { content: "The answer is 4", finish_reason: "length" }],
])("the strong worker is asked, once, if a cheap one %s", async (_, second) => {
  const { session, requests } = await cascade(second);
  expect(await session.run("2 + 2?")).toMatchObject({ output: "strong did 2 + 2?" });
  expect([requests.a.length, requests.strong.length]).toEqual([1, 1]);
});

test("a worker's fallback does not agree with itself", async () => {
  const { session, tenant, requests } = await cascade({ status: 503, content: "down" });
  const { base_url, model } = await ok(tenant.get("/v1/endpoints/b"));
  await ok(tenant.put("/v1/endpoints/b", { base_url, model, fallback: ["a"] }));
  expect(await session.run("2 + 2?")).toMatchObject({ output: "strong did 2 + 2?" });
  expect(requests.a).toHaveLength(2);
});

test("any step can depend on agreement, but a stand-in never agrees with itself", async () => {
  const workflow = [
    { worker: 0, subtask: "" },
    { worker: 1, subtask: "" },
    { worker: 2, subtask: "decide", access: "all", unless_agreed: [0, 1] },
  ];
  const { session, tenant, agent } = await cascade(FOUR, { workflow });
  expect((await session.run("2 + 2?")).output).toBe(FOUR);
  expect((await session.run("2 + 2?", { workers: [0, 2] })).output).toBe("strong did decide");

  for (const change of [
    { workflow: [workflow[0], workflow[2]] },
    { workflow: [workflow[0], { ...workflow[1], unless_agreed: [0, 0] }] },
    { workflow: "cascade", workers: agent.workers.slice(1) },
  ]) {
    expect((await tenant.put("/v1/agents/bad", { ...agent, ...change })).status).toBe(400);
  }
});
