import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CLOSE, closenessByWords, outlineOf } from "../../../src/loader/library/closeness.ts";
import { outsideData } from "../../support/outside-data.ts";

test("values are no part of a task's outline", () => {
  const task = `Send Bo's 2 files to bo@acme.test, saying 'It's done' or "late"`;
  expect(outlineOf(task)).toBe("Send Bo's files to , saying or");
  expect(outlineOf('"All quoted"')).toBe('"All quoted"');
});

test("on WorkBench, a task is close to its own kind more often than to another", (context) => {
  const tasks = readFileSync(outsideData("workbench/tasks.jsonl", context), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ split }) => split === "train" || split === "dev");
  const kinds = [...Map.groupBy(tasks, ({ template }) => template).values()];
  const trials = [];
  // Each fifth of the kinds takes a turn at having no skill. The others have one with three uses.
  for (let fold = 0; fold < 5; fold++) {
    const skills = kinds
      .filter((_, at) => at % 5 !== fold)
      .map((kind) => kind.filter(({ split }) => split === "train").slice(0, 3));
    const outlines = skills.map((uses) => uses.map(({ task }) => outlineOf(task)));
    for (const { task, template } of tasks.filter(({ split }) => split === "dev")) {
      const scores = closenessByWords(outlineOf(task), outlines, true).map((own) =>
        Math.max(...own),
      );
      const own = scores[skills.findIndex((uses) => uses[0]?.template === template)];
      const rank = scores.filter((score) => score > own).length;
      trials.push({ known: own !== undefined, close: Math.max(...scores) >= CLOSE, rank });
    }
  }
  const share = (known, holds) => {
    const some = trials.filter((trial) => trial.known === known);
    return Math.round((100 * some.filter(holds).length) / some.length);
  };
  const found = share(true, ({ close, rank }) => close && rank < 3);
  const misled = share(false, ({ close }) => close);
  console.log(`Shown their own skill: ${found}%. With none, shown another: ${misled}%.`);
  expect(found).toBeGreaterThanOrEqual(90);
  expect(misled).toBeLessThanOrEqual(60);
});
