import { existsSync } from "node:fs";
import { InvalidArgumentError } from "commander";

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export const versionNumber = wholeNumber(1, 1_000_000_000);

export function fraction(text: string): number {
  if (text.trim() && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to 1, such as 0.8.");
}

/** The option takes every word up to the next one, and so would a path that follows it. */
export function agentNames(text: string, before: string[] = []): string[] {
  if (/[\\/]/.test(text) || (/\.(jsonl?|[ct]sv)$/i.test(text) && existsSync(text))) {
    throw new InvalidArgumentError("Put a file or folder before this option.");
  }
  return [...new Set([...before, ...text.split(",")])];
}

export function workerName(text: string): string {
  if (/^[a-z0-9][a-z0-9-]{0,62}$/.test(text)) return text;
  throw new InvalidArgumentError("Use up to 63 lower-case letters, digits and dashes.");
}
