import { existsSync } from "node:fs";
import path from "node:path";
import { readText } from "../jsonc.ts";

export const STATE_FOLDER = ".baton";
export const URL_FILE = "url";

/** Where the Baton of a state folder last listened, and its first tenant's key. */
export function findLocalBaton(folder = nearest()): { url: string; key?: string } | undefined {
  const read = (name: string) => {
    const file = path.join(folder, name);
    return existsSync(file) ? readText(file).trim() : undefined;
  };
  const url = read(URL_FILE);
  return url ? { url, key: read("tenant.key") } : undefined;
}

function nearest(from = process.cwd()): string {
  const folder = path.join(from, STATE_FOLDER);
  return existsSync(folder) || from === path.dirname(from) ? folder : nearest(path.dirname(from));
}
