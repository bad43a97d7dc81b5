import { existsSync } from "node:fs";
import path from "node:path";
import { readText } from "../text-file.ts";

const STATE_FOLDER = ".baton";
export const URL_FILE = "url";

export type Role = "tenant" | "admin";

/** Where the Baton of a state folder last listened, and one of its keys. */
export function findLocalBaton(
  role: Role,
  folder = nearest(),
): { url: string; key?: string } | undefined {
  const read = (name: string) => {
    const file = path.join(folder, name);
    return existsSync(file) ? readText(file).trim() : undefined;
  };
  const url = read(URL_FILE);
  return url ? { url, key: read(`${role}.key`) } : undefined;
}

function nearest(from = process.cwd()): string {
  const folder = path.join(from, STATE_FOLDER);
  return existsSync(folder) || from === path.dirname(from) ? folder : nearest(path.dirname(from));
}
