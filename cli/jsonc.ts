import {
  createScanner,
  getNodeValue,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { LIMITS } from "../src/api/limits.ts";
import { CliError } from "./errors.ts";
import { readText } from "./text-file.ts";

/** JSON as editors save it, with comments and trailing commas. An empty file is `undefined`. */
export function readJsonc(file: string): unknown {
  const text = readText(file);
  const errors: ParseError[] = [];
  const tree = parseShallow(file, text, errors);
  const [first] = errors;
  if (!first) return tree && getNodeValue(tree);

  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const place = `${file}, line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  const fault = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  throw new CliError(`${place}: ${fault}${hintFor(fault, text.charAt(first.offset))}`);
}

function parseShallow(file: string, text: string, errors: ParseError[]) {
  const scanner = createScanner(text, true);
  for (let depth = 0; scanner.getPosition() < text.length; ) {
    scanner.scan();
    const token = text.charAt(scanner.getTokenOffset());
    if (token === "]" || token === "}") depth = Math.max(0, depth - 1);
    else if ((token === "[" || token === "{") && ++depth > LIMITS.jsonDepth) {
      throw new CliError(`${file} nests more than ${LIMITS.jsonDepth} levels deep; flatten it`);
    }
  }
  return parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
}

function hintFor(fault: string, character: string): string {
  if (/escape|unicode/.test(fault)) return "; write each \\ in a path as \\\\ or /";
  if (/['‘’“”]/.test(character)) return '; use straight double quotes (")';
  if (/[^\0-~]/.test(character)) return "; retype the character there, which is not plain ASCII";
  return "";
}
