import { fieldsOf, isInteger, isObject, isWide, Numeral } from "../../src/api/exact-json.ts";
import type { Json } from "../../src/api/json.ts";

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\" };

/** What Python's `print` shows of a tool's result. */
export function printed(value: Json): string {
  return typeof value === "string" ? value : written(value, repr);
}

/** A value as a model writes it in a cell. Backticks could end the cell's fence. */
export function literal(value: Json): string {
  return written(value, (text) => JSON.stringify(text).replaceAll("```", "\\x60\\x60\\x60"));
}

function written(value: Json, quote: (text: string) => string): string {
  if (typeof value === "string") return quote(value);
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map((item) => written(item, quote)).join(", ")}]`;
  if (!isObject(value)) return numberText(value);
  return `{${fieldsOf(value)
    .map(([key, item]) => `${quote(key)}: ${written(item, quote)}`)
    .join(", ")}}`;
}

function numberText(value: number | Numeral): string {
  const text = String(value);
  if (isInteger(text) || (value instanceof Numeral && isWide(value))) return text;
  const number = Number(text);
  const size = Math.abs(number);
  if (size > 0 && (size < 1e-4 || size >= 1e16)) {
    return number.toExponential().replace(/(?<=e[+-])(?=\d$)/, "0");
  }
  return Number.isInteger(number) ? `${number}.0` : String(number);
}

function repr(text: string): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const inner = text.replace(/(?! )[\p{C}\p{Z}\\]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return ESCAPES[character] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
  });
  return mark + inner.replaceAll(mark, `\\${mark}`) + mark;
}
