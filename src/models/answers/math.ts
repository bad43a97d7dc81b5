import { GRADE_LIMITS } from "../../api/grades.ts";
import { add, type Complex, divide, negate, size } from "./complex.ts";
import { respell } from "./math-spelling.ts";
import { evaluate } from "./math-values.ts";

// Why not math-verify: it needs SymPy and an ANTLR parser, and the sealed interpreter has only
// Python's standard library. bench/math-verify.ts compares the verdicts of the two.

/** An expression is known by its values at a few points, so nothing is ever simplified. */
type Expression = { kind: "expression"; text: string; values: (Complex | null)[] };
type Value =
  | Expression
  | { kind: "equation"; left: Expression; right: Expression; solved: Value | null }
  /** A tuple, an interval or a matrix. */
  | { kind: "ordered"; brackets: string; items: Value[] }
  | { kind: "set" | "union"; items: Value[] };

const POINTS = [0, 1, 2];
const TOLERANCE = 1e-12;
/** A decimal with this many significant digits may stand for a value that rounds to it. */
const ROUNDED_DIGITS = 6;

/** Whether two answers have the same value, however each is written. */
export function sameMath(expected: string, given: string): boolean {
  if (Math.max(expected.length, given.length) > GRADE_LIMITS.mathCharacters) return false;
  return same(read(respell(expected)), read(respell(given)));
}

function read(spelled: string): Value {
  const text = spelled.trim();
  const listed = split(text, ",");
  if (listed.length > 1) return setOf(listed);
  const joined = split(text, "∪");
  if (joined.length > 1) return { kind: "union", items: joined.map(read) };
  const sides = split(text, "=");
  if (sides.length > 1) return equationOf(sides);
  if (text.split("±").length === 2 && !text.startsWith("{")) return setOf([text]);
  return intervalOf(text) ?? bracketed(text) ?? expressionOf(text);
}

function expressionOf(text: string): Expression {
  return { kind: "expression", text, values: POINTS.map((point) => evaluate(text, point)) };
}

function setOf(parts: string[]): Value {
  const signed = (part: string) =>
    part.split("±").length === 2 ? [part.replace("±", "+"), part.replace("±", "-")] : [part];
  return { kind: "set", items: parts.flatMap(signed).map(read) };
}

function equationOf(sides: string[]): Value {
  const [left = "", right = ""] = [sides[0], sides.at(-1)];
  const solved = /^\\?[a-z]+(?:_\{?\w+\}?|\([a-z]\))?$/i.test(left.trim()) ? read(right) : null;
  return { kind: "equation", left: expressionOf(left), right: expressionOf(right), solved };
}

/** `2 < x ≤ 5` and `x > 2` are intervals. */
function intervalOf(text: string): Value | null {
  const rising = !/[>≥]/.test(text);
  const parts = text.split(rising ? /([<≤])/ : /([>≥])/).map((part) => part.trim());
  if (!rising) parts.reverse();
  const isVariable = (part = "") => /^[a-z]$/i.test(part);
  if (parts.length === 3 && isVariable(parts[0])) parts.unshift("-\\infty", "<");
  else if (parts.length === 3) parts.push("<", "\\infty");
  const [low = "", from = "", variable, to = "", high = ""] = parts;
  if (parts.length !== 5 || !isVariable(variable)) return null;
  const brackets = (/[≤≥]/.test(from) ? "[" : "(") + (/[≤≥]/.test(to) ? "]" : ")");
  return { kind: "ordered", brackets, items: [low, high].map(expressionOf) };
}

