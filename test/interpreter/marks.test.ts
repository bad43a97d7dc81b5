import binaryen from "binaryen";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  addMarksMemory,
  CARD_BITS,
  markWrite,
  SPARE_LOCALS,
} from "../../scripts/interpreter/marks.ts";
import { rewriteFunctions } from "../../scripts/interpreter/rewrite.ts";

/** A module whose function `write(at, length)` runs this instruction, as written and marked. */
function build(instruction) {
  const module = binaryen.parseText(`(module (memory (export "memory") 1)
    (func (export "write") (param $at i32) (param $length i32) ${instruction}))`);
  module.setFeatures(binaryen.Features.All);
  const plain = module.emitBinary();
  const marked = addMarksMemory(rewriteFunctions(plain, Object.values(SPARE_LOCALS), markWrite));
  return [plain, marked].map(
    (wasm) => new WebAssembly.Instance(new WebAssembly.Module(wasm)).exports,
  );
}

const STORES = [
  "i32.store",
  "i32.store8",
  "i32.store16",
  "i64.store",
  "i64.store32",
  "f32.store",
  "f64.store",
];
const nearBorder = fc
  .tuple(fc.nat(9), fc.integer({ min: -9, max: 2 }))
  .map(([card, by]) => ((card + 1) << CARD_BITS) + by);
const instruction = fc.oneof(
  fc
    .tuple(fc.constantFrom(...STORES), fc.oneof(fc.nat(9), nearBorder))
    .map(
      ([store, offset]) =>
        `(${store} offset=${offset} (local.get $at) (${store.slice(0, 3)}.const ${store[0] === "f" ? "-0.1" : "-2"}))`,
    ),
  fc.constantFrom(
    "(memory.fill (local.get $at) (i32.const 9) (local.get $length))",
    "(memory.copy (local.get $at) (i32.const 4096) (local.get $length))",
  ),
);

test("a marked write does what it did, and every byte that it changes is in a marked card", async () => {
  const property = fc.property(instruction, nearBorder, nearBorder, (code, at, length) => {
    const [plain, marked] = build(code);
    const [expected, bytes] = [plain, marked].map(({ memory, write }) => {
      const all = Buffer.from(memory.buffer).fill(7, 4096);
      write(at, length);
      return all.subarray(0, 4096);
    });
    const marks = new Uint8Array(marked.marks.buffer);
    expect(bytes.equals(expected) && bytes.some(Boolean)).toBe(true);
    expect(bytes.findIndex((byte, address) => byte && marks[address >> CARD_BITS] !== 0xff)).toBe(
      -1,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a kind of write that cannot be marked fails the build", () => {
  expect(() => build("(v128.store (local.get $at) (v128.const i64x2 1 1))")).toThrow("unmarked");
});
