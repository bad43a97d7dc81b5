import { existsSync, lstatSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import Papa from "papaparse";
import { expect, test } from "vitest";
import { readCsv } from "../../../cli/learning/csv.ts";
import { readSheet, saveSheet } from "../../../cli/learning/task-file.ts";
import { readTasks } from "../../../cli/learning/tasks.ts";
import { scratch } from "../scratch.ts";

const fileOf = (name, content) => path.join(scratch({ [name]: content }), name);
const rubric = {
  criteria: [{ category: "task_fulfillment", name: 'a "b"', description: "c, d", weight: 1 }],
};

const TASKS = [
  { id: "a", input: 'Say "2, é";\nnow', grade: { answer: "2", check: "number" } },
  { id: "b", input: "Capital?", grade: { answer: "Oslo", check: "exact" } },
];
const CSV = 'id,question,answer\na,"Say ""2, é"";\nnow",2\nb,Capital?,Oslo\n';
const LINES = TASKS.map(({ id, input, grade }) =>
  JSON.stringify({ id, task: input, answer: grade.answer }),
);

test.each([
  ["t.csv", CSV],
  ["t.csv", `\ufeff${CSV.replaceAll("\n", "\r\n")}`],
  ["t.csv", CSV.replaceAll("\n", "\r")],
  ["t.csv", 'sep=;\nID; Question ;Answer;\na;"Say ""2, é"";\nnow"; 2 ;\n;;;\nb;Capital?;Oslo;'],
  [
    "t.tsv",
    'My tasks, May\n\nanswer\tid\tinput\tnotes\n2\ta\t"Say ""2, é"";\nnow"\nOslo\tb\tCapital?\tsecret\n',
  ],
  ["t.jsonl", LINES.join("\n")],
  ["t.txt", `\ufeff${LINES.join("\r\n\r\n")}\r\n`],
])("%s is read as people save it: %#", (name, content) => {
  expect(readTasks(fileOf(name, content), {})).toEqual(TASKS);
});

test.each([
  ["t.csv", "name,answer\nx,1", "no column for the task"],
  ["t.csv", 'task,answer\n"a\nb",1\nAdd 1, 2,3', "line 4: it has more cells"],
  ["t.csv", 'task,answer\nx,1\n"Open,2\ny,3', "line 3: a quoted cell"],
  ["t.csv", "task,answer,Answer\nx,1,2", 'two columns named "answer"'],
  ["t.csv", "task;answer\nx;1,5", 'line 2: the answer "1,5" can be read in two ways'],
  ["t.csv", "task;answer\nx;1.234", "can be read in two ways"],
  ["t.csv", "task,answer\n,1", "line 2: there is no task"],
  ["t.csv", "task,answer\nx,", "line 2: there is nothing to grade by"],
  ["t.csv", "task,answer,check\nx,1,fuzzy", "line 2: check:"],
  ["t.csv", Buffer.from("task,answer\ncafé,1", "latin1"), "UTF-8"],
  ["t.xlsx", "PK", "Save it as CSV"],
  ["t.jsonl", `${LINES[0]}\n{"task": }`, "line 2:"],
  ["t.jsonl", JSON.stringify({ task: "x", rubric }), "needs a judge"],
  ["t.jsonl", "\n", "has no tasks"],
])("a fault in %s is named: %#", (name, content, message) => {
  expect(() => readTasks(fileOf(name, content), {})).toThrow(message);
});

test("a long integer keeps its digits, and a rubric changes nothing else in its line", () => {
  const line = '{"task": "x", "answer": 12345678901234567890, "price": 1.50';
  const file = fileOf("t.jsonl", `${line}}\r\n\r\n${line}, "rubric": null}\r\n`);
  const link = `${file}.link`;
  symlinkSync(file, link);
  const sheet = readSheet(link);
  for (const row of sheet.rows) row.setRubric(rubric);
  saveSheet(link, sheet);
  const json = JSON.stringify(rubric);
  expect(readFileSync(file, "utf8")).toBe(
    `${line},"rubric": ${json}}\r\n\r\n${line}, "rubric": ${json}}\r\n`,
  );
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(readTasks(file, {})[0].grade.answer).toBe("12345678901234567890");
});

test("saving rubrics in CSV loses no row and no cell", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab ,;\t"\n=é0') });
  const rows = fc.array(fc.tuple(cell, cell, cell), { minLength: 1 });
  const property = fc.property(rows, fc.constantFrom(",", ";", "\t"), (rows, delimiter) => {
    const table = [["Title"], ["Task", "", "__proto__"], ...rows];
    const sheet = readCsv("t.csv", Papa.unparse(table, { delimiter, newline: "\n" }));
    for (const row of sheet.rows) row.setRubric(rubric);
    const { data } = Papa.parse(sheet.text(), { delimiter, newline: "\n" });
    expect(data.map((cells) => cells.slice(0, 3))).toEqual(table);
    for (const { fields } of readCsv("t.csv", sheet.text()).rows) {
      expect(JSON.parse(fields.get("rubric"))).toEqual(rubric);
    }
  });
  await fc.assert(property, { seed: 1 });
});

const DATA = path.resolve(import.meta.dirname, "../../../../shared/data");

test.skipIf(!existsSync(DATA)).each([
  ["gsm8k/test-300.jsonl", 300, "number"],
  ["math500/test.jsonl", 500, "math"],
  ["mmlu/stem.jsonl", 360, "choice"],
  ["livemcpbench/tasks.jsonl", 95, undefined],
])("%s is read as it is, and only its task is input", (name, size, check) => {
  const file = path.join(DATA, name);
  const tasks = readTasks(file, { judge: "judge" });
  const rows = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(tasks).toHaveLength(size);
  expect(tasks).toEqual(
    rows.map(({ id, question, task, answer }) => ({
      id,
      input: (question ?? task).trim(),
      grade: check ? { answer: answer.trim(), check } : { judge: "judge" },
    })),
  );
});
