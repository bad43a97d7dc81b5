import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../..");
const CACHE = path.join(ROOT, "node_modules/.cache/baton");

/** A hash of these files, named from the root. A package counts by its package.json. */
export function hashFiles(files: string[]): string {
  const hash = createHash("sha256");
  for (const file of files) hash.update(`${file}\0`).update(fs.readFileSync(path.join(ROOT, file)));
  return hash.digest("hex").slice(0, 16);
}

/** The folder that holds a step's outputs, which are made only if these inputs are new. */
export async function cached(
  step: string,
  inputs: string[],
  make: () => Promise<Record<string, Uint8Array>>,
): Promise<string> {
  const folder = path.join(CACHE, `${step}-${hashFiles(inputs)}`);
  if (fs.existsSync(folder)) return folder;
  console.log(`Building the interpreter: ${step}`);
  const outputs = await make();
  fs.mkdirSync(CACHE, { recursive: true });
  // The folder appears whole or not at all, even if two checkouts build it at once.
  const draft = fs.mkdtempSync(`${folder}.`);
  for (const [file, bytes] of Object.entries(outputs)) {
    fs.writeFileSync(path.join(draft, file), bytes);
  }
  try {
    fs.renameSync(draft, folder);
  } catch (error) {
    fs.rmSync(draft, { recursive: true });
    if (!fs.existsSync(folder)) throw error;
  }
  return folder;
}

export function readPyodideFile(file: string): Buffer<ArrayBuffer> {
  return fs.readFileSync(path.join(ROOT, "node_modules/pyodide", file));
}
