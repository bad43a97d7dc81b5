import { styleText } from "node:util";

export { count } from "../client/text.ts";

type Style = Parameters<typeof styleText>[0];

/** Control characters but tab and newline, and those that reorder a line. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that can only be shown: what would command a terminal is spelt out, as in JSON. */
export function harmless(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A result, for stdout. Everything that Baton sends is printed through this or `tell`. */
export function print(text: string, style?: Style): void {
  writeLine(process.stdout, text, style);
}

/** Progress or a fault, for stderr. */
export function tell(text: string, style?: Style): void {
  writeLine(process.stderr, text, style);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

let hasStatus = false;

/** One passing line on a terminal, which the next output replaces. */
export function showStatus(text: string): void {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb") return;
  const line = harmless(text.replace(/\s+/g, " ")).slice(-Math.max(20, stderr.columns - 2));
  // Wrapping is off meanwhile, since some characters are two columns wide.
  stderr.write(`\r\x1b[2K\x1b[?7l${styleText("dim", line, { stream: stderr })}\x1b[?7h`);
  hasStatus = true;
}

export function indent(text: string, margin = "  "): string {
  return margin + text.trimEnd().replaceAll("\n", `\n${margin}`);
}

/** Rows of cells in columns. Those from `numbersFrom` on are set to the right. */
export function table(rows: string[][], numbersFrom = Number.POSITIVE_INFINITY): string {
  const widths = rows.reduce<number[]>(
    (most, row) => row.map((cell, at) => Math.max(cell.length, most[at] ?? 0)),
    [],
  );
  const pad = (cell: string, at: number) =>
    at < numbersFrom ? cell.padEnd(widths[at] ?? 0) : cell.padStart(widths[at] ?? 0);
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

function writeLine(stream: NodeJS.WriteStream, text: string, style?: Style): void {
  if (hasStatus) process.stderr.write("\r\x1b[2K");
  hasStatus = false;
  const safe = harmless(text);
  stream.write(`${style ? styleText(style, safe, { stream }) : safe}\n`);
}
