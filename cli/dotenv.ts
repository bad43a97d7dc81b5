import { statSync } from "node:fs";
import { parseEnv } from "node:util";
import { readText } from "./jsonc.ts";

/** Adds the variables of a `.env` file to the environment, whose own values come first. */
export function loadDotenv(file = ".env"): void {
  // A folder of that name is a Python environment.
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return;
  for (const [name, value] of Object.entries(parseEnv(readText(file)))) process.env[name] ??= value;
}
