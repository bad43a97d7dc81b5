// Writes version 3 of https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
// @huggingface/gguf only edits a file that exists: it cannot write a list of tensors.
import { FORMATS, type FormatName } from "./quantize.ts";

const ALIGNMENT = 32;

export interface TensorInfo {
  name: string;
  /** Outermost first. */
  shape: number[];
  type: FormatName;
}

/** A value of the metadata, encoded, with the number of its type. */
export interface Value {
  type: number;
  bytes: Buffer;
}

const bytesOf = (array: ArrayBufferView) => Buffer.from(array.buffer);
const size = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)));

export const uint32 = (value: number): Value => ({
  type: 4,
  bytes: bytesOf(Uint32Array.of(value)),
});
export const int32 = (value: number): Value => ({ type: 5, bytes: bytesOf(Int32Array.of(value)) });
export const float32 = (value: number): Value => ({
  type: 6,
  bytes: bytesOf(Float32Array.of(value)),
});
export const bool = (value: boolean): Value => ({ type: 7, bytes: Buffer.of(Number(value)) });

export function string(value: string): Value {
  const text = Buffer.from(value);
  return { type: 8, bytes: Buffer.concat([size(text.length), text]) };
}

export function array(items: Value[]): Value {
  const head = [uint32(items[0]?.type ?? 0).bytes, size(items.length)];
  return { type: 9, bytes: Buffer.concat([...head, ...items.map((item) => item.bytes)]) };
}

export function byteLength({ shape, type }: TensorInfo): number {
  const values = shape.reduce((product, length) => product * length);
  return (values / FORMATS[type].blockValues) * FORMATS[type].blockBytes;
}

/** What follows `length` bytes of the header or of a tensor. */
export function padding(length: number): Buffer {
  return Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);
}

/** All that comes before the tensors' data, which follows in the order given. */
export function header(metadata: Record<string, Value>, tensors: TensorInfo[]): Buffer {
  const entries = Object.entries(metadata);
  const parts = [Buffer.from("GGUF"), uint32(3).bytes, size(tensors.length), size(entries.length)];
  for (const [key, value] of entries) {
    parts.push(string(key).bytes, uint32(value.type).bytes, value.bytes);
  }
  let offset = 0;
  for (const tensor of tensors) {
    parts.push(string(tensor.name).bytes, uint32(tensor.shape.length).bytes);
    parts.push(...tensor.shape.toReversed().map(size));
    parts.push(uint32(FORMATS[tensor.type].id).bytes, size(offset));
    offset += byteLength(tensor);
    offset += padding(offset).length;
  }
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes, padding(bytes.length)]);
}
