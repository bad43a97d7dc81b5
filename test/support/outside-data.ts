import { existsSync } from "node:fs";
import path from "node:path";
import type { TestContext } from "vitest";

/** Public data sets, which are others' work and so are not in this repository. */
export const DATA =
  process.env.BATON_DATA || path.resolve(import.meta.dirname, "../../../shared/data");

/** The path of a file of `DATA`. If it is missing, the test is skipped and says so. */
export function outsideData(name: string, { task, skip }: TestContext): string {
  const file = path.join(DATA, name);
  if (existsSync(file)) return file;
  process.stderr.write(`Skipping "${task.name}": there is no ${file}. Set BATON_DATA.\n`);
  return skip();
}
