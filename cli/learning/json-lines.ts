import { applyEdits, modify } from "jsonc-parser";
import { type JsonObject, nestsDeeperThan } from "../../src/api/json.ts";
import { LIMITS } from "../../src/api/limits.ts";
import { CliError, reasonOf } from "../errors.ts";
import { fieldName, fieldsOf, newlineOf, type Row, type Sheet } from "./sheet.ts";

export function readJsonLines(file: string, text: string): Sheet {
  const lines = text.split(/\r\n?|\n/);
  const rows = lines.flatMap((line, at): Row[] => {
    if (!line.trim()) return [];
    const object = objectOf(line, `${file}, line ${at + 1}`);
    const key = Object.keys(object).find((name) => fieldName(name) === "rubric") ?? "rubric";
    // An edit of the text, since parsing and printing would round long numbers.
    const setRubric: Row["setRubric"] = (rubric) => {
      lines[at] = applyEdits(line, modify(line, [key], rubric, {}));
    };
    return [{ line: at + 1, fields: fieldsOf(Object.entries(object)), setRubric }];
  });
  return {
    rows,
    decimalComma: false,
    append(input) {
      if (lines.at(-1) === "") lines.pop();
      lines.push(JSON.stringify({ input }), "");
    },
    text: () => lines.join(newlineOf(text)),
  };
}

function objectOf(line: string, place: string): JsonObject {
  const refuse = (why: string) =>
    new CliError(`${place}: ${why}. Write one JSON object on each line.`);
  if (!line.trimStart().startsWith("{")) throw refuse("it does not begin with {");
  if (nestsDeeperThan(line, LIMITS.jsonDepth))
    throw refuse(`it nests over ${LIMITS.jsonDepth} deep`);
  try {
    return JSON.parse(line, keepLongIntegers);
  } catch (error) {
    throw refuse(reasonOf(error));
  }
}

function keepLongIntegers(_: string, value: unknown, context?: { source?: string }): unknown {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? context?.source : value;
}
