import { simplified } from "../../api/exact-json.ts";
import type { Json } from "../../api/json.ts";
import { textOf } from "../../api/text.ts";
import { sameMath } from "./math.ts";
import { numbersIn, plain, structureOf } from "./spelling.ts";
import { statedAnswer } from "./stated.ts";
import { isWithdrawn, readsAsDenial } from "./withdrawn.ts";

// A grade knows the right answer and what kind it is. Here neither is known, and a false agreement
// costs a wrong answer where a missed one costs a request. So every doubt counts as disagreement.

/** A longer reply is compared only as a whole. */
const READ_CHARACTERS = 20_000;
const ANSWER_CHARACTERS = 300;

/** Whether all the replies surely give one answer. Null stands for a reply that never came. */
export function agree(outputs: Json[]): boolean {
  if (outputs.includes(null)) return false;
  const replies = outputs.map((output) => textOf(simplified(output)).trim());
  if (new Set(replies.map((reply) => structureOf(reply) ?? reply)).size === 1) {
    const [reply = ""] = replies;
    if (structureOf(reply) || (reply && !readsAsDenial(reply))) return true;
  }
  const answers = replies.map(finalAnswer);
  return answers.every(
    (one, at) => one && answers.slice(at + 1).every((other) => other && same(one, other)),
  );
}

/** The one answer that a reply states and stands by, or all of a reply of one short line. */
function finalAnswer(reply: string): string | undefined {
  if (reply.length > READ_CHARACTERS) return undefined;
  const { text } = statedAnswer(reply);
  const answer = bare(text);
  if (answer.length > ANSWER_CHARACTERS || /\n|[:,]$/.test(answer)) return undefined;
  const [claim = ""] = text.split(/[.!;]\s|—|,? but\b/, 1);
  if (readsAsDenial(answer) || isWithdrawn(reply, (part) => part.includes(claim))) return undefined;
  // Below any answer but an option's letter, more lines may be more of the answer.
  const below = reply.slice(reply.lastIndexOf(text) + text.length).replace(/^.*/, "");
  if (OPTION.test(answer)) {
    if (hasMoreParts(answer, below)) return undefined;
  } else if (/[\p{L}\d]/u.test(below) || NO_ANSWER.test(answer)) return undefined;
  // A reply that states several answers has changed its mind, or answers several questions.
  const stated = reply.split(/\n|(?=\\boxed)/).map(statedAnswer);
  const others = stated.map((one) => (one.marked ? bare(one.text) : "")).filter(Boolean);
  return others.every((other) => same(other, answer)) ? answer : undefined;
}

/** Words that point to the answer, or say that there is none. */
const NO_ANSWER =
  /(?:^|\b(?:the|my|as|shown|given|provided|stated|listed|written|see)\b.*)\b(?:above|below|follows|following|attached)\b|^(?:unknown|unclear|n\/a|it depends)$/i;

/** "(a) 5, (b) 6" answers a question in parts, and "(A)" over "(C)" picks two options. */
function hasMoreParts(answer: string, below: string): boolean {
  const isFirstOfList = /^\(?[ai]\)/.test(answer) && /(?<!\w)\(?(?:b|ii)\)/.test(answer + below);
  return isFirstOfList || /^\n\W*\(?[A-Za-z]\)/.test(below);
}

/** Without Markdown, the wrappers of LaTeX, and a full stop. */
function bare(text: string): string {
  return text
    .replace(/\\(?:text|mathrm|math)(?:bf)?\{([^{}]*)\}/g, " $1 ")
    .replace(/\\[()[\]]|(?<![\d)])\*\*|\*\*(?![\d(])|`|\\?\$/g, "")
    .trim()
    .replace(/\.$/, "")
    .trim();
}

function same(a: string, b: string): boolean {
  if (plain(a) === plain(b) && symbolsOf(a) === symbolsOf(b)) return true;
  if (OPTION.test(a) || OPTION.test(b)) {
    const letter = letterOf(a);
    return letter !== undefined && letter === letterOf(b);
  }
  const [x, y] = [quantityOf(a), quantityOf(b)];
  if (x && y) return sameMath(x.number, y.number) && sameUnit(x.unit, y.unit);
  return isFormula(a) && isFormula(b) && sameMath(a, b);
}

/** After a number, the case of a short word matters: 5 mW is not 5 MW. */
const symbolsOf = (answer: string) => answer.match(/(?<=\d ?)\p{L}{1,3}(?!\p{L})/gu)?.join();

/** Surely an option. "B. Paris" may be one too, but so might "E. coli". */
const OPTION = /^(?:[Oo]ption |[Cc]hoice )?(?:\(?[A-Za-z]\)(?=[.:,]?(?:\s|$))|[A-Z]$)/;

function letterOf(answer: string): string | undefined {
  const [, letter, rest = ""] =
    /^(?:option |choice )?\(?([a-z])(?:[).:]|$)(.*)/i.exec(answer) ?? [];
  const hedges = /^\W*(?:or|and)\b|^\W*[A-Z](?:\W+[A-Z])*\W*$|(?<!\w)\(?[A-Z]\)/.test(rest);
  return hedges ? undefined : letter?.toUpperCase();
}

const QUANTITY = /^([-−]?[\d.,]*\d(?:\/\d+)?)(?: *(\\?%)| +([a-z]+))?$/i;
const SCALE =
  /^(?:[a-z]|[bm]n|mil|lakhs?|crores?|bce?|below|pi|dozens?|hundreds?|thousands?|[a-z]+illions?|squared|cubed|cents?)$/i;

function quantityOf(answer: string): { number: string; unit: string } | undefined {
  const [, digits = "", percent, unit = ""] = QUANTITY.exec(answer) ?? [];
  const [number, more] = numbersIn(digits);
  return number && !more ? { number, unit: percent ? "%" : unit } : undefined;
}

/** "18" is "18 eggs", but not "18 million". */
function sameUnit(a: string, b: string): boolean {
  return a === b || ((!a || !b) && !SCALE.test(a + b));
}

/** As maths, "dog" would equal "god", a date would be a subtraction, and a list would have no order. */
function isFormula(answer: string): boolean {
  if (/[a-z]{2}/i.test(answer.replace(/\\[a-z]+/gi, " "))) return false;
  if (/^[^([\\].*,/.test(answer)) return false;
  return /[\\^=(a-z]/i.test(answer) || quantityOf(answer) !== undefined;
}
