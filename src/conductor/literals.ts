import { clipEnd } from "../api/text.ts";
import { SYNTAX_WORDS, type SyntaxWords } from "./syntax-words.ts";

/** What a plan's lists can hold. A tuple is read as a list. */
export type Literal = number | string | Literal[];

/** `end` is where reading stopped, so that a caller never reads the same text twice. */
export type ParsedLiteral = { end: number } & ({ value: Literal } | { fault: string });

export const MAX_NESTING = 16;

const STRING_START = /([rR][fF]?|[fF][rR]?|[uU])?("""|'''|"|')/y;
const COMMENT = /#[^\n]*/y;
/** An assignment shows that a bracket was left open. */
const TOKEN = /"""|'''|["'[\]()]|#[^\n]*|(?<assignment>\b[A-Za-z_]\w*[ \t]*=)/g;
const NUMBER = /([+-]?)[ \t]*(\d[\w.]*)/y;
const INTEGER = /^(?:0(?:_?0)*|[1-9](?:_?\d)*|0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+)$/i;
const MAX_INTEGER_CHARACTERS = 32;
const ESCAPE = /\\([0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gs;
const SIMPLE_ESCAPES: Record<string, string> = {
  "\n": "",
  "\\": "\\",
  "'": "'",
  '"': '"',
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

/** Not an `Error`, whose stack would cost more than the reading. */
class Fault {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

/** Reads the Python literal at `start`, as Python would. Lines must end in `\n` alone. */
export function readLiteral(text: string, start: number, words = SYNTAX_WORDS): ParsedLiteral {
  const reader = new LiteralParser(text, start, words);
  try {
    const value = reader.value();
    return { value, end: reader.at };
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    reader.skipRest();
    return { fault: fault.message, end: reader.at };
  }
}

class LiteralParser {
  readonly #text: string;
  readonly #words: SyntaxWords;
  at: number;
  /** How many brackets are open. */
  #depth = 0;

  constructor(text: string, start: number, words: SyntaxWords) {
    this.#text = text;
    this.#words = words;
    this.at = start;
  }

  value(): Literal {
    this.#skipSpace();
    if (this.#take("[")) return this.#items("]").items;
    if (this.#take("(")) {
      const { items, comma } = this.#items(")");
      return comma ? items : (items[0] ?? []);
    }
    const value = this.#strings() ?? this.#integer();
    if (value === undefined) throw this.#expected(this.#words.value);
    return value;
  }

  /** After a fault: passes the rest of the value, so that nothing in its strings is taken for code. */
  skipRest(): void {
    while (this.#depth > 0) {
      const token = this.#match(TOKEN);
      if (!token || token.groups?.assignment) {
        this.at = token?.index ?? this.#text.length;
        return;
      }
      const [text] = token;
      if ("[(".includes(text)) this.#depth++;
      else if ("])".includes(text)) this.#depth--;
      else if (!text.startsWith("#")) this.#stringBody(text);
    }
  }

  #items(closer: string): { items: Literal[]; comma: boolean } {
    if (++this.#depth > MAX_NESTING) throw new Fault(this.#words.tooDeep(MAX_NESTING));
    const items: Literal[] = [];
    let comma = false;
    for (this.#skipSpace(); !this.#take(closer); this.#skipSpace()) {
      items.push(this.value());
      this.#skipSpace();
      if (this.#take(",")) comma = true;
      else if (this.#text[this.at] !== closer) throw this.#expected(this.#words.separator(closer));
    }
    this.#depth--;
    return { items, comma };
  }

  /** Strings that follow one another are one string. */
  #strings(): string | undefined {
    let joined: string | undefined;
    for (let start = this.#match(STRING_START); start; start = this.#match(STRING_START)) {
      const [, prefix = "", quote = ""] = start;
      const body = this.#stringBody(quote);
      if (body === null) throw new Fault(this.#words.unclosed(quote));
      if (/f/i.test(prefix) && /[{}]/.test(body)) throw new Fault(this.#words.fString);
      joined = (joined ?? "") + (/r/i.test(prefix) ? body : unescaped(body, this.#words));
      this.#skipSpace();
    }
    return joined;
  }

  /** Null if the string never closes. */
  #stringBody(quote: string): string | null {
    const text = this.#text;
    const start = this.at;
    let end = start;
    while (end < text.length && !text.startsWith(quote, end)) {
      if (text[end] === "\n" && quote.length === 1) break;
      end += text[end] === "\\" ? 2 : 1;
    }
    if (text.startsWith(quote, end)) {
      this.at = end + quote.length;
      return text.slice(start, end);
    }
    // Triple quotes that never close must not hide the rest of the reply.
    if (quote.length === 1) this.at = end;
    return null;
  }

  #integer(): number | undefined {
    const [, sign, digits] = this.#match(NUMBER) ?? [];
    if (!digits) return undefined;
    if (digits.length > MAX_INTEGER_CHARACTERS || !INTEGER.test(digits)) {
      throw new Fault(this.#words.notInteger(clipEnd(digits, 20)));
    }
    const size = Number(digits.replaceAll("_", ""));
    return sign === "-" ? 0 - size : size;
  }

  /** Only inside brackets does a value go on past a comment or the end of a line. */
  #skipSpace(): void {
    for (;;) {
      if (this.#take(" ") || this.#take("\t") || this.#take("\f") || this.#take("\\\n")) continue;
      if (this.#depth === 0 || !(this.#take("\n") || this.#match(COMMENT))) return;
    }
  }

  #take(token: string): boolean {
    const found = this.#text.startsWith(token, this.at);
    if (found) this.at += token.length;
    return found;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.#text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  #expected(what: string): Fault {
    const [next] = this.#text.slice(this.at, this.at + 20).split("\n");
    return new Fault(this.#words.expected(what, next?.toWellFormed()));
  }
}

function unescaped(body: string, words: SyntaxWords): string {
  return body.replace(ESCAPE, (written, code: string) => {
    if (/^[0-7]/.test(code)) return String.fromCodePoint(Number.parseInt(code, 8));
    if (!/^[xuUN]/.test(code)) return SIMPLE_ESCAPES[code] ?? written;
    const point = Number.parseInt(code.slice(1), 16);
    if (point <= 0x10ffff) return String.fromCodePoint(point);
    throw new Fault(words.badEscape(written));
  });
}