function bracketed(text: string): Value | null {
  if (!/^[([{⟦]/.test(text) || split(text, "").length > 1) return null;
  const brackets = text.charAt(0) + text.slice(-1);
  const inner = text.slice(1, -1).trim();
  if (brackets === "⟦⟧") return matrixOf(inner);
  const parts = split(inner, ",");
  if (brackets === "{}") return parts.length > 1 ? setOf(parts) : read(inner);
  if (parts.length === 1) return inner.startsWith("⟦") ? read(inner) : null;
  const items = parts.map(read);
  // Only a pair of numbers can be an interval, so elsewhere the kind of bracket says nothing.
  const pair = items.length === 2 && items[0]?.kind === "expression";
  return { kind: "ordered", brackets: pair ? brackets : "()", items };
}

/** A single row or column is the same as a tuple. */
function matrixOf(inner: string): Value {
  const tuple = (items: Value[]): Value =>
    items.length === 1 && items[0] ? items[0] : { kind: "ordered", brackets: "()", items };
  const rows = split(inner, ";").filter((row) => row.trim());
  return tuple(rows.map((row) => tuple(split(row, "&").map(read))));
}

/** Splits outside all brackets. With no separator, it splits wherever they have all closed. */
function split(text: string, separator: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const character of text) {
    if (depth === 0 && separator === "" && parts[0]) parts.push("");
    if ("([{⟦".includes(character)) depth++;
    if (")]}⟧".includes(character)) depth--;
    if (depth === 0 && character === separator) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts;
}

function same(a: Value, b: Value): boolean {
  if (a.kind === "equation" && b.kind === "equation") return sameEquation(a, b);
  if (a.kind === "equation") return a.solved !== null && same(a.solved, b);
  if (b.kind === "equation") return same(a, b.solved ?? b.right);
  if (a.kind === "expression" || b.kind === "expression") {
    return a.kind === "expression" && b.kind === "expression" && sameExpression(a, b);
  }
  if (a.kind !== b.kind || a.items.length !== b.items.length) return false;
  if (a.kind === "ordered" && b.kind === "ordered") {
    return (
      a.brackets === b.brackets && a.items.every((item, at) => same(item, b.items[at] as Value))
    );
  }
  const left = [...b.items];
  return a.items.every((item) => {
    const at = left.findIndex((other) => same(item, other));
    return at >= 0 && left.splice(at, 1).length > 0;
  });
}

/** Two equations are the same if one is a multiple of the other. */
function sameEquation(...equations: Extract<Value, { kind: "equation" }>[]): boolean {
  const [a, b] = equations;
  if (a?.solved && b?.solved && sameExpression(a.left, b.left)) return same(a.solved, b.solved);
  const ratios = POINTS.map((point) => {
    const [first, second] = equations.map(({ left, right }) => {
      const [from, less] = [left.values[point], right.values[point]];
      return from && less && add(from, negate(less));
    });
    return first && second && divide(first, second);
  });
  const [ratio] = ratios;
  return !!ratio && size(ratio) > 0 && ratios.every((other) => other && close(ratio, other, 0));
}

const NUMERAL = /^(-?)0*(\d+?)(?:\.0*)?(?:_\{?(\d+)\}?)?$/;

function sameExpression(a: Expression, b: Expression): boolean {
  const [first = "", second = ""] = [a, b].map(({ text }) => asWord(text));
  if (first === second) return first !== "";
  // Whole numbers are compared by their digits, of which a double holds too few.
  const [x, y] = [NUMERAL.exec(first), NUMERAL.exec(second)];
  if (x && y)
    return x[2] === y[2] && (x[1] === y[1] || x[2] === "0") && (x[3] ?? y[3]) === (y[3] ?? x[3]);
  const slack = Math.max(rounding(first, second), rounding(second, first));
  const defined = (value?: Complex | null): value is Complex =>
    !!value && !Number.isNaN(size(value));
  const pairs = POINTS.map((point) => [a.values[point], b.values[point]]).filter((pair) =>
    pair.every(defined),
  );
  return (
    pairs.length > 0 &&
    pairs.every(([one, other]) => close(one as Complex, other as Complex, slack))
  );
}

/** A word is the same in either case, and an option's letter with or without its brackets. */
function asWord(text: string): string {
  const word = text.trim().replace(/^\(([a-z])\)$/i, "$1");
  return /^[a-z ]{3,}$/i.test(word) ? word.toLowerCase() : word.replace(/(?<!\d) | (?!\d)/g, "");
}

/** How far `text` may be from `other` by rounding. Two decimals have to agree in full. */
function rounding(text: string, other: string): number {
  const places = /^-?\d*\.(\d+)$/.exec(text)?.[1]?.length ?? 0;
  const digits = text.replace(/\D/g, "").replace(/^0+/, "").length;
  const rounded = places > 2 && digits >= ROUNDED_DIGITS && !/^[-\d.]+$/.test(other);
  return rounded ? 0.5 * 10 ** -places : 0;
}

function close(a: Complex, b: Complex, slack: number): boolean {
  if (!Number.isFinite(size(a) + size(b))) return false;
  return size(add(a, negate(b))) <= slack + TOLERANCE * Math.max(size(a), size(b));
}
