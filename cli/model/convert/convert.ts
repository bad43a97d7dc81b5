import { rename, rm, writeFile } from "node:fs/promises";
import { withProgress } from "../progress.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { byteLength, header, padding, type TensorInfo } from "./gguf.ts";
import { headSize, interleaveHalves, metadataOf, tensorName } from "./llama.ts";
import { BLOCK_VALUES, quantizeQ8 } from "./numbers.ts";
import { listTensors, readValues, type StoredTensor } from "./safetensors.ts";

const ROWS_AT_ONCE = 256;

type Tensor = TensorInfo & { stored: StoredTensor };

/** Writes a checkpoint as an 8-bit GGUF, a few rows at a time. `target` appears only whole. */
export async function convertToGguf(checkpoint: Checkpoint, target: string): Promise<void> {
  const tensors = (await listTensors(checkpoint.folder)).map(plan);
  const total = tensors.reduce((sum, tensor) => sum + byteLength(tensor), 0);
  const partial = `${target}.partial`;

  async function* content(report: (done: number) => void) {
    yield header(metadataOf(checkpoint), tensors);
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

function plan(stored: StoredTensor): Tensor {
  const [, columns] = stored.shape;
  const type = columns !== undefined && columns % BLOCK_VALUES === 0 ? "Q8_0" : "F32";
  return { name: tensorName(stored.name), shape: stored.shape, type, stored };
}

async function* dataOf(tensor: Tensor, checkpoint: Checkpoint): AsyncGenerator<Uint8Array> {
  const [rows = 0, columns = 1] = tensor.shape;
  const rotary = /\.attn_[qk]\./.test(tensor.name);
  const step = rotary ? headSize(checkpoint) : ROWS_AT_ONCE;
  for (let row = 0; row < rows; row += step) {
    const count = Math.min(step, rows - row) * columns;
    const stored = await readValues(tensor.stored, row * columns, count);
    const values = rotary ? interleaveHalves(stored, columns) : stored;
    yield tensor.type === "Q8_0" ? quantizeQ8(values) : new Uint8Array(values.buffer);
  }
}
