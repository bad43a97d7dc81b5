import { rename, rm, writeFile } from "node:fs/promises";
import { z } from "zod";
import { withProgress } from "../../progress-bar.ts";
import { readBert } from "./bert.ts";
import { type Checkpoint, readJson } from "./checkpoint.ts";
import { byteLength, header, padding, type TensorInfo, uint32 } from "./gguf.ts";
import { readLlama } from "./llama.ts";
import { FORMATS, type FormatName, quantize } from "./quantize.ts";
import { listTensors, readValues, type StoredTensor } from "./safetensors.ts";

// A published GGUF is always tried first. This is for networks that serve only safetensors, where
// llama.cpp's own converter would make `npm start` need Python and PyTorch.

const ROWS_AT_ONCE = 256;
/** llama.cpp's numbers for "mostly Q4_0" and "mostly Q8_0". */
const FILE_TYPES = { 4: 2, 8: 7 } as const;
/** These lose the most at 4 bits, and are a small part of the work for each token. */
const SENSITIVE = /^(token_embd|output)\.|\.attn_[kv]\./;
/** BERT adds these to each token as they are stored. */
const UNQUANTIZED = /^(position_embd|token_types)\./;

export type Bits = keyof typeof FILE_TYPES;

type Tensor = TensorInfo & { stored: StoredTensor };

export function readCheckpoint(folder: string): Checkpoint {
  const shape = z.object({ model_type: z.enum(["llama", "smollm3", "bert"]) });
  const { model_type } = readJson(folder, "config.json", shape);
  return model_type === "bert" ? readBert(folder) : readLlama(folder);
}

/** Writes a checkpoint as a GGUF, a few rows at a time. `target` appears only whole. */
export async function convertToGguf(
  checkpoint: Checkpoint,
  target: string,
  bits: Bits = 8,
): Promise<void> {
  const stored = await listTensors(checkpoint.folder, checkpoint.isUnused);
  const tensors = stored.map((one) => plan(one, checkpoint.tensorName(one.name), bits));
  const metadata = {
    ...checkpoint.metadata,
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

function plan(stored: StoredTensor, name: string, bits: Bits): Tensor {
  const [, columns] = stored.shape;
  const wanted: FormatName = bits === 4 && !SENSITIVE.test(name) ? "Q4_0" : "Q8_0";
  const fits = columns !== undefined && columns % FORMATS[wanted].blockValues === 0;
  return {
    name,
    shape: stored.shape,
    type: fits && !UNQUANTIZED.test(name) ? wanted : "F32",
    stored,
  };
}

async function* dataOf(tensor: Tensor, { rotaryRows }: Checkpoint): AsyncGenerator<Uint8Array> {
  const [rows = 0, columns = 1] = tensor.shape;
  const rotary = rotaryRows !== undefined && /\.attn_[qk]\./.test(tensor.name);
  const step = rotary ? rotaryRows : ROWS_AT_ONCE;
  for (let row = 0; row < rows; row += step) {
    const count = Math.min(step, rows - row) * columns;
    const stored = await readValues(tensor.stored, row * columns, count);
    const values = rotary ? interleaveHalves(stored, columns) : stored;
    yield quantize(values, tensor.type);
  }
}

/**
 * Rotary embeddings turn pairs of a head's query and key rows. Transformers pairs each row of the
 * first half with one of the second, and llama.cpp pairs neighbours.
 */
function interleaveHalves(head: Float32Array, columns: number): Float32Array {
  const half = head.length / columns / 2;
  const paired = new Float32Array(head.length);
  for (let row = 0; row < 2 * half; row++) {
    const place = row < half ? 2 * row : 2 * (row - half) + 1;
    paired.set(head.subarray(row * columns, (row + 1) * columns), place * columns);
  }
  return paired;
}
