import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { batonForFile, lastMessage, ok } from "../../support/agents.ts";
import { setUpCommand } from "../eval/setup.ts";

const baton = batonForFile();

/** Asked yes or no, it knows a good answer. Asked for a score, it passes everything. */
function scriptedJudge(request) {
  const prompt = lastMessage(request);
  const asksOfFault = /(thing|value)\?$/.test(prompt);
  const yes = prompt.includes('"answer":"Good') === asksOfFault ? 0.6 : 0.9;
  if (request.logprobs) return { content: "Yes", candidates: { Yes: yes, No: 1 - yes } };
  const mark = { reason: "So.", score: 1 };
  return JSON.stringify({ ...mark, ...[0, 1, 2, 3, 4, 5].map(() => mark) });
}

const lineOf = (at, score) =>
  JSON.stringify({
    input: `Task ${at}`,
    calls: score ? [] : [{ server: "shop", tool: "look", arguments: {}, result: "Nothing" }],
    answer: score ? "Good." : "Bad.",
    score,
  });

test("measures each way of judging on a file, and goes on after the judge was down", async () => {
  const lines = [1, 1, 1, 1, 0, 0, 0, 0, 0, 0, null].map((score, at) => lineOf(at, score));
  let down = true;
  const script = (request, at) => (down && at >= 7 ? { status: 401 } : scriptedJudge(request));
  const files = {
    "runs.jsonl": `\ufeff${lines.join("\r\n\r\n")}`,
    "bad.jsonl": '\n{"input": "Hi"}',
  };
  const { cli, requests } = await setUpCommand(baton, files, { script: [] }, { judge: script });
  const command = "judge runs.jsonl --judge judge --limit 8 --concurrency 1";
  expect(await cli(command, 1)).toContain("no score 5 times in a row");
  down = false;
  const before = requests.judge.length;
  const output = await cli(command);
  expect(requests.judge.length - before).toBe(7 * 7);
  expect(output).toContain("8 runs: 4 right and 4 wrong");
  expect(output).toMatch(/generic +0\.50 \(.*\) +100\.0 +0/);
  expect(output).toMatch(/yes-no +1\.00 \(0\.\d+ to 1\.00\) +0\.0 +0/);
  expect(output).toMatch(/fewer calls \(baseline\) +1\.00/);
  expect(output).toContain("rubric is not shown to be better than chance");
  expect(output).toContain("yes-no does no better than counting the calls");
  expect(await cli("judge bad.jsonl --judge judge", 1)).toContain(
    "bad.jsonl, line 2: calls: it is missing",
  );
});

test("takes the server's true verdicts, and judges an exported run from its journal", async () => {
  const rubric = {
    criteria: [{ category: "task_fulfillment", name: "Own", description: "Its own.", weight: 1 }],
  };
  const { cli, session, tenant, requests, folder } = await setUpCommand(
    baton,
    { "tasks.jsonl": JSON.stringify({ input: "Go.", rubric }) },
    { script: ["Good.", "Bad."] },
    { judge: scriptedJudge },
  );
  const good = await session.run("Go.", { grade: { answer: "Good." } });
  const bad = await session.run("Go.");
  await session.run("Go.", { grade: { judge: "judge" } });
  const options = "--judge judge --judges yes-no --rubrics tasks.jsonl";
  expect(await cli(`judge ${options}`, 1)).toContain("has 1 right and 0 wrong");

  await ok(tenant.post(`${session.path}/runs/${bad.id}/grade`, { grade: { score: 0 } }));
  expect(await cli(`judge ${options} --json`)).toContain('"right":1,"wrong":1');
  expect(requests.judge.slice(1).map(lastMessage)).toEqual(
    Array(2).fill(expect.stringMatching(/Its own\.$/)),
  );
  expect((await session.get(good)).reward).toEqual(good.reward);

  const exported = [bad, good].map(({ id, session, input, output }, score) =>
    JSON.stringify({ run: id, session, input, calls: [], answer: output, score }),
  );
  writeFileSync(path.join(folder, "runs.jsonl"), exported.join("\n"));
  expect(await cli(`judge runs.jsonl ${options}`)).toMatch(/yes-no +1\.00/);
  expect(requests.judge).toHaveLength(3);
});
