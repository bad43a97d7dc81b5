import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

/** The files of the objects that were ever reached, with or without anything stored. */
export function reachedObjects(storage) {
  return readdirSync(storage, { recursive: true })
    .filter((file) => /[0-9a-f]{64}\.sqlite$/.test(file))
    .sort();
}

/** How many objects of each class hold Baton's tables. It reads a copy: a reader's lock can fail workerd. */
export function storedObjects(storage) {
  const copy = mkdtempSync(path.join(tmpdir(), "baton-copy-"));
  try {
    cpSync(storage, copy, { recursive: true, filter: (file) => !file.endsWith("-shm") });
    const stored = reachedObjects(copy).filter((file) => holdsTables(path.join(copy, file)));
    return ["Tenant", "Session"].map((name) => stored.filter((file) => file.includes(name)).length);
  } finally {
    rmSync(copy, { recursive: true });
  }
}

function holdsTables(file) {
  const database = new DatabaseSync(file);
  try {
    return database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'formats'").all().length > 0;
  } finally {
    database.close();
  }
}
