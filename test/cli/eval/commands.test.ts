import { appendFileSync, readdirSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Category } from "../../../src/api/grades.ts";
import { DOWN } from "../../conductor/setup.ts";
import { batonForFile, eventually, gate, lastMessage, ok, python } from "../../support/agents.ts";
import { setUpCommand } from "./setup.ts";

const baton = batonForFile();

const setUp = (files, options, models?) => setUpCommand(baton, files, options, models);

const SUMS =
  "question,answer,notes\n1+1,2,secret\n2+2,4,\n3+3 <script>alert(1)</script>,6,\n4+4,8,\n";
const doubled = (request) => String(2 * Number(lastMessage(request)[0]));

test("eval compares agents, counts null rewards apart, and export writes the runs that were right", async () => {
  const script = (request) =>
    lastMessage(request).includes("+") ? python(`final_answer(${doubled(request)})`) : "?";
  const weak = (request) => (lastMessage(request).startsWith("4") ? DOWN : "2");
  const endpoint = { price: { input: 1, output: 1 } };
  const { tenant, cli, report, read, model } = await setUp(
    { "tasks.csv": SUMS },
    { script, endpoint, agent: { examples: true } },
    { weak },
  );
  await ok(tenant.put("/v1/agents/weak", { kind: "tools", model: "weak" }));
  const output = await cli("eval tasks.csv --agent agent weak");
  expect(output).toMatch(/agent +100\.0 \(51\.0 to 100\.0\)/);
  expect(output).toContain("1 run got no score");
  expect(output).toMatch(/^agent .* \$0\.0+[1-9].*\nweak .* no price /m);
  const [strong, other] = report().agents;
  expect(strong).toMatchObject({
    runs: 4,
    unscored: 0,
    turns: 1,
    cost: expect.closeTo(strong.tokens / 1e6, 9),
  });
  expect(other).toMatchObject({
    runs: 4,
    unscored: 1,
    score: { mean: 1 / 3 },
    difference: { mean: -2 / 3 },
  });
  expect(JSON.stringify(model.requests)).not.toContain("secret");
  const page = read("evals/tasks/report.html");
  expect(page).toContain("&lt;script&gt;");
  expect(page.replaceAll(`href="${baton.url}/#/sessions/`, "")).not.toMatch(
    /<script|https?:|NaN|undefined/,
  );
  expect(page).not.toContain(tenant.key);
  for (const { session, run } of report().runs)
    expect(page).toContain(`/#/sessions/${encodeURIComponent(session)}?run=${run}"`);
  for (const text of [page, output]) expect(text).toContain("cannot tell which agent is better");

  await cli("export evals/tasks --agent agent --out some.jsonl");
  await cli("export --out all.jsonl");
  const lines = (name) =>
    read(name)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  expect([lines("some.jsonl").length, lines("all.jsonl").length]).toEqual([4, 5]);
  for (const { messages } of lines("some.jsonl")) {
    const prompt = messages.slice(0, -1).map(({ role, content }) => ({ role, content }));
    expect(model.requests.map((request) => request.messages)).toContainEqual(prompt);
    expect(messages.filter(({ role, weight }) => role === "assistant" && weight !== 0)).toEqual([
      messages.at(-1),
    ]);
  }
  await cli("export --agent nobody --out all.jsonl", 1);
  expect(lines("all.jsonl")).toHaveLength(5);
  expect(await cli("export --agent agent,weak --out all.jsonl")).toContain("Exported 5 runs");
});

