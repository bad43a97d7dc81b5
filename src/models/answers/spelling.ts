import { canonical } from "../../api/exact-json.ts";
import { tryParse } from "../../api/json.ts";

// One spelling for each of the ways in which a reply may write the same JSON, words or number.

export function structureOf(text: string): string | undefined {
  const value = /^[[{]/.test(text) ? tryParse(text) : undefined;
  return value === undefined ? undefined : canonical(value);
}

export function plain(text: string): string {
  const spaced = text.normalize("NFC").toLowerCase().replace(/\s+/g, " ");
  return spaced.replace(/^[*`"]{1,3}|[*`".]{1,4}$/g, "") || spaced;
}

/** A hyphen after a letter or digit joins or subtracts: it is no sign. */
const NUMBER =
  /(?:(?<![\p{L}\d)])-[$€£]?)?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\p{L}.])\.\d+)(?:e[-+]?\d+|\/\d+)?/giu;

export function numbersIn(text: string): string[] {
  const spelled = text
    .normalize("NFKC")
    .replace(/[−–](?=[\d$.])/g, "-")
    .replace(/\{,\}|,\\!\s?|(?<=\d)\\,(?=\d)/g, ",")
    .replace(/\\[dt]?frac\{(\d+)\}\{(\d+)\}/g, "$1/$2")
    .replaceAll("\\$", "$");
  return (spelled.match(NUMBER) ?? []).map((found) => found.replace(/[$€£,]/g, ""));
}
