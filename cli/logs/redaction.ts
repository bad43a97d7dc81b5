import { createHmac, randomBytes } from "node:crypto";
import { rewritten, type Trajectory, textsOf } from "../../src/api/trajectories.ts";

// Much of a run is JSON or Python, where a value may follow an escape such as \n.

const LETTER = String.raw`\p{sc=Latin}\d`;
const EMAIL = String.raw`(?!(?<=\\)[nrt])[${LETTER}_][${LETTER}._+\-]{0,63}(?:@|%40)(?:[${LETTER}\-]{1,63}\.){1,8}\p{sc=Latin}{2,24}`;
/** A number stands alone: it is no part of a word, an id or a decimal. */
const alone = (pattern: string) =>
  String.raw`(?:(?<!\w|\w-|\d\.)|(?<=\\[nrt]))(?:${pattern})(?!\w|-\w|\.\d)`;
const CARD = alone(
  String.raw`[2-6]\d{12,18}|[2-6]\d{3}(?:[ \-]\d{4}){3}|3\d{3}[ \-]\d{6}[ \-]\d{4,5}`,
);
const PHONE = alone(
  [
    String.raw`\+[1-9](?:[ .\-]?\(?\d\)?){7,14}`,
    String.raw`(?:1[ .\-])?(?:\(\d{3}\) ?|\d{3}[ .\-])\d{3}[ .\-]\d{4}`,
    String.raw`\(?0\d{1,4}\)?[ \-](?:\d{3,4}[ \-]\d{3,4}|\d{6,8})`,
    String.raw`0\d(?:[ .]\d\d){4}`,
  ].join("|"),
);
/** Bare digits are more often an id, so they are a phone number only if the run shows them to be. */
const DIGITS = alone(String.raw`\d{9,15}`);
const LABELLED = String.raw`(?<=(?:phone|mobile|tel|fax)(?:[ _]?number)?(?: is)?\W{1,6})\d{9,15}\b`;

const PERSONAL = new RegExp(
  `(?<email>${EMAIL})|(?<phone>${PHONE})|(?<card>${CARD})|${DIGITS}`,
  "gu",
);
const KNOWN_PHONES = new RegExp(`${PHONE}|${LABELLED}`, "giu");

const SHORTEST_ID = 3;

const digitsOf = (text: string) => text.replace(/\D/g, "");
/** Without its country, a number is the same however it is dialled. */
const phoneKey = (text: string) => digitsOf(text).slice(-9);

/** Knows the stand-ins for addresses and patterns. Those for numbers look like any other. */
export const hasStandIn = (text: string): boolean =>
  /redacted_[0-9a-f]{8}|person-[0-9a-f]{8}@example\.com/.test(text);

/**
 * Replaces personal data with made-up values of the same shape. One value always gets the same
 * stand-in, so an address that a search returned is still the one that the next call uses. The key
 * is random and never stored, so nobody can check a guess against a stand-in.
 */
export class Redactor {
  readonly #key = randomBytes(32);
  readonly #personal: boolean;
  readonly #patterns: RegExp[];

  constructor(personal: boolean, patterns: RegExp[]) {
    this.#personal = personal;
    this.#patterns = patterns;
  }

  /** The lines of one run. */
  redact(lines: Trajectory[]): Trajectory[] {
    const phones = new Set(textsOf(lines).match(KNOWN_PHONES)?.map(phoneKey));
    const change = (text: string) =>
      this.#patterns.reduce(
        (rest, pattern) => rest.replace(pattern, (found) => this.#standIn(found)),
        this.#personal ? this.#withoutPersonal(text, phones) : text,
      );
    return lines.map((line) => ({
      ...rewritten(line, (text) => this.#withoutUser(change(text), line.user)),
      // An imported run has its log's id, which may hold an address or a number.
      run: change(line.run),
      session: `session-${this.#hex(line.session, 12)}`,
      user: line.user && this.#userOf(line.user),
    }));
  }

  #userOf(id: string): string {
    return `user-${this.#hex(id, 12)}`;
  }

  /** The prompt quotes the user's id, and calls may pass it on. Elsewhere, "ada" or "7" may be anything. */
  #withoutUser(text: string, id: string | null): string {
    if (!id) return text;
    const standIn = this.#userOf(id);
    if (text === id && id.length >= SHORTEST_ID) return standIn;
    return text
      .replaceAll(JSON.stringify(id), `"${standIn}"`)
      .replaceAll(`'${id}'`, `'${standIn}'`);
  }

  #withoutPersonal(text: string, phones: Set<string>): string {
    return text.replace(PERSONAL, (found, email, phone, card) => {
      if (email) {
        return `person-${this.#hex(found.toLowerCase().replace("%40", "@"), 8)}@example.com`;
      }
      const digits = digitsOf(found);
      if (card && passesLuhn(digits)) return withDigits(found, this.#digits("9999", digits));
      const isPhone = phone || phones.has(phoneKey(found));
      return isPhone ? withDigits(found, this.#digits("555", phoneKey(found))) : found;
    });
  }

  /** Digits stay digits, since they may be a number in JSON or Python. */
  #standIn(found: string): string {
    if (/^\d+$/.test(found)) return this.#digits("9", found.padEnd(8, "_"));
    return found && `redacted_${this.#hex(found, 8)}`;
  }

  /** As long as `value`. */
  #digits(start: string, value: string): string {
    const digits = String(BigInt(`0x${this.#hex(value, 64)}`));
    return start + digits.slice(start.length - value.length);
  }

  #hex(value: string, length: number): string {
    return createHmac("sha256", this.#key).update(value).digest("hex").slice(0, length);
  }
}

/** The text with its last digits replaced, and its spaces and dashes where they were. */
function withDigits(text: string, digits: string): string {
  let at = digits.length - digitsOf(text).length;
  return text.replace(/\d/g, (digit) => digits[at++] ?? digit);
}

function passesLuhn(digits: string): boolean {
  const weighted = [...digits].reverse().map((digit, at) => Number(digit) * (at % 2 ? 2 : 1));
  return weighted.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}