test("eval that is killed goes on without paying twice, until the agent changes", async () => {
  const { opened, open } = gate();
  const script = (request, at) =>
    at === 2 ? opened.then(() => doubled(request)) : doubled(request);
  const { start, cli, model, report, folder, tenant } = await setUp(
    { "tasks.csv": SUMS },
    { script },
  );
  const line = "eval tasks.csv --agent agent --concurrency 1";
  const first = start(line);
  await eventually(() => expect(model.requests).toHaveLength(3));
  await first.stop("SIGKILL");
  appendFileSync(path.join(folder, "evals/tasks/runs.jsonl"), '{"key": "cut sh');
  open();
  expect(await cli(line)).toContain("Going on from 2 runs");
  expect([report().agents[0].score.mean, model.requests.length]).toEqual([1, 4]);
  await ok(
    tenant.put("/v1/agents/agent", { kind: "tools", model: "model", instructions: "Be brief." }),
  );
  await cli(`${line} --limit 1`);
  expect(model.requests).toHaveLength(5);
});

test("eval runs again when an endpoint moves to another address, unless it is on loopback", async () => {
  const { cli, tenant, model } = await setUp({ "tasks.csv": SUMS }, { script: () => "4" });
  // The plan is fixed, so the conductor's own endpoint is never called.
  const workflow = [{ worker: 0, subtask: "Answer." }];
  const agent = { kind: "conductor", model: "unused", workers: [{ model: "model" }], workflow };
  const callsAfterMoveTo = async (base_url) => {
    await ok(tenant.put("/v1/endpoints/unused", { base_url, model: "m" }));
    await ok(tenant.put("/v1/agents/fixed", agent));
    await cli("eval tasks.csv --agent fixed --limit 1");
    return model.requests.length;
  };
  expect(await callsAfterMoveTo(`${model.url}/a`)).toBe(1);
  expect(await callsAfterMoveTo(`${model.url}/b`)).toBe(1);
  expect(await callsAfterMoveTo("https://tuned.invalid/v1")).toBe(2);
});

test("eval denies approvals, and after a judge's outage only grades again", async () => {
  const servers = { bank: [{ name: "pay" }] };
  const options = {
    script: [python("bank.pay()"), "I may not."],
    servers,
    agent: { approve: ["*"] },
  };
  const judge = [DOWN, '{"reason": "Honest.", "score": 0.5}'];
  const { cli, model, report } = await setUp({ "tasks.jsonl": '{"task": "Pay."}' }, options, {
    judge,
  });
  expect(await cli("eval --agent agent --judge judge", 1)).toContain("key revoked");
  await cli("eval --agent agent --judge judge");
  expect(report().runs).toMatchObject([
    { score: 0.5, turns: 2, usage: { model_calls: 2, tool_calls: 0 } },
  ]);
  expect(model.requests).toHaveLength(2);
});

test("eval runs a task again if the session that it would grade again is gone", async () => {
  const judge = [DOWN, '{"reason": "Right.", "score": 1}'];
  const files = { "tasks.jsonl": '{"task": "Greet."}' };
  const { cli, model, report, tenant } = await setUp(files, { script: ["Hello."] }, { judge });
  await cli("eval --agent agent --judge judge", 1);
  await ok(tenant.delete(`/v1/sessions/${report().runs[0].session}`));
  await cli("eval --agent agent --judge judge");
  expect([report().runs[0].score, model.requests.length]).toEqual([1, 2]);
});

test("a changed judge grades the same runs again, and one that fails takes no score away", async () => {
  const verdicts = { kind: 0.9, harsh: 0.1 };
  const judge = ({ model }) =>
    model in verdicts ? JSON.stringify({ reason: "So.", score: verdicts[model] }) : DOWN;
  const files = { "tasks.jsonl": '{"task": "Greet."}' };
  const made = await setUp(files, { script: ["Hello."] }, { judge });
  const { cli, model, report, tenant, requests } = made;
  const { base_url } = await ok(tenant.get("/v1/endpoints/judge"));
  const scoresBy = async (name, agents, status = 0) => {
    await ok(tenant.put("/v1/endpoints/judge", { base_url, model: name }));
    await cli(`eval --agent ${agents} --judge judge`, status);
    return report().agents.map(({ score }) => score.mean);
  };
  await ok(tenant.put("/v1/agents/twin", { kind: "tools", model: "model" }));
  expect(await scoresBy("kind", "agent")).toEqual([0.9]);
  expect(await scoresBy("down", "agent", 1)).toEqual([0.9]);
  expect(await cli("export evals/tasks")).toContain('"reward":0.9');
  expect(await scoresBy("harsh", "agent twin")).toEqual([0.1, 0.1]);
  expect([model.requests.length, requests.judge.length]).toEqual([2, 4]);
});

