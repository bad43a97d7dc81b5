import { LIMITS } from "../api/limits.ts";

// Values as models write them: JSON, with the habits of Python and JavaScript mixed in. jsonrepair
// closes what was cut off, json5 rounds long integers, and both drop backslashes, so neither is used.

/** A string is the JSON text of one scalar, so a number keeps its digits. */
export type Literal = string | Literal[] | Map<string, Literal>;

export class Unreadable extends Error {
  /** The text ended in the middle. */
  readonly cut: boolean;

  constructor(message: string, cut = false) {
    super(message);
    this.cut = cut;
  }
}

const SPACE = /\s*/y;
/** The last two are Gemma's. They have no escapes. */
const QUOTE = /"""|'''|["']|<\|"\|>|<escape>/y;
const NUMBER = /([-+]?)(?=\.?\d)(0|[1-9]\d*)?(\.\d*)?([eE][-+]?\d+)?(?![\w.])/y;
const WORD = /(?:true|false|null|True|False|None)\b/y;
const BARE_KEY = /[\p{L}_$][\p{L}\p{N}_$-]*/uy;
const JSON_ESCAPE = /\\(u[\da-fA-F]{4}|.)/gs;
const PYTHON_ESCAPE = /\\(u[\da-fA-F]{4}|U000[\da-fA-F]{5}|x[\da-fA-F]{2}|[0-7]{1,3}|.)/gs;
const ESCAPES = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", "\\": "\\", '"': '"', "'": "'" };
const JSON_ESCAPES: Record<string, string> = { ...ESCAPES, "/": "/" };
const PYTHON_ESCAPES: Record<string, string> = { ...ESCAPES, a: "\x07", v: "\v", "\n": "" };

/** A place in a text, which moves on as things are read. */
export class Cursor {
  readonly text: string;
  at: number;

  constructor(text: string, at = 0) {
    this.text = text;
    this.at = at;
  }

  /** What comes next after any white space, if it matches. A pattern must be sticky. */
  peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#next;
    return pattern.exec(this.text);
  }

  take(pattern: RegExp): RegExpExecArray | null {
    const match = this.peek(pattern);
    if (match) this.at = match.index + match[0].length;
    return match;
  }

  get ended(): boolean {
    return this.#next === this.text.length;
  }

  get #next(): number {
    SPACE.lastIndex = this.at;
    SPACE.test(this.text);
    return SPACE.lastIndex;
  }

  fail(expected: string): never {
    const found = this.text.slice(this.#next, this.#next + 30);
    // One unfinished word or number may be all that is left of a value.
    const cut = found.length < 30 && /^[\w.+-]*$/.test(found);
    throw new Unreadable(`expected ${expected} ${found ? `at: ${found}` : "at the end"}`, cut);
  }

  /** The text from here to `closer`, which is passed too. */
  until(closer: string): string {
    const end = this.text.indexOf(closer, this.at);
    if (end < 0) throw new Unreadable(`${closer} is missing`, true);
    const passed = this.text.slice(this.at, end);
    this.at = end + closer.length;
    return passed;
  }

  /** Reads items with commas between them, and perhaps one after, up to `closer`. */
  items(closer: RegExp, read: () => void): void {
    while (!this.take(closer)) {
      read();
      if (!this.take(/,/y) && !this.peek(closer)) this.fail("a comma or a closing bracket");
    }
  }

  /** In `python`, a string in double quotes has Python's escapes too. */
  literal(python = false, depth = 1): Literal {
    const bracket = this.take(/[[({]/y)?.[0];
    if (!bracket) return this.#scalar(python);
    if (depth > LIMITS.jsonDepth) throw new Unreadable(`it nests over ${LIMITS.jsonDepth} deep`);
    const next = () => this.literal(python, depth + 1);
    if (bracket === "{") {
      const fields = new Map<string, Literal>();
      this.items(/\}/y, () => {
        const key = this.#string(python) ?? this.take(BARE_KEY)?.[0] ?? this.fail("a key");
        if (!this.take(/:/y)) this.fail("a colon");
        setOnce(fields, key, next());
      });
      return fields;
    }
    const list: Literal[] = [];
    let comma = false;
    this.items(bracket === "[" ? /\]/y : /\)/y, () => {
      list.push(next());
      comma ||= this.peek(/,/y) !== null;
    });
    return bracket === "(" && !comma ? (list[0] ?? list) : list;
  }

  #scalar(python: boolean): string {
    const string = this.#string(python);
    if (string !== null) return JSON.stringify(string);
    const word = this.take(WORD)?.[0];
    if (word) return word === "None" ? "null" : word.toLowerCase();
    const [, sign, whole = "0", fraction = "", exponent = ""] =
      this.take(NUMBER) ?? this.fail("a value");
    const number = `${sign === "-" ? sign : ""}${whole}${fraction === "." ? ".0" : fraction}${exponent}`;
    if (exponent && !Number.isFinite(Number(number))) throw new Unreadable("a number is too large");
    return number;
  }

  #string(python: boolean): string | null {
    const quote = this.take(QUOTE)?.[0];
    if (!quote) return null;
    if (quote.startsWith("<")) return this.until(quote);
    const start = this.at;
    while (!this.text.startsWith(quote, this.at)) {
      if (this.at >= this.text.length) throw new Unreadable("a string is never closed", true);
      this.at += this.text[this.at] === "\\" ? 2 : 1;
    }
    const body = this.text.slice(start, this.at);
    this.at += quote.length;
    return unescaped(body, python || quote !== '"');
  }
}

function unescaped(body: string, python: boolean): string {
  let kept = false;
  let replaced = false;
  const text = body.replace(python ? PYTHON_ESCAPE : JSON_ESCAPE, (whole, code: string) => {
    if (python && /^[NUux]$/.test(code)) throw new Unreadable(`a string has a bad ${whole} escape`);
    const character =
      python && /^[0-7]/.test(code)
        ? String.fromCodePoint(Number.parseInt(code, 8))
        : code.length > 1
          ? String.fromCodePoint(Number.parseInt(code.slice(1), 16))
          : (python ? PYTHON_ESCAPES : JSON_ESCAPES)[code];
    if (character === undefined) kept = true;
    else if (code !== '"') replaced = true;
    return character ?? whole;
  });
  // In "C:\new\data", the \d shows that the \n may be no line break.
  if (kept && replaced && !python) throw new Unreadable("a backslash in a string must be doubled");
  return text;
}

export function setOnce<Value>(fields: Map<string, Value>, key: string, value: Value): void {
  if (fields.has(key) && fields.get(key) !== value) {
    throw new Unreadable(`${JSON.stringify(key.slice(0, 80))} is given twice`);
  }
  fields.set(key, value);
}

/** What `read` gives, or why it could not. */
export function tryReading<Value>(read: () => Value): Value | Unreadable {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unreadable) return error;
    throw error;
  }
}

/** The one value that a text holds. */
export function literalOf(text: string): Literal | Unreadable {
  return tryReading(() => {
    const cursor = new Cursor(text);
    const value = cursor.literal();
    if (!cursor.ended) throw new Unreadable("there is more text after the value");
    return value;
  });
}

/** The string that a value is, if it is one. */
export function stringOf(value: Literal | undefined): string | undefined {
  return typeof value === "string" && value.startsWith('"') ? JSON.parse(value) : undefined;
}

/** As JSON, but with each scalar as `spell` gives it. */
export function written(value: Literal, spell = (scalar: string) => scalar): string {
  if (typeof value === "string") return spell(value);
  if (Array.isArray(value)) return `[${value.map((item) => written(item, spell)).join(", ")}]`;
  const fields = [...value].map(([key, item]) => `${JSON.stringify(key)}: ${written(item, spell)}`);
  return `{${fields.join(", ")}}`;
}
