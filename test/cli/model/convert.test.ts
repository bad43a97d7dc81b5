import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { GgmlType, readGgufFileInfo } from "node-llama-cpp";
import { expect, test } from "vitest";
import { convertToGguf, readCheckpoint } from "../../../cli/model/convert/convert.ts";
import { fromHalf, toHalf } from "../../../cli/model/convert/numbers.ts";
import { quantize } from "../../../cli/model/convert/quantize.ts";
import { scratch } from "../scratch.ts";
import { smolLm3 } from "./smollm3.ts";

function dequantize(bytes: Buffer): number[] {
  return Array.from({ length: (bytes.length / 34) * 32 }, (_, i) => {
    const block = Math.floor(i / 32) * 34;
    return fromHalf(bytes.readUInt16LE(block)) * bytes.readInt8(block + 2 + (i % 32));
  });
}

test("every finite float16 survives a round trip", () => {
  expect([0x3c00, 0xc000, 0x7bff, 1].map(fromHalf)).toEqual([1, -2, 65_504, 2 ** -24]);
  const all = Array.from({ length: 0x7c00 }, (_, bits) => bits);
  expect(all.filter((bits) => toHalf(fromHalf(bits)) !== bits)).toEqual([]);
  expect(toHalf(1.9999)).toBe(0x4000);
});

test("a quantized value is within about half a step of the original", async () => {
  const value = fc.integer({ min: -1e6, max: 1e6 }).map((n) => n / 1e5);
  await fc.assert(
    fc.property(fc.array(value, { minLength: 32, maxLength: 32 }), (values) => {
      const step = Math.max(...values.map(Math.abs)) / 127;
      const back = dequantize(quantize(Float32Array.from(values), "Q8_0"));
      return values.every((value, i) => Math.abs(value - back[i]) <= 0.57 * step + 4e-6);
    }),
    { seed: 1 },
  );
});

function dequantizeQ4(block: Buffer): number[] {
  const level = (i: number) => ((block[2 + (i % 16)] >> (i < 16 ? 0 : 4)) & 15) - 8;
  return Array.from({ length: 32 }, (_, i) => fromHalf(block.readUInt16LE(0)) * level(i));
}

test("4-bit scales lose less than those that a block's extreme value alone would give", () => {
  const wave = (i: number) => Math.sin(i * i) + Math.sin(i * i * 2) + Math.sin(i * i * 3);
  const errors = { fitted: 0, plain: 0 };
  for (let block = 0; block < 200; block++) {
    const values = Float32Array.from({ length: 32 }, (_, i) => wave(block * 32 + i) / 50);
    const back = dequantizeQ4(quantize(values, "Q4_0"));
    const step = values.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a)) / -8;
    for (const [i, value] of values.entries()) {
      errors.fitted += (value - back[i]) ** 2;
      errors.plain += (value - step * Math.min(Math.round(value / step), 7)) ** 2;
    }
  }
  expect(errors.fitted).toBeLessThan(0.95 * errors.plain);
});

test.each([0.25, -0.25, 0])("values on 16 levels %d apart are kept exactly at 4 bits", (step) => {
  const values = Float32Array.from(
    { length: 32 },
    (_, i) => (((i * 7 + (i >> 4)) % 16) - 8) * step,
  );
  const back = dequantizeQ4(quantize(values, "Q4_0"));
  expect(back.map((value, i) => Math.abs(value - values[i]))).toEqual(Array(32).fill(0));
});

test("at 4 bits the embeddings, keys and values keep 8, and the norms all theirs", async () => {
  const folder = scratch(smolLm3());
  const target = path.join(folder, "model.gguf");
  await convertToGguf(readCheckpoint(folder), target, 4);
  const { metadata, tensorInfo } = await readGgufFileInfo(target);
  expect(metadata.general.architecture).toBe("smollm3");
  expect(metadata.tokenizer.ggml.pre).toBe("llama-bpe");
  const namesOf = (type: GgmlType) =>
    tensorInfo.filter((one) => one.ggmlType === type).map((one) => one.name.split(".").at(-2));
  expect(namesOf(GgmlType.Q8_0)).toEqual(["token_embd", "attn_k", "attn_v"]);
  expect(namesOf(GgmlType.Q4_0)).toEqual([
    "attn_q",
    "attn_output",
    "ffn_gate",
    "ffn_up",
    "ffn_down",
  ]);
  expect(namesOf(GgmlType.F32)).toEqual(["output_norm", "attn_norm", "ffn_norm"]);
});

