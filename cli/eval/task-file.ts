import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { writeFileSync } from "atomically";
import { textOf } from "../../src/api/text.ts";
import { CliError, reasonOf } from "../errors.ts";
import { readText } from "../text-file.ts";
import { readCsv } from "./csv.ts";
import { readJsonArray, readJsonLines } from "./json-rows.ts";
import { INPUT_NAMES, type Row, type Sheet } from "./sheet.ts";

const MAX_BYTES = 256 * 2 ** 20;
const BOM = Buffer.from("\ufeff");

export function readSheet(file: string): Sheet {
  if (/\.(xlsx?|ods|numbers)$/i.test(file))
    throw new CliError(`${file} is a workbook. Save it as CSV UTF-8.`);
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) {
    throw new CliError(`${file} is over 256 MB. Split it.`);
  }
  const text = readText(file);
  if (!text.trim()) return emptySheet(file);
  if (/^\s*\[\s*[{\]]/.test(text)) return readJsonArray(file, text);
  const isJson = /\.(jsonl?|ndjson)$/i.test(file) || /^\s*\{/.test(text);
  return (isJson ? readJsonLines : readCsv)(file, text);
}

export function emptySheet(file: string): Sheet {
  return /\.[ct]sv$/i.test(file) ? readCsv(file, "input\n") : readJsonLines(file, "");
}

/** All or nothing. A byte order mark stays, since Excel needs it to read UTF-8. */
export function saveSheet(file: string, sheet: Sheet): void {
  const marked = existsSync(file)
    ? BOM.equals(readFileSync(file).subarray(0, 3))
    : /\.csv$/i.test(file);
  try {
    writeFileSync(file, (marked ? "\ufeff" : "") + sheet.text());
  } catch (error) {
    throw new CliError(`Cannot save ${file}. Close it in other programs. ${reasonOf(error)}`);
  }
}

/** Asked before anything is paid for. */
export function checkWritable(file: string): void {
  try {
    if (existsSync(file) && statSync(file).isDirectory()) throw new Error("it is a folder");
    accessSync(path.dirname(file), constants.W_OK);
    if (existsSync(file)) accessSync(file, constants.W_OK);
  } catch (error) {
    throw new CliError(`Cannot write ${file}: ${reasonOf(error)}. Name a file elsewhere.`);
  }
}

/** The one field of a row that an agent sees. */
export function inputOf(file: string, { line, fields }: Row): string {
  const name = INPUT_NAMES.find((candidate) => fields.has(candidate));
  const value = name && fields.get(name);
  if (value === undefined) {
    throw new CliError(
      `${file}, line ${line}: there is no task. Give one of ${INPUT_NAMES.join(", ")}, or delete the row.`,
    );
  }
  return textOf(value).trim();
}
