import { deleteBlob, deleteBlobsUnder, readBlobPart, writeBlobPart } from "./blobs.ts";
import type { Database } from "./database.ts";

const PREFIX = "shelf ";

/** Holds a cell's memory for a moment, in its session's blobs. Recovery never reads it. */
export class BlobSwapSpace {
  readonly #database: Database;
  readonly #stored: () => Promise<void>;

  constructor(database: Database, stored: () => Promise<void>) {
    this.#database = database;
    this.#stored = stored;
    // What is there belongs to cells that ended with the object's last instance.
    deleteBlobsUnder(database, PREFIX);
  }

  put(parts: Iterable<Uint8Array>) {
    const database = this.#database;
    const name = PREFIX + crypto.randomUUID();
    let count = 0;
    database.transaction(() => {
      for (const bytes of parts) writeBlobPart(database, name, count++, bytes);
    });
    return {
      stored: this.#stored,
      read(apply: (part: Uint8Array) => void): void {
        for (let part = 0; part < count; part++) {
          const bytes = readBlobPart(database, name, part);
          if (!bytes) throw new Error("A cell's memory is gone from its session's storage.");
          apply(new Uint8Array(bytes));
          // Frees it now. Left as garbage, the parts could take the isolate past its limit.
          bytes.transfer(0);
        }
      },
      drop: (): void => deleteBlob(database, name),
    };
  }
}
