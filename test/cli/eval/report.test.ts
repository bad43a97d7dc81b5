import { expect, test } from "vitest";
import { cellsOf, notesOf } from "../../../cli/eval/figures.ts";
import { pageOf } from "../../../cli/eval/page.ts";
import { reportOf } from "../../../cli/eval/report.ts";
import { NO_USAGE } from "../../../src/api/usage.ts";

/** An agent's scores are a character for each task: 1, 0, or - for an endpoint that was down. */
function reportFor(agents: Record<string, string>, grade: object = { answer: "Done" }) {
  const tasks = [...Object.values(agents)[0]].map((_, at) => ({
    id: String(at),
    input: "Do it.",
    grade,
  }));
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
  expect(await pageOf(report, "https://baton.example")).toMatch(why);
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

test.each([
  [{ a: "0000000011", b: "1111111111" }, "b", /^b is better\. b beats a by 80\.0 points \(\d/],
  [{ a: "1110", b: "1100" }, null, /cannot tell.*a leads b by 25\.0 points \(-.*chance on 4 tasks/],
  [{ a: "1100", b: "0011" }, null, /cannot tell.*level on 4 tasks/],
  [{ a: "1---------", b: "1111111111" }, null, /cannot tell.*not both ranked/],
  [{ a: "0000000000", b: "1111111110", c: "1111111111" }, null, /best.*c leads b.*c beats a/],
  [{ a: "0000000000", b: "0000000001", c: "1111111111" }, "c", /^c is best.*b by 90.*a by 100/],
])("of %j, the better agent is %s", async (agents, best, text) => {
  const report = reportFor(agents);
  expect(report.verdict).toEqual({ best, text: expect.stringMatching(text) });
  expect(await pageOf(report, "https://baton.example")).toContain(report.verdict.text);
});

test.each([
  [{ answer: 32 }, "32"],
  [{ calls: [] }, "No call that changes anything"],
  [{ calls: [{ server: "shop", tool: "refund", arguments: { id: 1 } }] }, 'shop/refund {"id":1}'],
  [{ judge: "j", rubric: { criteria: [{ name: "city", description: "Oslo" }] } }, "city: Oslo"],
])("a task graded by %j expects %s", (grade, expected) => {
  expect(reportFor({ a: "1" }, grade)).toMatchObject({ tasks: [{ expected }], verdict: null });
});
