import { appendFileSync, existsSync } from "node:fs";
import { readText } from "./text-file.ts";

/** Keeps the files that hold keys out of git. Returns whether `.gitignore` had to change. */
export function ignoreSecrets(): boolean {
  const text = existsSync(".gitignore") ? readText(".gitignore") : "";
  const lines = text.split("\n").map((line) => line.trim());
  const missing = [".env", ".env.*"].filter((pattern) => !lines.includes(pattern));
  if (missing.length === 0) return false;
  appendFileSync(".gitignore", `${/[^\n]$/.test(text) ? "\n" : ""}${missing.join("\n")}\n`);
  return true;
}
