import { Buffer } from "node:buffer";
import type { Variable } from "../../api/runs.ts";
import type { Binding } from "../../interpreter/cell.ts";
import { readBlob, writeBlob } from "../../storage/blobs.ts";
import type { Database } from "../../storage/database.ts";

/** What is known of the variables without starting Python. */
export interface VariableIndex {
  summaries: Variable[];
  /** The servers that saved functions may refer to. */
  bindings: Record<string, Binding>;
  /** And the skills. */
  skills?: string[];
}

/** A session's Python variables, as its last finished cell left them. */
export class Variables {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get bytes(): Uint8Array | null {
    return readBlob(this.#database, "variables");
  }

  get index(): VariableIndex {
    const stored = readBlob(this.#database, "variable index");
    return stored ? JSON.parse(stored.toString()) : { summaries: [], bindings: {} };
  }

  save(bytes: Uint8Array, index: VariableIndex): void {
    writeBlob(this.#database, "variables", bytes);
    writeBlob(this.#database, "variable index", Buffer.from(JSON.stringify(index)));
  }
}
