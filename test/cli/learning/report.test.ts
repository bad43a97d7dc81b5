import { expect, test } from "vitest";
import { cellsOf, notesOf } from "../../../cli/learning/figures.ts";
import { pageOf } from "../../../cli/learning/page.ts";
import { reportOf } from "../../../cli/learning/report.ts";
import { NO_USAGE } from "../../../src/api/usage.ts";

/** An agent's scores are a character for each task: 1, 0, or - for an endpoint that was down. */
function reportFor(agents: Record<string, string>) {
  const tasks = [...Object.values(agents)[0]].map((_, at) => ({ id: String(at), input: "Do it." }));
  const trials = tasks.flatMap((task) => Object.keys(agents).map((agent) => ({ task, agent })));
  const of = ({ task, agent }) => {
    const mark = agents[agent][task.id];
    const reward =
      mark === "-" ? { score: null, error: { message: "It is down." } } : { score: Number(mark) };
    return { agent, reward, usage: NO_USAGE, turns: 1, seconds: 1 };
  };
  return reportOf("tasks.jsonl", trials, { of });
}

test("an agent that lost most tasks is not ranked, and every form of the report says why", async () => {
  const report = reportFor({ flaky: "11----------", steady: "111111111110" });
  const why = /no score on 10 of 12 tasks.*It is down\./;
  expect(report.agents).toMatchObject([
    { score: null, unranked: expect.stringMatching(why) },
    { score: { mean: 11 / 12 }, difference: null, unranked: null },
  ]);
  expect(cellsOf(report)[1].slice(0, 2)).toEqual(["flaky", "not ranked"]);
  expect(notesOf(report).join()).toMatch(why);
  expect(await pageOf(report)).toMatch(why);
});

test.each([
  ["alone, with most tasks lost", { a: "1---" }, false],
  ["ahead only without the lost tasks", { a: "111111--", b: "11111110" }, false],
  ["ahead even if it fails the lost task", { a: "1111111-", b: "11110000" }, true],
  ["behind all the same", { a: "1100000-", b: "11111110" }, true],
  ["ahead, where both lost the same task", { a: "1111111-", b: "1111110-" }, true],
])("an agent that is %s", (_, agents, isRanked) => {
  expect(reportFor(agents).agents[0].score !== null).toBe(isRanked);
});
