import { rename, rm, writeFile } from "node:fs/promises";
import { withProgress } from "../progress.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { byteLength, header, padding, type TensorInfo, uint32 } from "./gguf.ts";
import { headSize, interleaveHalves, metadataOf, tensorName } from "./llama.ts";
import { FORMATS, type FormatName, quantize } from "./quantize.ts";
import { listTensors, readValues, type StoredTensor } from "./safetensors.ts";

const ROWS_AT_ONCE = 256;
/** llama.cpp's numbers for "mostly Q4_0" and "mostly Q8_0". */
const FILE_TYPES = { 4: 2, 8: 7 } as const;
/** These lose the most at 4 bits, and are a small part of the work for each token. */
const SENSITIVE = /^(token_embd|output)\.|\.attn_[kv]\./;

export type Bits = keyof typeof FILE_TYPES;

type Tensor = TensorInfo & { stored: StoredTensor };

/** Writes a checkpoint as a GGUF, a few rows at a time. `target` appears only whole. */
export async function convertToGguf(
  checkpoint: Checkpoint,
  target: string,
  bits: Bits = 8,
): Promise<void> {
  const tensors = (await listTensors(checkpoint.folder)).map((stored) => plan(stored, bits));
  const metadata = {
    ...metadataOf(checkpoint),
    "general.file_type": uint32(FILE_TYPES[bits]),
    "general.quantization_version": uint32(2),
  };
  const total = tensors.reduce((sum, tensor) => sum + byteLength(tensor), 0);
  const partial = `${target}.partial`;

  async function* content(report: (done: number) => void) {
    yield header(metadata, tensors);
    let done = 0;
    for (const tensor of tensors) {
      yield* dataOf(tensor, checkpoint);
      yield padding(byteLength(tensor));
      done += byteLength(tensor);
      report(done);
    }
  }

  try {
    await withProgress("Converting to GGUF", total, (report) =>
      writeFile(partial, content(report)),
    );
    await rename(partial, target);
  } finally {
    await rm(partial, { force: true });
  }
}

function plan(stored: StoredTensor, bits: Bits): Tensor {
  const name = tensorName(stored.name);
  const [, columns] = stored.shape;
  const wanted: FormatName = bits === 4 && !SENSITIVE.test(name) ? "Q4_0" : "Q8_0";
  const fits = columns !== undefined && columns % FORMATS[wanted].blockValues === 0;
  return { name, shape: stored.shape, type: fits ? wanted : "F32", stored };
}

async function* dataOf(tensor: Tensor, checkpoint: Checkpoint): AsyncGenerator<Uint8Array> {
  const [rows = 0, columns = 1] = tensor.shape;
  const rotary = /\.attn_[qk]\./.test(tensor.name);
  const step = rotary ? headSize(checkpoint) : ROWS_AT_ONCE;
  for (let row = 0; row < rows; row += step) {
    const count = Math.min(step, rows - row) * columns;
    const stored = await readValues(tensor.stored, row * columns, count);
    const values = rotary ? interleaveHalves(stored, columns) : stored;
    yield quantize(values, tensor.type);
  }
}
