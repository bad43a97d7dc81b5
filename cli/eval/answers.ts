import { Numeral } from "../../src/api/exact-json.ts";
import { answerFault, type Check } from "../../src/api/grades.ts";
import type { Json } from "../../src/api/json.ts";
import { textOf } from "../../src/api/text.ts";
import type { Row, Sheet } from "./sheet.ts";

/** The names that the right answer goes by, the first that is there taking precedence. */
export const ANSWER_NAMES = [
  "answer",
  "expected",
  "expected_answer",
  "expected_output",
  "expected_response",
  "expected_result",
  "correct_answer",
  "reference_answer",
  "ground_truth",
];

const LATEX = /\\(?:[dt]?frac|sqrt|pi|left|text|circ|infty|begin)(?![a-z])/;
/** 1,5 or 1.234,5 or 1 234: a number in one country, and a list or nothing in another. */
const LOCAL_NUMBER = /^\D?\d+(?:(?:[.\s']\d{3})*,\d+|(?:[\s']\d{3})+(?:\.\d+)?)\s?[%€]?$/;
const GROUPED = /^-?\d{1,3}[.,]\d{3}$/;
/** A ZIP code, a part's number or a telephone's: its first character matters. */
const CODE = /^(?:0\d+|\+\d{8,})$/;

const DATE = /^(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{2,4})(?:[ T]|$)/;
const ASKS_DATE = /(?:^|[.?!:,]\s+)(?:\w+ )?when\b|\b(?:dates?|day|deadline|due|birthday)\b/i;
const ASKS_AMOUNT = /\bhow (?:many|much)\b/i;
/** Spreadsheets count days from here. */
const DAY_ZERO = Date.UTC(1899, 11, 30);
const ROUNDED = /^\d(?:[.,]\d+)?E\+[1-9]\d$/;
const CELL_ERROR = /^#(?:#{2,}|N\/A|(?:REF|VALUE|NUM|DIV\/0)!|NAME\?)$/;

export function answerOf({ fields }: Row): Json | undefined {
  const answer = ANSWER_NAMES.map((name) => fields.get(name)).find((value) => value !== undefined);
  if (answer instanceof Numeral) return answer.text;
  // GSM8K's own files give the working, and then "#### 18".
  return typeof answer === "string" ? answer.split("\n#### ").at(-1)?.trim() : answer;
}

/** Chooses the check for an answer that names none, or throws if the answer is in doubt. */
export function checksByLook({ rows, delimiter }: Sheet): (answer: Json, input: string) => Check {
  const answers = rows.map((row) => textOf(answerOf(row) ?? ""));
  const isMath = answers.some((text) => LATEX.test(text));
  const isDates = answers.filter((text) => DATE.test(text)).length >= answers.length / 2;
  return (answer, input) => {
    if (isMath) return "math";
    const text = textOf(answer);
    const isNumber = answerFault(answer, "number") === null;
    const wantsDate = (isDates || ASKS_DATE.test(input)) && !ASKS_AMOUNT.test(input);
    const isTwofold = isNumber
      ? delimiter === ";" && GROUPED.test(text)
      : text.length < 100 && LOCAL_NUMBER.test(text);
    const doubt = isTwofold
      ? "can be read in two ways. Write a number as 1234.5"
      : delimiter && spreadsheetDamage(text, wantsDate);
    if (doubt) {
      throw new Error(
        `the answer "${text}" ${doubt}, or say how to compare it, with --check or a "check" column.`,
      );
    }
    if (isNumber && !CODE.test(text)) return "number";
    return /^[A-J]$/.test(text) ? "choice" : "exact";
  };
}

/** What a spreadsheet seems to have done to a cell, and how to undo it. */
function spreadsheetDamage(text: string, wantsDate: boolean): string | undefined {
  if (CELL_ERROR.test(text)) return "is a spreadsheet's error. Mend the cell";
  if (ROUNDED.test(text)) return "seems rounded by a spreadsheet. Write all of its digits, as text";
  if (!wantsDate || !/^[1-6]\d{4}(?:\.\d+)?$/.test(text)) return;
  const date = new Date(DAY_ZERO + Number(text) * 86_400_000).toISOString().slice(0, 10);
  return `may be the date ${date}, as a spreadsheet saves it. Write the date as text`;
}
