import { CELL_LIMITS } from "../../src/interpreter/limits.ts";
import { appendEntry, leb, readSections, SECTION, sized, writeModule } from "./binary.ts";
import type { Operator, WasmFunction } from "./functions.ts";

/** Writes to memory are tracked in cards of 64 bytes, which swap.wat relies on. */
export const CARD_BITS = 6;
const CARD = 2 ** CARD_BITS;
const MARK_PAGES = Math.ceil((CELL_LIMITS.memoryBytes / CARD + 16) / 65_536);
const [GET, SET, TEE, CONST, ADD, SHIFT_RIGHT] = [0x20, 0x21, 0x22, 0x41, 0x6a, 0x76];
const [STORE_32, STORE_16, FILL] = [0x36, 0x3b, [0xfc, 0x0b]];
/** The index of the second memory, and the flag that says an instruction names its memory. */
const [MARKS, NAMES_MEMORY] = [1, 0x40];
/** The locals that every function gains, and their types. */
export const SPARE_LOCALS = {
  address: 0x7f,
  length: 0x7f,
  i32: 0x7f,
  i64: 0x7e,
  f32: 0x7d,
  f64: 0x7c,
};
const MEMORY_KIND = 2;
const TO_CARD = [CONST, CARD_BITS, SHIFT_RIGHT];
const ALL_ONES = [CONST, 0x7f];

/** Adds the memory that holds the marks, which the module's own code cannot address. */
export function addMarksMemory(wasm: Uint8Array): Uint8Array {
  const sections = readSections(wasm);
  appendEntry(sections, SECTION.memory, [1, ...leb(MARK_PAGES), ...leb(MARK_PAGES)]);
  appendEntry(sections, SECTION.export, [...sized(Buffer.from("marks")), MEMORY_KIND, MARKS]);
  return writeModule(sections);
}

/** The same for a module that imports its memory, and so the marks as well. */
export function importMarksMemory(wasm: Uint8Array): Uint8Array {
  const sections = readSections(wasm);
  const name = ["env", "marks"].flatMap((part) => [...sized(Buffer.from(part))]);
  appendEntry(sections, SECTION.import, [...name, MEMORY_KIND, 0, ...leb(MARK_PAGES)]);
  return writeModule(sections);
}

/**
 * Makes a write to memory first mark its card, leaving its operands as they were. Whatever a cell
 * does, its marks then cover all that it has changed.
 */
export function markWrite(
  { operators, body, localCount }: WasmFunction,
  at: number,
): number[] | null {
  const { name, memoryAddress, start, end } = operators[at] as Operator;
  if (!/store|atomic|memory\.(copy|fill|init)|unknown/.test(name)) return null;
  const spare = (local: string) => leb(localCount + Object.keys(SPARE_LOCALS).indexOf(local));
  const write = body.subarray(start, end);
  if (/^[if](32|64)\.store\d*$/.test(name) && memoryAddress) {
    return [
      ...markStore(spare("address"), spare(name.slice(0, 3)), memoryAddress.offset),
      ...write,
    ];
  }
  if (name === "memory.copy" || name === "memory.fill") {
    return [...markRange(spare("address"), spare("i32"), spare("length")), ...write];
  }
  throw new Error(`${name} may write to memory unmarked: see docs/interpreter.md`);
}

/** Marks two cards, or four, so that the offset need not be added and a store may straddle. */
function markStore(address: number[], value: number[], offset: number): number[] {
  const store = (offset % CARD) + 8 <= CARD ? STORE_16 : STORE_32;
  const mark = [store, NAMES_MEMORY, MARKS, ...leb(offset >>> CARD_BITS)];
  const card = [GET, ...address, ...TO_CARD];
  return [SET, ...value, TEE, ...address, ...card, ...ALL_ONES, ...mark, GET, ...value];
}

function markRange(address: number[], source: number[], length: number[]): number[] {
  const cards = [GET, ...length, ...TO_CARD, CONST, 2, ADD];
  const mark = [GET, ...address, ...TO_CARD, ...ALL_ONES, ...cards, ...FILL, MARKS];
  return [SET, ...length, SET, ...source, TEE, ...address, ...mark, GET, ...source, GET, ...length];
}
