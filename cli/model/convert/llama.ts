import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { type Checkpoint, cannotConvert, readJson, TOKEN_TYPES, Vocabulary } from "./checkpoint.ts";
import { array, bool, float32, int32, string, uint32, type Value } from "./gguf.ts";

const Rope = z.object({ rope_type: z.literal("default"), rope_theta: z.number() });

const Config = z.object({
  model_type: z.enum(["llama", "smollm3"]),
  hidden_size: z.int(),
  intermediate_size: z.int(),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
  num_key_value_heads: z.int(),
  max_position_embeddings: z.int(),
  vocab_size: z.int(),
  rms_norm_eps: z.number(),
  rope_scaling: z.null().optional(),
  rope_theta: z.number().default(10_000),
  /** Where Transformers 5 puts the two fields above. */
  rope_parameters: Rope.optional(),
  /** Every fourth layer of SmolLM3 has no rotary embedding, and llama.cpp takes that as given. */
  no_rope_layer_interval: z.literal(4).optional(),
  bos_token_id: z.int(),
  eos_token_id: z.int(),
});

const LLAMA_3_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** llama.cpp knows pre-tokenizers only by name, so each is read as its name there. */
const PreTokenizer = z.union([
  z
    .object({
      pretokenizers: z.tuple([
        z.object({ type: z.literal("Digits"), individual_digits: z.literal(true) }),
        z.object({ type: z.literal("ByteLevel"), use_regex: z.literal(true) }),
      ]),
    })
    .transform(() => "smollm"),
  z
    .object({
      pretokenizers: z.tuple([
        z.object({ pattern: z.object({ Regex: z.literal(LLAMA_3_WORDS) }) }),
        z.object({ type: z.literal("ByteLevel"), use_regex: z.literal(false) }),
      ]),
    })
    .transform(() => "llama-bpe"),
]);

const Tokenizer = z.object({
  pre_tokenizer: PreTokenizer,
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    type: z.literal("BPE"),
    vocab: Vocabulary,
    merges: z.array(z.union([z.string(), z.array(z.string()).transform((pair) => pair.join(" "))])),
  }),
});

type Config = z.infer<typeof Config>;
type Tokenizer = z.infer<typeof Tokenizer>;

const TENSOR_NAMES = new Map([
  ["model.embed_tokens", "token_embd"],
  ["model.norm", "output_norm"],
  ["lm_head", "output"],
  ["input_layernorm", "attn_norm"],
  ["self_attn.q_proj", "attn_q"],
  ["self_attn.k_proj", "attn_k"],
  ["self_attn.v_proj", "attn_v"],
  ["self_attn.o_proj", "attn_output"],
  ["post_attention_layernorm", "ffn_norm"],
  ["mlp.gate_proj", "ffn_gate"],
  ["mlp.up_proj", "ffn_up"],
  ["mlp.down_proj", "ffn_down"],
]);

/** A chat model with Llama's layers, as SmolLM2 and SmolLM3 have. */
export function readLlama(folder: string): Checkpoint {
  const config = readJson(folder, "config.json", Config);
  const tokenizer = readJson(folder, "tokenizer.json", Tokenizer);
  return {
    folder,
    metadata: metadataOf(config, tokenizer, chatTemplateOf(folder)),
    isUnused: () => false,
    tensorName,
    rotaryRows: headSize(config),
  };
}

function chatTemplateOf(folder: string): string {
  const file = path.join(folder, "chat_template.jinja");
  if (existsSync(file)) return readFileSync(file, "utf8");
  const shape = z.object({ chat_template: z.string() });
  return readJson(folder, "tokenizer_config.json", shape).chat_template;
}

function tensorName(stored: string): string {
  const [, layer, part = ""] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(stored) ?? [];
  const name = TENSOR_NAMES.get(part);
  if (!name) throw cannotConvert(`it has a tensor ${stored}`);
  return layer ? `blk.${layer}.${name}.weight` : `${name}.weight`;
}

function headSize(config: Config): number {
  return config.hidden_size / config.num_attention_heads;
}

function metadataOf(
  config: Config,
  tokenizer: Tokenizer,
  chatTemplate: string,
): Record<string, Value> {
  const family = config.model_type;
  const tokens = vocabularyOf(config, tokenizer);
  return {
    "general.architecture": string(family),
    [`${family}.vocab_size`]: uint32(config.vocab_size),
    [`${family}.context_length`]: uint32(config.max_position_embeddings),
    [`${family}.block_count`]: uint32(config.num_hidden_layers),
    [`${family}.embedding_length`]: uint32(config.hidden_size),
    [`${family}.feed_forward_length`]: uint32(config.intermediate_size),
    [`${family}.attention.head_count`]: uint32(config.num_attention_heads),
    [`${family}.attention.head_count_kv`]: uint32(config.num_key_value_heads),
    [`${family}.attention.layer_norm_rms_epsilon`]: float32(config.rms_norm_eps),
    [`${family}.rope.dimension_count`]: uint32(headSize(config)),
    [`${family}.rope.freq_base`]: float32((config.rope_parameters ?? config).rope_theta),
    "tokenizer.ggml.model": string("gpt2"),
    "tokenizer.ggml.pre": string(tokenizer.pre_tokenizer),
    "tokenizer.ggml.tokens": array(tokens.map((token) => string(token.text))),
    "tokenizer.ggml.token_type": array(tokens.map((token) => int32(TOKEN_TYPES[token.type]))),
    "tokenizer.ggml.merges": array(tokenizer.model.merges.map(string)),
    "tokenizer.ggml.bos_token_id": uint32(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": uint32(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": bool(false),
    "tokenizer.chat_template": string(chatTemplate),
  };
}

function vocabularyOf(config: Config, tokenizer: Tokenizer) {
  const tokens = Array.from({ length: config.vocab_size }, (_, id) => ({
    text: `[PAD${id}]`,
    type: "unused" as keyof typeof TOKEN_TYPES,
  }));
  for (const [text, id] of Object.entries(tokenizer.model.vocab)) {
    tokens[id] = { text, type: "normal" };
  }
  for (const { id, content, special } of tokenizer.added_tokens) {
    tokens[id] = { text: content, type: special ? "control" : "userDefined" };
  }
  return tokens;
}
