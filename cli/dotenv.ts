import { statSync } from "node:fs";
import { parseEnv } from "node:util";
import { readText } from "./text-file.ts";

/** The variables of a `.env` file, or none if there is no such file. */
export function readDotenv(file: string): NodeJS.Dict<string> {
  // A folder named .env is a Python environment.
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? parseDotenv(file) : {};
}

/** `.env` fills the environment's gaps, and `.env.<name>`, which was asked for, overrides both. */
export function loadDotenv(name?: string): void {
  for (const [key, value] of Object.entries(readDotenv(".env"))) process.env[key] ??= value;
  if (name) Object.assign(process.env, parseDotenv(`.env.${name}`));
}

export function parseDotenv(file: string): NodeJS.Dict<string> {
  return parseEnv(readText(file).replace(/\r\n?/g, "\n"));
}
