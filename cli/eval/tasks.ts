import type { z } from "zod";
import type { CategoryWeights, Check } from "../../src/api/grades.ts";
import type { Json } from "../../src/api/json.ts";
import { RunRequest } from "../../src/api/runs.ts";
import { clipEnd, textOf } from "../../src/api/text.ts";
import { CliError, reasonOf } from "../errors.ts";
import { tell } from "../terminal.ts";
import { answerOf, checksByLook } from "./answers.ts";
import { parseJson } from "./json-rows.ts";
import { INPUT_NAMES, type Row } from "./sheet.ts";
import { inputOf, readSheet } from "./task-file.ts";

/** What a task gives to its run, beside its text. Only training uses `workers`. */
const Settings = RunRequest.pick({ grade: true, setup: true, now: true, workers: true }).required({
  grade: true,
});

export interface Task extends z.infer<typeof Settings> {
  /** Its own, or else its position from 1. */
  id: string;
  input: string;
}

export interface Grading {
  check?: Check;
  judge?: string;
  generic?: boolean;
  yesNo?: boolean;
  weights?: CategoryWeights;
}

const READ_WITH_A_JUDGE = new Set([...INPUT_NAMES, "id", "setup", "now", "workers", ""]);

/** Every row is checked before any is run. Fields that are not named here go nowhere. */
export function readTasks(file: string, grading: Grading): Task[] {
  if ((grading.generic || grading.yesNo || grading.weights) && !grading.judge) {
    throw new CliError(
      "--generic, --yes-no and --weights need --judge, with the endpoint that grades.",
    );
  }
  const sheet = readSheet(file);
  const { rows } = sheet;
  if (rows.length === 0) throw new CliError(`${file} has no tasks. "baton tasks" drafts some.`);
  const byLook = checksByLook(sheet);
  const tasks = rows.map((row, at): Task => {
    const input = inputOf(file, row);
    const now = row.fields.get("now");
    try {
      const { data, error } = Settings.safeParse({
        grade: gradeOf(row, grading, (answer) => grading.check ?? byLook(answer, input)),
        setup: structured(row, "setup"),
        now: typeof now === "string" ? isoSpelling(now) : now,
        workers: structured(row, "workers"),
      });
      if (error) throw new Error(error.issues.slice(0, 3).map(describe).join("; "));
      return { id: textOf(row.fields.get("id") ?? at + 1).trim(), input, ...data };
    } catch (error) {
      throw new CliError(`${file}, line ${row.line}: ${reasonOf(error)}`);
    }
  });
  if (grading.judge && !grading.generic) warnOfUnused(rows, tasks);
  return tasks;
}

function gradeOf(
  row: Row,
  { judge, generic, yesNo, weights }: Grading,
  checkFor: (answer: Json) => Check,
): unknown {
  const { fields } = row;
  const [answer, tests, check] = [answerOf(row), fields.get("tests"), fields.get("check")];
  const judged = { judge, ...(yesNo && { scoring: "yes_no" }) };
  if (generic) return judged;
  if (judge && fields.has("rubric"))
    return { ...judged, rubric: structured(row, "rubric"), weights };
  const outcomes = ["calls", "verify"].filter((name) => fields.has(name));
  if (outcomes.length + Number(fields.has("grade")) > 1) {
    throw new Error('it can be graded in one way. Keep one of "grade", "calls" and "verify".');
  }
  if (fields.has("grade")) return structured(row, "grade");
  if (outcomes[0]) return { [outcomes[0]]: structured(row, outcomes[0]) };
  if (tests !== undefined) return { tests: Array.isArray(tests) ? tests.join("\n") : tests };
  if (answer !== undefined) {
    return {
      answer,
      check: check === undefined ? checkFor(answer) : textOf(check).trim().toLowerCase(),
    };
  }
  if (judge) return judged;
  throw new Error(
    fields.has("rubric")
      ? "its rubric needs a judge. Give --judge with an endpoint's name."
      : "there is nothing to grade by. Add an answer, calls, verify or tests, or give --judge with an endpoint's name.",
  );
}

/** For a command whose judge has only these tasks to grade. */
export function warnOfIdleJudge(tasks: Task[], { judge }: Grading): void {
  if (judge && !tasks.some(({ grade }) => grade.judge)) {
    tell("Every task has its own way to be graded, so the judge is not used. --generic uses it.");
  }
}

/** A judge takes any task, so a misnamed answer would otherwise pass unnoticed. */
function warnOfUnused(rows: Row[], tasks: Task[]): void {
  const bare = rows.filter((_, at) => tasks[at]?.grade.judge && !tasks[at].grade.rubric);
  const names = new Set(bare.flatMap(({ fields }) => [...fields.keys()]));
  const unread = [...names.difference(READ_WITH_A_JUDGE).values()];
  if (unread.length === 0) return;
  tell(
    `Not used in grading: ${clipEnd(unread.join(", "), 200)}. If one is the right answer, name it "answer".`,
  );
}

/** Databases and Python write a time with a space, or its offset as +0100. */
function isoSpelling(time: string): string {
  return time
    .trim()
    .replace(" ", "T")
    .replace(/([+-]\d\d)(\d\d)$/, "$1:$2");
}

/** In CSV, an object or a list is a cell of JSON. */
function structured({ fields }: Row, name: string): unknown {
  const value = fields.get(name);
  try {
    return typeof value === "string" ? parseJson(value) : value;
  } catch (error) {
    throw new Error(`its ${name} is not valid JSON: ${clipEnd(reasonOf(error), 200)}`);
  }
}

/** A grade's parts are named as the row has them, without `grade.` in front. */
function describe({ path, message }: z.core.$ZodIssue): string {
  const place = path[0] === "grade" ? path.slice(1) : path;
  return place.length > 0 ? `${place.join(".")}: ${message}` : message;
}
