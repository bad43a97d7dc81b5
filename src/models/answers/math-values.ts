import {
  add,
  type Complex,
  divide,
  multiply,
  negate,
  onReal,
  power,
  real,
  root,
  size,
} from "./complex.ts";

const FUNCTIONS = new Map<string, (value: number) => number>([
  ["arcsin", Math.asin],
  ["arccos", Math.acos],
  ["arctan", Math.atan],
  ["sin", Math.sin],
  ["cos", Math.cos],
  ["tan", Math.tan],
  ["cot", (value) => 1 / Math.tan(value)],
  ["sec", (value) => 1 / Math.cos(value)],
  ["csc", (value) => 1 / Math.sin(value)],
  ["exp", Math.exp],
  ["ln", Math.log],
  ["log", Math.log10],
]);
const CONSTANTS = new Map<string, Complex>([
  ["pi", real(Math.PI)],
  ["e", real(Math.E)],
  ["i", [0, 1]],
  ["infty", real(Infinity)],
]);
export const NAMES = [...FUNCTIONS.keys(), "sqrt", "frac", "binom", "infty", "pi"].join("|");

/** Four letters in a row are a word, not a product: "east" is not "seat". */
const TOKEN = new RegExp(
  String.raw`(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\\[a-z]+|${NAMES}|[a-z]{4,}|[a-z](?:_\{?\w\}?)?|\S`,
  "gi",
);
const CLOSERS = new Map(Object.entries({ "(": ")", "{": "}", "[": "]" }));
const NOT_AN_OPERAND = /^[-+*/^!_|)}\]]?$/;

class Unreadable extends Error {}

/** The value of an expression with its variables at the `point`th sample, or null if it is none. */
export function evaluate(expression: string, point: number): Complex | null {
  const tokens = (expression.match(TOKEN) ?? []).map((token) => token.replace(/^\\(?=.)/, ""));
  try {
    return new ExpressionParser(tokens, point).whole();
  } catch (error) {
    if (error instanceof Unreadable) return null;
    throw error;
  }
}

/** Between 0.4 and 1.9, and negative at the last of three points, where |x| differs from x. */
function sample(variable: string, point: number): Complex {
  let hash = point + 1;
  for (const letter of variable.replace(/[{}]/g, ""))
    hash = (hash * 131 + letter.charCodeAt(0)) % 99_991;
  return real((0.4 + 1.5 * ((Math.abs(Math.sin(hash)) * 1000) % 1)) * (point === 2 ? -1 : 1));
}

function factorial(value: number): number {
  if (!Number.isInteger(value) || value < 0 || value > 170) return Number.NaN;
  return value === 0 ? 1 : value * factorial(value - 1);
}

class ExpressionParser {
  /** The next one is last. */
  readonly #tokens: string[];
  readonly #point: number;

  constructor(tokens: string[], point: number) {
    this.#tokens = tokens.reverse();
    this.#point = point;
  }

  whole(): Complex {
    const value = this.#sum();
    if (this.#tokens.length > 0) throw new Unreadable();
    return value;
  }

  get #next(): string {
    return this.#tokens.at(-1) ?? "";
  }

  #take(token: string): boolean {
    return this.#next === token && this.#tokens.pop() !== undefined;
  }

  #until(closer: string): Complex {
    const value = this.#sum();
    if (!this.#take(closer)) throw new Unreadable();
    return value;
  }

  #sum(): Complex {
    let value = this.#product();
    while (this.#next === "+" || this.#next === "-") value = add(value, this.#product());
    return value;
  }

  #product(): Complex {
    let value = this.#signed();
    for (;;) {
      if (this.#take("*")) value = multiply(value, this.#signed());
      else if (this.#take("/")) value = divide(value, this.#signed());
      // "2 3" is two numbers, not six.
      else if (NOT_AN_OPERAND.test(this.#next) || /^[\d.]/.test(this.#next)) return value;
      else value = multiply(value, this.#power());
    }
  }

  #signed(): Complex {
    if (this.#take("-")) return negate(this.#signed());
    return this.#take("+") ? this.#signed() : this.#power();
  }

  #power(): Complex {
    let value = this.#atom();
    while (this.#take("!")) value = onReal(factorial, value);
    return this.#take("^") ? power(value, this.#signed()) : value;
  }

  /** Without braces, LaTeX takes one digit: `\frac43` is four thirds. */
  #argument(): Complex {
    const digits = this.#next;
    if (/^\d\d+$/.test(digits)) this.#tokens.splice(-1, 1, digits.slice(1), digits.charAt(0));
    return this.#atom();
  }

  #atom(): Complex {
    const token = this.#tokens.pop() ?? "";
    const closer = token === "|" ? token : CLOSERS.get(token);
    if (closer) return token === "|" ? real(size(this.#until(closer))) : this.#until(closer);
    if (/^\.?\d/.test(token)) return real(Number(token));
    if (token === "frac") return divide(this.#argument(), this.#argument());
    if (token === "sqrt") {
      const [degree] = this.#take("[") ? this.#until("]") : [2];
      return root(this.#atom(), degree);
    }
    if (token === "binom") {
      const [[all], [some]] = [this.#argument(), this.#argument()];
      return real(Math.round(factorial(all) / factorial(some) / factorial(all - some)));
    }
    const apply = FUNCTIONS.get(token);
    if (apply) return this.#call(apply);
    if (!/^[a-z]/i.test(token)) throw new Unreadable();
    return CONSTANTS.get(token) ?? sample(token, this.#point);
  }

  /** As in `\log_2 8`, `\sin^2 x` and `\cos 2x`. */
  #call(apply: (value: number) => number): Complex {
    const base = this.#take("_") ? onReal(apply, this.#argument()) : real(1);
    const exponent = this.#take("^") ? this.#argument() : real(1);
    const bracketed = CLOSERS.has(this.#next);
    let operand = bracketed ? this.#atom() : this.#power();
    while (!bracketed && /^(?:[a-z]|pi|theta)$/i.test(this.#next)) {
      operand = multiply(operand, this.#power());
    }
    return power(divide(onReal(apply, operand), base), exponent);
  }
}
