import { type Literal, readLiteral } from "./literals.ts";
import { SYNTAX_WORDS, type SyntaxWords } from "./syntax-words.ts";

export type Assigned = { value: Literal } | { fault: string };

/** The "#2" of "worker #2" is prose. */
const COMMENT = /(?:(?<![A-Za-z] )#|#(?!\d))[^\n]*/;
const DOCSTRING = /(?<=^|[\n;])[ \t]*(?<quotes>"""|''')/;
const TARGET = /(?<![\w.])(?<name>[A-Za-z_]\w*)(?:\*\*)?[ \t]*/;
const OPERATOR = /(?::[ \t]*[lL]ist[\w[\], |]{0,40})?=(?!=)|(?<change>\+=|\.(?:append|extend)\()/;
const MARK = `${COMMENT.source}|${DOCSTRING.source}|${TARGET.source}(?:${OPERATOR.source})`;

/** What can follow a value: more of an expression, or the end of its statement. */
const EXPRESSION = /[ \t]*(?:\*[ \t]*[\w(]|[+[]|\.\w|if\b)/y;
const ENDING = /[ \t`*.,]*(?:#[^\n]*|;|\n|$|(?=[A-Za-z_]\w{0,20}[ \t]?=))/y;

/**
 * The last value that a reply assigns to each of `names`. The reply is part prose and part Python,
 * so an assignment in the middle of a sentence counts only for a name that has no proper one.
 */
export function readAssignments(
  reply: string,
  names: readonly string[],
  words = SYNTAX_WORDS,
): Map<string, Assigned> {
  const text = reply.replace(/\r\n?/g, "\n");
  const mentions = new Map<string, Assigned>();
  const statements = new Map<string, Assigned>();
  const marks = new RegExp(MARK, "g");
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    const { name, quotes, change } = mark.groups ?? {};
    if (quotes) marks.lastIndex = readLiteral(text, mark.index).end;
    if (!name) continue;
    const { assigned, end, closed } = change
      ? { assigned: { fault: words.computed }, end: marks.lastIndex, closed: false }
      : readValue(text, marks.lastIndex, words);
    marks.lastIndex = end;
    if (!names.includes(name)) continue;
    const proper = "value" in assigned ? closed : beginsStatement(text, mark.index);
    (proper ? statements : mentions).set(name, assigned);
  }
  return new Map([...mentions, ...statements]);
}

/** `closed`: whether its statement ends there. */
function readValue(text: string, start: number, words: SyntaxWords) {
  const { end, ...assigned } = readLiteral(text, start, words);
  if ("fault" in assigned) return { assigned, end, closed: false };
  EXPRESSION.lastIndex = end;
  if (EXPRESSION.test(text)) return { assigned: { fault: words.computed }, end, closed: false };
  ENDING.lastIndex = end;
  const closed = ENDING.test(text);
  return { assigned, end: closed ? ENDING.lastIndex : end, closed };
}

function beginsStatement(text: string, at: number): boolean {
  let before = at - 1;
  while (text[before] === " " || text[before] === "\t") before--;
  return before < 0 || text[before] === "\n" || text[before] === ";";
}
