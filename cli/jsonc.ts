import {
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { LIMITS } from "../src/api/limits.ts";
import { CliError } from "./errors.ts";
import { readText } from "./text-file.ts";

/** JSON as editors save it, with comments and trailing commas. */
export function readJsonc(file: string): unknown {
  const text = readText(file);
  const errors: ParseError[] = [];
  const tree = parseShallow(file, text, errors);
  const faultAt = (offset: number, fault: string) => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    const column = (lines.at(-1)?.length ?? 0) + 1;
    return new CliError(`${file}, line ${lines.length}, column ${column}: ${fault}`);
  };
  const [first] = errors;
  if (first) {
    const fault = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    throw faultAt(first.offset, fault + hintFor(fault, text.charAt(first.offset)));
  }
  if (!tree) throw new CliError(`${file} is empty; write {} in it if that is meant`);
  const again = repeatedKey(tree);
  if (again) throw faultAt(again.offset, `${JSON.stringify(again.value)} is given twice; keep one`);
  return getNodeValue(tree);
}

/** The later of two would win in silence, and could take an agent's approvals with it. */
function repeatedKey({ type, children = [] }: Node): Node | undefined {
  const seen = new Set<string>();
  for (const child of children) {
    const key = type === "object" ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    if (key) seen.add(key.value);
    const inner = repeatedKey(child);
    if (inner) return inner;
  }
  return undefined;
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
