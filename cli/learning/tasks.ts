import type { z } from "zod";
import { answerFault, type CategoryWeights, type Check, Grade } from "../../src/api/grades.ts";
import type { Json } from "../../src/api/json.ts";
import { clipEnd, textOf } from "../../src/api/text.ts";
import { CliError, reasonOf } from "../errors.ts";
import type { Row } from "./sheet.ts";
import { inputOf, readSheet } from "./task-file.ts";

export interface Task {
  /** Its own, or else its position from 1. */
  id: string;
  input: string;
  grade: Grade;
}

export interface Grading {
  check?: Check;
  judge?: string;
  generic?: boolean;
  weights?: CategoryWeights;
}

const ANSWER_NAMES = ["answer", "expected", "expected answer", "expected_answer"];
const LATEX = /\\(?:[dt]?frac|sqrt|pi|left|text|circ|infty|begin)(?![a-z])/;
/** 1,5 or 1.234,5 or 1 234: a number in one country, and a list or nothing in another. */
const LOCAL_NUMBER = /^\D?\d+(?:(?:[.\s']\d{3})*,\d+|(?:[\s']\d{3})+(?:\.\d+)?)\s?[%€]?$/;
const GROUPED = /^-?\d{1,3}[.,]\d{3}$/;

/** Every row is checked before any is run. Fields that are not named here go nowhere. */
export function readTasks(file: string, grading: Grading): Task[] {
  if ((grading.generic || grading.weights) && !grading.judge) {
    throw new CliError("--generic and --weights need --judge, with the endpoint that grades.");
  }
  const { rows, decimalComma } = readSheet(file);
  if (rows.length === 0) throw new CliError(`${file} has no tasks. "baton tasks" drafts some.`);
  const isMath = rows.some((row) => LATEX.test(textOf(answerOf(row) ?? "")));
  const checkFor = (answer: Json) =>
    grading.check ?? (isMath ? "math" : checkByLook(answer, decimalComma));
  return rows.map((row, at) => {
    const input = inputOf(file, row);
    try {
      const { data: grade, error } = Grade.safeParse(gradeOf(row, grading, checkFor));
      if (error) throw new Error(error.issues.slice(0, 3).map(describe).join("; "));
      return { id: textOf(row.fields.get("id") ?? at + 1).trim(), input, grade };
    } catch (error) {
      throw new CliError(`${file}, line ${row.line}: ${reasonOf(error)}`);
    }
  });
}

function gradeOf(
  row: Row,
  { judge, generic, weights }: Grading,
  checkFor: (answer: Json) => Check,
): unknown {
  const { fields } = row;
  const [answer, tests, check] = [answerOf(row), fields.get("tests"), fields.get("check")];
  if (generic) return { judge };
  if (judge && fields.has("rubric")) return { judge, rubric: structured(row, "rubric"), weights };
  if (fields.has("grade")) return structured(row, "grade");
  if (tests !== undefined) return { tests: Array.isArray(tests) ? tests.join("\n") : tests };
  if (answer !== undefined) {
    return {
      answer,
      check: check === undefined ? checkFor(answer) : textOf(check).trim().toLowerCase(),
    };
  }
  if (judge) return { judge };
  throw new Error(
    fields.has("rubric")
      ? "its rubric needs a judge. Give --judge with an endpoint's name."
      : "there is nothing to grade by. Add an answer or tests, or give --judge with an endpoint's name.",
  );
}

function answerOf({ fields }: Row): Json | undefined {
  const answer = ANSWER_NAMES.map((name) => fields.get(name)).find((value) => value !== undefined);
  // GSM8K's own files give the working, and then "#### 18".
  return typeof answer === "string" ? answer.split("\n#### ").at(-1)?.trim() : answer;
}

function checkByLook(answer: Json, decimalComma: boolean): Check {
  const text = textOf(answer);
  const isNumber = answerFault(answer, "number") === null;
  if (
    isNumber ? decimalComma && GROUPED.test(text) : text.length < 100 && LOCAL_NUMBER.test(text)
  ) {
    throw new Error(
      `the answer "${text}" can be read in two ways. Write a number as 1234.5, or say how to compare it, with --check or a "check" column.`,
    );
  }
  if (isNumber) return "number";
  return /^[A-J]$/.test(text) ? "choice" : "exact";
}

/** In CSV, an object is a cell of JSON. */
function structured({ fields }: Row, name: string): unknown {
  const value = fields.get(name);
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch (error) {
    throw new Error(`its ${name} is not valid JSON: ${clipEnd(reasonOf(error), 200)}`);
  }
}

function describe({ path, message }: z.core.$ZodIssue): string {
  return path.length > 0 ? `${path.join(".")}: ${message}` : message;
}
