import { applyEdits, modify, printParseErrorCode, visit } from "jsonc-parser";
import { parseExact, simplified } from "../../src/api/exact-json.ts";
import { type Json, type JsonObject, nestsDeeperThan } from "../../src/api/json.ts";
import { LIMITS } from "../../src/api/limits.ts";
import { CliError, reasonOf } from "../errors.ts";
import { fieldName, fieldsOf, newlineOf, type Row, type Sheet } from "./sheet.ts";

const TOO_DEEP = `it nests over ${LIMITS.jsonDepth} deep`;

export function readJsonLines(file: string, text: string): Sheet {
  const lines = text.split(/\r\n?|\n/);
  const rows = lines.flatMap((line, at) => {
    try {
      if (!line.trim()) return [];
      if (!line.trimStart().startsWith("{")) throw new Error("it does not begin with {");
      return rowOf(lines, at, at + 1);
    } catch (error) {
      throw new CliError(
        `${file}, line ${at + 1}: ${reasonOf(error)}. Write one JSON object on each line, or one list of them.`,
      );
    }
  });
  return {
    rows,
    append(input) {
      if (lines.at(-1) === "") lines.pop();
      lines.push(JSON.stringify({ input }), "");
    },
    text: () => lines.join(newlineOf(text)),
  };
}

export function readJsonArray(file: string, text: string): Sheet {
  const refuse = (line: number, why: string): never => {
    throw new CliError(`${file}, line ${line + 1}: ${why}. Write one list of JSON objects.`);
  };
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) refuse(0, TOO_DEEP);
  // The whole text, cut so that each task is a piece.
  const pieces: string[] = [];
  const places: { at: number; line: number }[] = [];
  let [depth, taken] = [0, 0];
  const cut = (offset: number) => {
    pieces.push(text.slice(taken, offset));
    taken = offset;
  };
  const refuseInList = (line: number) => depth === 1 && refuse(line, "a task must be an object");
  const visitor: Parameters<typeof visit>[1] = {
    onArrayBegin(offset, _length, line) {
      refuseInList(line);
      if (depth++ === 0) cut(offset + 1);
    },
    onArrayEnd: () => void depth--,
    onObjectBegin(offset, _length, line) {
      if (depth++ > 1) return;
      cut(offset);
      places.push({ at: pieces.length, line: line + 1 });
    },
    onObjectEnd: (offset) => void (--depth === 1 && cut(offset + 1)),
    onLiteralValue: (_value, _offset, _length, line) => void refuseInList(line),
    onError: (code, _offset, _length, line) =>
      refuse(line, `it is not valid JSON (${printParseErrorCode(code)})`),
  };
  visit(text, visitor, { disallowComments: true });
  return {
    rows: places.map(({ at, line }) => rowOf(pieces, at, line)),
    append(input) {
      pieces.push(
        `${pieces.length > 1 ? "," : ""}${newlineOf(text)}  ${JSON.stringify({ input })}`,
      );
    },
    text: () => pieces.join("") + text.slice(taken),
  };
}

/** A number that a double cannot hold keeps its digits, as it does in the call that it is compared with. */
export function parseJson(text: string): Json {
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) throw new Error(TOO_DEEP);
  return simplified(parseExact(text));
}

function rowOf(pieces: string[], at: number, line: number): Row {
  const text = pieces[at] ?? "";
  const object = parseJson(text) as JsonObject;
  const key = Object.keys(object).find((name) => fieldName(name) === "rubric") ?? "rubric";
  return {
    line,
    fields: fieldsOf(Object.entries(object)),
    // An edit of the text, since parsing and printing would round long numbers.
    setRubric(rubric) {
      pieces[at] = applyEdits(text, modify(text, [key], rubric, {}));
    },
  };
}
