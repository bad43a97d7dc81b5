import { open, readdir } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import { CliError, reasonOf } from "../../errors.ts";
import { fromHalf } from "./numbers.ts";

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const VALUE_BYTES = { F32: 4, F16: 2, BF16: 2 } as const;

const Entry = z.object({
  dtype: z.enum(["F32", "F16", "BF16"]),
  shape: z.array(z.int().min(1)).min(1).max(2),
  data_offsets: z.tuple([z.int(), z.int()]),
});

export interface StoredTensor {
  name: string;
  file: string;
  dtype: keyof typeof VALUE_BYTES;
  /** Outermost first. */
  shape: number[];
  /** Where its values begin in the file. */
  start: number;
}

export async function listTensors(
  folder: string,
  isUnused: (name: string) => boolean,
): Promise<StoredTensor[]> {
  const names = (await readdir(folder)).filter((name) => name.endsWith(".safetensors")).sort();
  if (names.length === 0) throw new CliError(`There is no .safetensors file in ${folder}`);
  const tensors: StoredTensor[] = [];
  for (const file of names.map((name) => path.join(folder, name))) {
    try {
      tensors.push(...(await readHeader(file, isUnused)));
    } catch (error) {
      const reason = error instanceof z.ZodError ? error.issues[0]?.message : reasonOf(error);
      throw new CliError(`Cannot read ${file}: ${reason}`);
    }
  }
  return tensors;
}

async function readHeader(
  file: string,
  isUnused: (name: string) => boolean,
): Promise<StoredTensor[]> {
  const length = Number((await readBytes(file, 0, 8)).readBigUInt64LE());
  if (length > MAX_HEADER_BYTES) {
    throw new Error("it is not in the safetensors format; if it came by git, run `git lfs pull`");
  }
  const { __metadata__, ...entries } = JSON.parse((await readBytes(file, 8, length)).toString());
  const used = Object.entries(entries).filter(([name]) => !isUnused(name));
  return used.map(([name, entry]) => {
    const { dtype, shape, data_offsets } = Entry.parse(entry);
    return { name, file, dtype, shape, start: 8 + length + data_offsets[0] };
  });
}

/** `count` of a tensor's values, from position `first`. */
export async function readValues(
  tensor: StoredTensor,
  first: number,
  count: number,
): Promise<Float32Array> {
  const width = VALUE_BYTES[tensor.dtype];
  const { buffer } = await readBytes(tensor.file, tensor.start + first * width, count * width);
  if (tensor.dtype === "F32") return new Float32Array(buffer);
  const halves = new Uint16Array(buffer);
  if (tensor.dtype === "F16") return Float32Array.from(halves, fromHalf);
  // A bfloat16 is the upper half of a float32.
  const bits = new Uint32Array(count);
  for (let i = 0; i < count; i++) bits[i] = (halves[i] as number) << 16;
  return new Float32Array(bits.buffer);
}

async function readBytes(file: string, position: number, length: number): Promise<Buffer> {
  const handle = await open(file);
  try {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, position);
    if (bytesRead < length) throw new CliError(`${file} is cut short; download it again`);
    return buffer;
  } finally {
    await handle.close();
  }
}
