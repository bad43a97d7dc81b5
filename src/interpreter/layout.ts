export const WASM_PAGE = 65_536;
export const SYSTEM_PAGE = 4096;

/** Addresses in the memory image, as its build found them. */
export interface Layout {
  size: number;
  /** The length of each of its blocks, compressed. */
  blocks: number[];
  /** The Python statement that runs a cell, as a C string. */
  entry: number;
  stackLow: number;
  stackHigh: number;
  stackPointer: number;
  /** Where in the function table CPython expects its call trampoline. */
  trampolineSlot: number;
}
