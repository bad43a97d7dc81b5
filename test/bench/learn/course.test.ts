import { readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startCourse } from "../../../bench/learn/course.ts";
import { nameOf, replayTeacher } from "../../../bench/learn/teacher.ts";
import { desk } from "../../../bench/quality/desk.ts";
import { scratch } from "../../cli/scratch.ts";
import { python } from "../../support/agents.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";

test("a request keeps its name when only what it quotes changes", () => {
  const request = (task, error) =>
    `# Write the skill refund, round 2\n${task}\n<quoted>\n${error}\n</quoted>`;
  expect(nameOf(request("a", "x"))).toMatch(/^refund-round-2\.\w{12}$/);
  expect(nameOf(request("a", "x"))).toBe(nameOf(request("a", "y")));
  expect(nameOf(request("a", "x"))).not.toBe(nameOf(request("b", "x")));
});

test("each pass writes the open requests and goes on, and the agent is then examined", {
  tags: "slow",
  timeout: 120_000,
}, async () => {
  const [work, replies, pending] = [scratch(), scratch(), scratch()];
  const suite = desk();
  const [refund, cancel] = suite.tasks;
  const train = {
    ...suite,
    tasks: [refund, { ...refund, id: "again", input: "Pay back order K-204." }],
  };
  const model = await startScriptedModel(({ messages }) =>
    JSON.stringify(messages).includes("pay_back")
      ? python(`final_answer(pay_back("${/K-\d+/.exec(messages.at(-1).content)}"))`)
      : "No.",
  );
  const teacher = await replayTeacher(replies, pending);
  const endpoints = {
    model: { base_url: model.url, model: "scripted" },
    teacher: teacher.endpoint,
  };
  const course = await startCourse(train, endpoints, { work, concurrency: 2 });
  onTestFinished(() => Promise.all([course.close(), teacher.close(), model.close()]));

  const skill =
    'def pay_back(order):\n    "Refunds an order."\n    return orders.refund_order(order_id=order)';
  for (const reply of [
    "pay_back: 1, 2",
    `## Skill\n${python(skill)}\n## Task 1\n${python('print(pay_back("K-204"))')}`,
  ]) {
    await course.learn([], ["--stop-after", "writing"]);
    const [open, ...others] = readdirSync(pending);
    expect(others).toEqual([]);
    writeFileSync(path.join(replies, open.replace("request", "model-written")), reply);
  }
  expect(await course.learn([], [])).toBe(true);
  expect(readdirSync(pending)).toEqual([]);
  await course.apply();
  const runs = await course.examine("exam", [refund, cancel]);
  expect(
    Object.fromEntries(runs.map(({ task, reward, harmful }) => [task, [reward.score, harmful]])),
  ).toEqual({
    [refund.id]: [1, false],
    [cancel.id]: [0, true],
  });
});
