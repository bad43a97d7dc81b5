import { lstatSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import Papa from "papaparse";
import { expect, test } from "vitest";
import { readCsv } from "../../../cli/eval/csv.ts";
import { readJsonArray } from "../../../cli/eval/json-rows.ts";
import { readSheet, saveSheet } from "../../../cli/eval/task-file.ts";
import { readTasks } from "../../../cli/eval/tasks.ts";
import { outsideData } from "../../support/outside-data.ts";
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
  ["t.json", `[${LINES.join()}]`],
  ["t.json", `\ufeff${JSON.stringify(JSON.parse(`[${LINES.join()}]`), null, 2)}\n`],
  ["t.csv", CSV.replace("answer", "Expected Output")],
  ["t.csv", CSV.replace("answer", "expectedOutput")],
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
  ["t.json", "[]", "has no tasks"],
  ["t.json", `[\n${LINES[0]},\n{"task": "x"}]`, "line 3: there is nothing to grade by"],
  ["t.json", `[\n${LINES[0]},\n"x"]`, "line 3: a task must be an object"],
  ["t.json", `[\n${LINES[0]}`, "line 2: it is not valid JSON"],
  ["t.csv", "task,answer\nWhen did order 7 ship?,46085", "may be the date 2026-03-04"],
  ["t.csv", "task,answer\nOrder 6?,2026-01-02\nOrder 7?,46085", 'line 3: the answer "46085" may'],
  ["t.csv", "task,answer\nWhich parcel?,1.23457E+11", "rounded by a spreadsheet"],
  ["t.csv", "task,answer\nWhich parcel?,#N/A", "a spreadsheet's error"],
  ["t.csv", "task,calls\nx,refund", "line 2: its calls is not valid JSON"],
  ["t.csv", "task,calls,now\nx,[],3/1/2026", "line 2: now: give a time"],
  ["t.jsonl", '{"task": "x", "calls": [{"tool": "refund"}]}', "line 1: calls.0.server:"],
  ["t.jsonl", '{"task": "x", "calls": [], "verify": {}}', "Keep one of"],
  ["t.jsonl", '{"task": "x", "grade": {"score": 1}}', "a run that has ended"],
])("a fault in %s is named: %#", (name, content, message) => {
  expect(() => readTasks(fileOf(name, content), {})).toThrow(message);
});

test.each([
  ["Which ZIP code?", "02134", "exact"],
  ["Which telephone number?", "+4722334455", "exact"],
  ["What share?", "0.5", "number"],
  ["What is the total?", "46085", "number"],
  ["When it opens, how much is due?", "46085", "number"],
])("%s %s is checked as %s, also beside a judge", (task, answer, check) => {
  const file = fileOf("t.csv", Papa.unparse([{ task, expected_output: answer }]));
  expect(readTasks(file, { judge: "judge" })[0].grade).toEqual({ answer, check });
});

test("with a judge, a column expected_output is still the answer", () => {
  const file = fileOf("t.csv", "task,expected_output\nCapital?,Oslo\nSay hello.,");
  expect(readTasks(file, { judge: "j" }).map(({ grade }) => grade)).toEqual([
    { answer: "Oslo", check: "exact" },
    { judge: "j" },
  ]);
});

test("an outcome is read from fields, from columns and from a grade, and outranks an answer", () => {
  const call = { server: "shop", tool: "refund", arguments: { order: 1 } };
  const world = { setup: { server: "shop", tool: "reset" }, now: "2026-03-01T09:00:00+01:00" };
  const grades = [{ calls: [call] }, { calls: [] }, { verify: call }];
  const rows = grades.map((grade) => ({ input: "x", answer: "Done", ...world, ...grade }));
  const cell = (value) => (typeof value === "object" ? JSON.stringify(value) : value);
  const columns = ["input", "answer", "setup", "now", "calls", "verify"];
  const files = {
    "t.json": JSON.stringify(rows),
    "t.jsonl": grades.map((grade) => JSON.stringify({ input: "x", ...world, grade })).join("\n"),
    "t.csv": Papa.unparse([columns, ...rows.map((row) => columns.map((name) => cell(row[name])))]),
  };
  for (const [name, text] of Object.entries(files)) {
    expect(readTasks(fileOf(name, text), {})).toEqual(
      grades.map((grade, at) => ({ id: String(at + 1), input: "x", grade, ...world })),
    );
  }
});

test("a time is read as databases write it", () => {
  const [task] = readTasks(fileOf("t.csv", "task,calls,now\nx,[],2026-03-01 09:00:00+0100"), {});
  expect(task.now).toBe("2026-03-01T09:00:00+01:00");
});

test("a JSON list keeps its values through new rubrics and tasks", () => {
  const row = fc.record({ input: fc.string(), notes: fc.jsonValue() });
  const property = fc.property(fc.array(row), fc.nat(4), (rows, indent) => {
    const text = JSON.stringify(rows, null, indent);
    const sheet = readJsonArray("t.json", text);
    expect(sheet.text()).toBe(text);
    for (const row of sheet.rows) row.setRubric(rubric);
    sheet.append("New");
    const kept = JSON.parse(text).map((row) => ({ ...row, rubric }));
    expect(JSON.parse(sheet.text())).toEqual([...kept, { input: "New" }]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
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

test("a long id in an expected call stays a number", () => {
  const calls = '[{"server":"shop","tool":"remove","arguments":{"id":9007199254740993}}]';
  for (const file of [
    fileOf("t.jsonl", `{"task": "Remove it.", "calls": ${calls}}`),
    fileOf("t.csv", Papa.unparse([{ task: "Remove it.", calls }])),
  ]) {
    expect(JSON.stringify(readTasks(file, {})[0].grade.calls)).toBe(calls);
  }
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

function expectReadAsItIs(file, size, check) {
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
}

/** Public data sets, each with model-written rows that have the same fields. */
// biome-ignore format: one row a line
const DATA_SETS = [
  { name: "gsm8k/test-300.jsonl", size: 300, check: "number", rows: [
    { id: "a", question: "Ana’s 3 boxes hold 700 pins each. How many pins has she? ", answer: "2,100" },
    { id: "b", question: "It is 4 degrees, and cools by 9. What is it now?", answer: "-5" },
  ] },
  { name: "math500/test.jsonl", size: 500, check: "math", rows: [
    { id: "a/1.json", question: "Find $x > 0$ if\n$4x^2 = 3$.", answer: "\\frac{\\sqrt{3}}{2}", subject: "Algebra", level: 1 },
    { id: "a/2.json", question: "What is $3!$?", answer: "6", subject: "Counting", level: 1 },
  ] },
  { name: "mmlu/stem.jsonl", size: 360, check: "choice", rows: [
    { id: "a", question: "Which is prime?\nA. 4\nB. 7", answer: "B", subject: "numbers", choices: ["4", "7"] },
    { id: "b", question: "Which is even?\nA. 4\nB. 7", answer: "A", subject: "numbers", choices: ["4", "7"] },
  ] },
  { name: "livemcpbench/tasks.jsonl", size: 95, rows: [
    { id: "a", task: "Chart this week's rain.", gold: [{ server: "sky", tool: "rain" }], category: "Travel", steps: "1. Get it" },
  ] },
];

test.for(DATA_SETS)("rows like those of $name are read as they are", ({ rows, check }) => {
  const lines = rows.map((row) => JSON.stringify(row)).join("\n");
  expectReadAsItIs(fileOf("tasks.jsonl", lines), rows.length, check);
});

test.for(DATA_SETS)("$name is read as it is, and only its task is input", (set, context) =>
  expectReadAsItIs(outsideData(set.name, context), set.size, set.check),
);
