import { simplified } from "../api/exact-json.ts";
import { type Check, GRADE_LIMITS } from "../api/grades.ts";
import type { Json } from "../api/json.ts";
import { clipEnd, textOf } from "../api/text.ts";
import { sameMath } from "../models/answers/math.ts";
import { numbersIn, plain, structureOf } from "../models/answers/spelling.ts";
import { statedAnswer } from "../models/answers/stated.ts";
import { isWithdrawn, readsAsDenial } from "../models/answers/withdrawn.ts";

interface Finding {
  right: boolean;
  found: string | null;
}

const CHECKS = { exact, number, choice, math };

/** Each check takes one answer from the output, so listing many gains nothing. */
export function checkAnswer(
  check: Check,
  expected: Json,
  output: Json,
): { score: number; found: string | null; reason?: string } {
  const [answer, reply] = [textOf(simplified(expected)).trim(), textOf(simplified(output))];
  const find = (text: string) => CHECKS[check](answer, text);
  const { right, found } = find(reply);
  const verdict = { score: right ? 1 : 0, found: found && clipEnd(found, 200) };
  if (!right || readsAsDenial(answer) || !isWithdrawn(reply, (text) => find(text).right))
    return verdict;
  return { ...verdict, score: 0, reason: "The reply withdraws or denies this answer." };
}

function exact(expected: string, output: string): Finding {
  const structure = structureOf(expected);
  const same = (text: string) =>
    structure ? structure === structureOf(text) : plain(text) === plain(expected);
  const found = same(output.trim()) ? output.trim() : statedAnswer(output).text;
  return { right: same(found), found };
}

/** NFKC would turn the power of a unit, as in m², into a number of its own. */
const UNIT_POWER = /(?<=[\p{L}}])(?:[²³]|\^\{?[23]\}?)/gu;

function number(expected: string, output: string): Finding {
  const { text, marked } = statedAnswer(output.replace(UNIT_POWER, ""));
  const [claim = ""] = text.split(/\(|\b(?:because|since)\b/, 1);
  const stated = marked ? numbersIn(claim.slice(claim.lastIndexOf("=") + 1))[0] : undefined;
  const found = stated ?? numbersIn(text).at(-1) ?? null;
  return { right: found !== null && sameMath(numbersIn(expected)[0] ?? "", found), found };
}

/** "A" and "I" before a word are words themselves. */
const LETTER =
  /(?<![\p{L}\d'’\\-])(?![AI] (?!is\b|or\b|and\b|because\b)[a-z]|I['’])[A-Z](?![\p{L}\d])/gu;
const LEADING = /^(?:option |choice )?\(?([a-z])(?:[).:](?=\s|$)|$)/i;
const OPTION_LINE = /^\(?[A-Z][).] /gm;

function choice(expected: string, output: string): Finding {
  const found = chosenLetter(output)?.toUpperCase() ?? null;
  return { right: found === expected.replace(/[().]/g, "").toUpperCase(), found };
}

function chosenLetter(output: string): string | undefined {
  const stated = statedAnswer(output);
  const text = stated.text.replace(/\\(?:text|mathrm|math)(?:bf)?|\\[()]|[*_`${}"]/g, "").trim();
  const hedges = /^\(?[A-Z]\)?(?:,| or| and|\/) ?\(?[A-Z]\b/.test(text);
  if (hedges || (text.match(OPTION_LINE) ?? []).length > 1) return undefined;
  const leading = LEADING.exec(text)?.[1];
  if (leading) return leading;
  const letters = new Set(text.slice(text.lastIndexOf("\n") + 1).match(LETTER));
  return stated.marked || letters.size === 1 ? [...letters][0] : undefined;
}

const FORMULA =
  /\$\$([^$]+)\$\$|(?<!\\)\$((?:\\\$|[^$])+?)(?<!\\)\$|\\[([]([\s\S]{1,1000}?)\\[)\]]/g;
const PROSE = /(?<![\\a-z])[a-z]{2,} [a-z]{2,}/i;

function math(expected: string, output: string): Finding {
  const { text, marked } = statedAnswer(output);
  const [whole = ""] = marked ? text.split(/\.\s/, 1) : [text];
  if (sameMath(expected, whole)) return { right: true, found: whole };
  const tail = whole.slice(-4 * GRADE_LIMITS.mathCharacters);
  const formulas = [...tail.matchAll(FORMULA)].map((match) => match[1] ?? match[2] ?? match[3]);
  // "$1$ or $2$" is one answer, which has been tried whole.
  const inWords = PROSE.test(tail.replace(FORMULA, "0").replace(/\\text\{[^{}]*\}/g, ""));
  if (!inWords) return { right: false, found: whole };
  const found = formulas.at(marked ? 0 : -1) ?? numbersIn(tail).at(marked ? 0 : -1) ?? whole;
  return { right: sameMath(expected, found), found };
}
