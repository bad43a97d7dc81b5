// The block formats of https://github.com/ggml-org/ggml/blob/master/src/ggml-common.h
// These loops run over billions of values, so they allocate nothing.
import { fromHalf, toHalf } from "./numbers.ts";

interface Format {
  /** Its number in a GGUF file. */
  id: number;
  blockValues: number;
  blockBytes: number;
  /** Fills the block at `to`, which holds zeros, from the values at `from`. */
  write(values: Float32Array, from: number, bytes: Buffer, to: number): void;
}

export const FORMATS = {
  F32: { id: 0, blockValues: 1, blockBytes: 4, write: writeF32 },
  Q4_0: { id: 2, blockValues: 32, blockBytes: 18, write: writeQ4 },
  Q8_0: { id: 8, blockValues: 32, blockBytes: 34, write: writeQ8 },
} satisfies Record<string, Format>;
export type FormatName = keyof typeof FORMATS;

export function quantize(values: Float32Array, format: FormatName): Buffer {
  const { blockValues, blockBytes, write } = FORMATS[format];
  const bytes = Buffer.alloc((values.length / blockValues) * blockBytes);
  for (let from = 0, to = 0; from < values.length; from += blockValues, to += blockBytes) {
    write(values, from, bytes, to);
  }
  return bytes;
}

function writeF32(values: Float32Array, from: number, bytes: Buffer, to: number): void {
  bytes.writeFloatLE(values[from] as number, to);
}

/** A float16 scale, and 32 signed bytes. */
function writeQ8(values: Float32Array, from: number, bytes: Buffer, to: number): void {
  const largest = Math.abs(farthest(values, from));
  if (largest === 0) return;
  bytes.writeUInt16LE(toHalf(largest / 127), to);
  const inverse = 127 / largest;
  for (let i = 0; i < 32; i++) {
    bytes[to + 2 + i] = Math.floor((values[from + i] as number) * inverse + 0.5);
  }
}

/** A float16 scale, and 32 levels of 4 bits, with the first half in the bytes' low bits. */
function writeQ4(values: Float32Array, from: number, bytes: Buffer, to: number): void {
  const scale = toHalf(fitScale(values, from));
  if (fromHalf(scale) === 0) return;
  bytes.writeUInt16LE(scale, to);
  const inverse = 1 / fromHalf(scale);
  for (let i = 0; i < 16; i++) {
    const low = nibble((values[from + i] as number) * inverse);
    const high = nibble((values[from + 16 + i] as number) * inverse);
    bytes[to + 2 + i] = low | (high << 4);
  }
}

const weights = new Float64Array(32);

/**
 * Putting a block's extreme value exactly on the last level is seldom best. So this rounds the
 * block with that value at a few places, fits a scale to each by least squares, and keeps the one
 * with the least error. An error counts for more in a large value.
 */
function fitScale(values: Float32Array, from: number): number {
  const extreme = farthest(values, from);
  if (extreme === 0) return 0;
  let squares = 0;
  for (let i = 0; i < 32; i++) squares += (values[from + i] as number) ** 2;
  const typical = Math.sqrt(squares / 32);
  for (let i = 0; i < 32; i++) weights[i] = typical + Math.abs(values[from + i] as number);
  let scale = 0;
  let best = 0;
  for (let place = 7; place <= 9; place += 0.25) {
    const inverse = -place / extreme;
    let levelSquares = 0;
    let products = 0;
    for (let i = 0; i < 32; i++) {
      const value = values[from + i] as number;
      const level = nibble(value * inverse) - 8;
      const weighted = (weights[i] as number) * level;
      levelSquares += weighted * level;
      products += weighted * value;
    }
    // The error is the sum of the values' weighted squares, less this.
    const explained = (products * products) / levelSquares;
    if (explained <= best) continue;
    best = explained;
    scale = products / levelSquares;
  }
  return scale;
}

/** The block's value that is farthest from zero. */
function farthest(values: Float32Array, from: number): number {
  let found = 0;
  for (let i = from; i < from + 32; i++) {
    if (Math.abs(values[i] as number) > Math.abs(found)) found = values[i] as number;
  }
  return found;
}

/** The nearest level from -8 to 7, plus 8. */
function nibble(value: number): number {
  return Math.max(0, Math.min(15, (value + 8.5) | 0));
}
