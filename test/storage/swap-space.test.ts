import { expect, test } from "vitest";
import { BLOBS_TABLE, writeBlob } from "../../src/storage/blobs.ts";
import { BlobSwapSpace } from "../../src/storage/swap-space.ts";
import { memoryDatabase } from "../support/database.ts";

test("what a crash left on the shelf goes when the session opens, and nothing else does", () => {
  const database = memoryDatabase();
  database.query(BLOBS_TABLE);
  for (const name of ["shelf", "variables"]) writeBlob(database, name, Uint8Array.of(1));
  const swapped = new BlobSwapSpace(database).put([Uint8Array.of(1), Uint8Array.of(2)]);
  const names = () => database.query("SELECT name FROM blobs").map(({ name }) => name);
  expect(names()).toHaveLength(4);

  new BlobSwapSpace(database);
  expect(names()).toEqual(["shelf", "variables"]);
  expect(() => swapped.read(() => {})).toThrow("gone");
});

test("a cell that cannot be shelved whole leaves nothing", () => {
  const database = memoryDatabase();
  database.query(BLOBS_TABLE);
  expect(() => new BlobSwapSpace(database).put([Uint8Array.of(1), null])).toThrow("NOT NULL");
  expect(database.query("SELECT name FROM blobs")).toEqual([]);
});
