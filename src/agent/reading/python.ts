import { KEYWORDS } from "../../loader/names/python-words.ts";
import { type Literal, written } from "../../models/literals.ts";

const WORDS: Record<string, string> = { true: "True", false: "False", null: "None" };
/** A string that is never closed runs to the end, so that no character is read twice. */
const STRING_OR_COMMENT =
  /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|#.*/g;
const CALLED = /(?<![\p{L}\p{N}_.]|def )[\p{L}_][\p{L}\p{N}_.]*(?=\()/gu;
/** One line of Python, once its strings and brackets are emptied. */
const STATEMENT =
  /^(?:(?:await )?[\p{L}\p{N}_.()[\]]+[)\]];?|[\p{L}\p{N}_.,[\]]+(?: [\p{L}\p{N}_]+)? ?[-+*/]?= ?\S.*|(?:for|if|elif|else|while|try|except|with|def|async)\b.*:.*|(?:import|from|return) .*|pass|break|continue|)$/u;

/** The call as Python source. Strings and numbers keep their JSON spelling, which Python shares. */
export function pythonCall(
  callee: string,
  positional: Literal[],
  keywords: Map<string, Literal>,
): string {
  const source = (value: Literal) => written(value, (scalar) => WORDS[scalar] ?? scalar);
  const named = [...keywords].map(([key, value]) =>
    /^[A-Za-z_]\w*$/.test(key) && !KEYWORDS.has(key)
      ? `${key}=${source(value)}`
      : `**${source(new Map([[key, value]]))}`,
  );
  return `${callee}(${[...positional.map(source), ...named].join(", ")})`;
}

/** The dotted names that the code calls, outside its strings and comments. */
export function calledNames(code: string): string[] {
  return [...new Set(withoutText(code).match(CALLED))];
}

/** Whether every line reads as Python, where a sentence that holds a call does not. */
export function isCode(text: string): boolean {
  let depth = 0;
  const outline = withoutText(text).replace(/[([{]|[)\]}]|[^()[\]{}]+/g, (piece) => {
    if (/^[([{]/.test(piece)) return depth++ === 0 ? piece : "";
    if (/^[)\]}]/.test(piece)) depth--;
    return depth === 0 ? piece : "";
  });
  return depth === 0 && outline.split("\n").every((line) => STATEMENT.test(line.trim()));
}

function withoutText(code: string): string {
  return code.replace(STRING_OR_COMMENT, (piece) => (piece.startsWith("#") ? "" : '""'));
}
