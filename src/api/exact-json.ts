// JSON that is written again as it was read. `JSON.parse` rounds long numbers, turns 1.0 into 1 and
// moves keys such as "10" to the front. `parseExact` does none of that, and `JSON.stringify` writes
// its values back, so only reading needs care. Copy such an object with `objectFrom`, never `...`.

export type Json = null | boolean | number | Numeral | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

const { rawJSON } = JSON as { rawJSON?(text: string): unknown };

/**
 * A JSON number that a JavaScript number would round or spell differently.
 *
 * ```ts
 * if (run.output instanceof Numeral) BigInt(run.output.text); // 9007199254740993n
 * ```
 */
export class Numeral {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** An engine with no `JSON.rawJSON` writes the digits as a string. */
  toJSON(): unknown {
    return rawJSON?.(this.text) ?? this.text;
  }
}

export function isObject(value: Json | undefined): value is JsonObject {
  const isContainer = typeof value === "object" && value !== null && !(value instanceof Numeral);
  return isContainer && !Array.isArray(value);
}

// For JSON from outside, whose shape cannot be relied on. Any other value reads as empty.
export const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const fieldsOf = (value: Json | undefined) => Object.entries(objectOf(value));

export function isInteger(text: string): boolean {
  return /^-?\d+$/.test(text);
}

/** Whether a JavaScript number would change its value, or write an integer with an exponent. */
export function isWide({ text }: Numeral): boolean {
  const number = Number(text);
  if (isInteger(text)) return !Number.isSafeInteger(number);
  return !Number.isFinite(number) || standardForm(text) !== standardForm(String(number));
}

/** The number that a JSON number's text stands for. */
export function numberFrom(text: string): number | Numeral {
  const number = Number(text);
  return String(number) === text ? number : new Numeral(text);
}

const reordered = new WeakSet<object>();

/** Like `Object.fromEntries`, but integer keys stay where they are. */
export function objectFrom(entries: (readonly [string, Json])[]): JsonObject {
  const object: JsonObject = Object.fromEntries(entries);
  if (!entries.some(([key]) => /^\d/.test(key))) return object;
  const keys = [...new Set(entries.map(([key]) => key))];
  if (Object.keys(object).every((key, at) => key === keys[at])) return object;
  const ordered = new Proxy(Object.freeze(object), { ownKeys: () => keys });
  reordered.add(ordered);
  return ordered;
}

/** Whether its keys are in an order that a plain object cannot have. */
export function isReordered(value: object): boolean {
  return reordered.has(value);
}

/** Every text that `JSON.parse` would change has one of these. Few others do. */
const AT_RISK =
  /(?:^|[:,[])\s*(?:-0|-?(?:\d[\d.]{15}|[\d.]+[eE]|\d+\.\d*0(?!\d)|0\.0{6}))|[{,]\s*"\d*(?:\d"\s*:|\\u003)/;

type NumberReader = (text: string) => Json;

/** Throws as `JSON.parse` does. Bound the nesting first: this recurses. */
export function parseExact<Value = Json>(
  text: string,
  readNumber: NumberReader = numberFrom,
): Value {
  if (!AT_RISK.test(text)) return JSON.parse(text);
  JSON.parse(text);
  return readValid(text, readNumber) as Value;
}

function readValid(text: string, readNumber: NumberReader): Json {
  const token = /[\s,:]*([[\]{}"]|[^\s,\]}]+)/y;
  const next = () => token.exec(text)?.[1] ?? "";
  const string = (): string => {
    const start = token.lastIndex;
    let end = text.indexOf('"', start);
    while (isEscaped(text, end)) end = text.indexOf('"', end + 1);
    token.lastIndex = end + 1;
    // Parsing makes a copy, where a slice would keep the whole text alive.
    return JSON.parse(text.slice(start - 1, end + 1));
  };
  const value = (first: string): Json => {
    if (first === '"') return string();
    if (first === "[") {
      const items: Json[] = [];
      for (let item = next(); item !== "]"; item = next()) items.push(value(item));
      return items;
    }
    if (first === "{") {
      const entries: [string, Json][] = [];
      while (next() !== "}") entries.push([string(), value(next())]);
      return objectFrom(entries);
    }
    return first === "null" ? null : first === "true" || (first !== "false" && readNumber(first));
  };
  return value(next());
}

function isEscaped(text: string, at: number): boolean {
  let start = at;
  while (text[start - 1] === "\\") start--;
  return (at - start) % 2 === 1;
}

/** Replaces each `Numeral`. Parts that hold none are not copied. */
function mapNumerals(value: Json, replace: (numeral: Numeral) => Json): Json {
  if (value instanceof Numeral) return replace(value);
  if (typeof value !== "object" || value === null) return value;
  const before = Array.isArray(value) ? value : Object.values(value);
  const after = before.map((item) => mapNumerals(item, replace));
  if (after.every((item, at) => item === before[at])) return value;
  if (Array.isArray(value)) return after;
  return objectFrom(Object.keys(value).map((key, at) => [key, after[at] as Json]));
}

export function holdsNumeral(value: Json, test: (numeral: Numeral) => boolean): boolean {
  if (value instanceof Numeral) return test(value);
  if (typeof value !== "object" || value === null) return false;
  return Object.values(value).some((item) => holdsNumeral(item, test));
}

/** For a library that checks a value, and never for what is passed on. */
export function rounded(value: Json): Json {
  return mapNumerals(value, Number);
}

/** With a plain number wherever one has the same value, as 20 has that of 20.00. */
export function simplified(value: Json): Json {
  return mapNumerals(value, (numeral) => (isWide(numeral) ? numeral : Number(numeral)));
}

/** The same text for two values that differ only in the order of keys or the spelling of numbers. */
export function canonical(value: Json): string {
  if (typeof value === "number" || value instanceof Numeral) return standardForm(String(value));
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key] as Json)}`)}}`;
}

/** A number's significant digits, and the power of ten to multiply them by: `-199e-1`. */
export function standardForm(text: string): string {
  const [mantissa = "", exponent = "0"] = text.split(/e/i);
  const [whole = "", fraction = ""] = mantissa.replace("-", "").split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  if (end === 0) return "0e0";
  const power = Number(exponent) - fraction.length + digits.length - end;
  return `${text.startsWith("-") ? "-" : ""}${digits.slice(0, end)}e${power}`;
}
