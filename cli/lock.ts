import type { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";

const SQLITE_BUSY = 5;

/** A connection that nothing refers to would be collected, and its lock with it. */
const held = new Set<DatabaseSync>();

/**
 * Takes the lock that `file` stands for and returns its release, or nothing if another process
 * keeps it for `patienceMs`. It is SQLite's file lock, which the system drops when its holder
 * dies, so it is never stale.
 */
export async function lock(file: string, patienceMs: number): Promise<(() => void) | undefined> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    const database = open(file);
    try {
      database.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
      held.add(database);
      return () => {
        if (held.delete(database)) database.close();
      };
    } catch (error) {
      database.close();
      if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    }
    if (Date.now() >= deadline) return undefined;
    await sleep(100);
  }
}

/** Node 22 warns that the module is experimental when it loads, which no user can act on. */
function open(file: string): DatabaseSync {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return new (process.getBuiltinModule("node:sqlite").DatabaseSync)(file);
  } finally {
    process.emitWarning = emitWarning;
  }
}