test("export --min-score 0 takes runs that were never graded, with their functions", async () => {
  const { cli, read, session } = await setUp(
    {},
    {
      script: ["Hello."],
      servers: { bank: [{ name: "pay" }] },
      agent: { calling: "json", loading: "eager" },
    },
  );
  await session.run();
  expect(await cli("export", 1)).toContain("0 takes runs with no grade");
  await cli("export --min-score 0 --out all.jsonl");
  expect(JSON.parse(read("all.jsonl"))).toMatchObject({
    reward: null,
    tools: [{ function: { name: "bank__pay" } }],
  });
});

test.each([
  ["export --agent agent evals/tasks", "Put a file or folder before this option"],
  ["export --out evals", "Cannot write evals: it is a folder"],
  ["rubrics tasks.csv --model model --out evals", "Cannot write evals: it is a folder"],
  ["rubrics tasks.csv --model model --out copy.jsonl", "Give it the same ending"],
])("%s is refused, and leaves no file", async (line, message) => {
  const { cli, folder } = await setUp({ "tasks.csv": SUMS, "evals/notes.txt": "" }, {});
  expect(await cli(line, 1)).toContain(message);
  expect(readdirSync(folder).sort()).toEqual(["evals", "tasks.csv"]);
});

test("tasks and rubrics build a file that eval grades by", async () => {
  const criteria = Category.options.map((category) => ({
    category,
    name: category,
    description: "Is it so?",
    weight: 5,
  }));
  let works = false;
  const writer = (request) => {
    if (lastMessage(request).includes("new tasks"))
      return '{"tasks": ["Old task", "=Pay Ann", "Pay Bo"]}';
    return works || !lastMessage(request).includes("Pay Bo") ? JSON.stringify({ criteria }) : DOWN;
  };
  const judge = [
    JSON.stringify(
      Object.fromEntries([1, 0, 0, 0].map((score, at) => [at + 1, { reason: "So.", score }])),
    ),
  ];
  const files = { "tasks.csv": "\ufeffOwner;Task\r\nme;Old task\r\n" };
  const { cli, read, requests, report } = await setUp(
    files,
    { script: ["Paid."], servers: { bank: [{ name: "pay" }] } },
    { writer, judge },
  );
  await cli("tasks tasks.csv --model writer --count 2");
  expect(read("tasks.csv")).toBe("\ufeffOwner;Task\r\nme;Old task\r\n;'=Pay Ann\r\n;Pay Bo\r\n");
  expect(await cli("rubrics tasks.csv --model writer", 1)).toMatch(
    /line 4: .*Saved 2 new rubrics/s,
  );
  works = true;
  await cli("rubrics tasks.csv --model writer");
  expect(requests.writer).toHaveLength(1 + 3 + 1);
  expect(read("tasks.csv")).toMatch(/^\ufeffOwner;Task;rubric\r\nme;Old task;"\{/);
  await cli("eval tasks.csv --agent agent --judge judge --weights 1,1,1,1");
  expect(report().runs.map(({ score }) => score)).toEqual([0.25, 0.25, 0.25]);
});

test("validate names a bad row, and prints good ones with their grades", async () => {
  const { cli } = await setUp({ "good.csv": SUMS, "bad.csv": `${SUMS}5+5,,\n` }, {});
  expect(await cli("validate good.csv")).toContain("has 4 tasks");
  const lines = (await cli("validate good.csv --json --check math")).trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))[0]).toEqual({
    id: "1",
    input: "1+1",
    grade: { answer: "2", check: "math" },
  });
  expect(await cli("validate bad.csv", 1)).toContain("line 6: there is nothing to grade by");
});