const ENCODERS = {
  F32: (values: number[]) => Float32Array.from(values),
  F16: (values: number[]) => Uint16Array.from(values, toHalf),
  BF16: (values: number[]) =>
    new Uint16Array(Float32Array.from(values).buffer).filter((_, i) => i % 2),
};

/** One matrix of 32 by 32, in which every value is its row's number. */
function safetensors(name: string, dtype: keyof typeof ENCODERS = "F32"): Buffer {
  const data = Buffer.from(ENCODERS[dtype](Array.from({ length: 1024 }, (_, i) => i >> 5)).buffer);
  const header = JSON.stringify({
    [name]: { dtype, shape: [32, 32], data_offsets: [0, data.length] },
  });
  const length = Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer);
  return Buffer.concat([length, Buffer.from(header), data]);
}

function checkpoint(weights: Record<string, Buffer | string>): string {
  const sizes = {
    hidden_size: 32,
    intermediate_size: 32,
    vocab_size: 4,
    max_position_embeddings: 8,
  };
  const counts = { num_hidden_layers: 1, num_attention_heads: 8, num_key_value_heads: 8 };
  const rest = { model_type: "llama", rms_norm_eps: 1e-5, bos_token_id: 2, eos_token_id: 2 };
  const pretokenizers = [
    { type: "Digits", individual_digits: true },
    { type: "ByteLevel", use_regex: true },
  ];
  return scratch({
    "config.json": JSON.stringify({ ...sizes, ...counts, ...rest }),
    "chat_template.jinja": "{{ messages }}",
    "tokenizer.json": JSON.stringify({
      pre_tokenizer: { pretokenizers },
      added_tokens: [{ id: 2, content: "<end>", special: true }],
      model: { type: "BPE", vocab: { é: 0, ["__proto__"]: 1 }, merges: [["a", "b"]] },
    }),
    ...weights,
  });
}

test.each(["F32", "F16", "BF16"] as const)(
  "converts shards of %s, pairing key rows",
  async (dtype) => {
    const folder = checkpoint({
      "1.safetensors": safetensors("model.layers.0.self_attn.k_proj.weight", dtype),
      "2.safetensors": safetensors("model.layers.0.self_attn.v_proj.weight", dtype),
    });
    const target = path.join(folder, "model.gguf");
    await convertToGguf(readCheckpoint(folder), target);

    const { metadata, tensorInfo } = await readGgufFileInfo(target);
    expect(metadata.tokenizer.ggml).toMatchObject({
      tokens: ["é", "__proto__", "<end>", "[PAD3]"],
      token_type: [1, 1, 3, 5],
      merges: ["a b"],
    });
    const firstRows = tensorInfo.map(({ name, fileOffset }) => {
      const values = dequantize(readFileSync(target).subarray(fileOffset, fileOffset + 8 * 34));
      return [name, values.filter((_, i) => i % 32 === 0).map(Math.round)];
    });
    expect(firstRows).toEqual([
      ["blk.0.attn_k.weight", [0, 2, 1, 3, 4, 6, 5, 7]],
      ["blk.0.attn_v.weight", [0, 1, 2, 3, 4, 5, 6, 7]],
    ]);
  },
);

test.each([
  ["is cut short", safetensors("lm_head.weight").subarray(0, -1)],
  ["git lfs pull", "version https://git-lfs.github.com/spec/v1\n"],
  ["it has a tensor lm_head.bias", safetensors("lm_head.bias")],
])("bad weights leave no file behind: %s", async (cause, content) => {
  const folder = checkpoint({ "model.safetensors": content });
  const target = path.join(folder, "model.gguf");
  await expect(convertToGguf(readCheckpoint(folder), target)).rejects.toThrow(cause);
  expect(readdirSync(folder).join()).not.toContain("gguf");
});
