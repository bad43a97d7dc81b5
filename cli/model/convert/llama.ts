import { type Checkpoint, cannotConvert } from "./checkpoint.ts";
import { array, bool, float32, int32, string, uint32, type Value } from "./gguf.ts";

const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4, unused: 5 } as const;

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

/** llama.cpp's name for a tensor of Transformers. */
export function tensorName(stored: string): string {
  const [, layer, part = ""] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(stored) ?? [];
  const name = TENSOR_NAMES.get(part);
  if (!name) throw cannotConvert(`it has a tensor ${stored}`);
  return layer ? `blk.${layer}.${name}.weight` : `${name}.weight`;
}

/**
 * Rotary embeddings turn pairs of a head's query and key rows. Transformers pairs each row of the
 * first half with one of the second, and llama.cpp pairs neighbours.
 */
export function interleaveHalves(head: Float32Array, columns: number): Float32Array {
  const half = head.length / columns / 2;
  const paired = new Float32Array(head.length);
  for (let row = 0; row < 2 * half; row++) {
    const place = row < half ? 2 * row : 2 * (row - half) + 1;
    paired.set(head.subarray(row * columns, (row + 1) * columns), place * columns);
  }
  return paired;
}

export function headSize({ config }: Checkpoint): number {
  return config.hidden_size / config.num_attention_heads;
}

export function metadataOf(checkpoint: Checkpoint): Record<string, Value> {
  const { config, tokenizer } = checkpoint;
  const family = config.model_type;
  const tokens = vocabularyOf(checkpoint);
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
    [`${family}.rope.dimension_count`]: uint32(headSize(checkpoint)),
    [`${family}.rope.freq_base`]: float32((config.rope_parameters ?? config).rope_theta),
    "tokenizer.ggml.model": string("gpt2"),
    "tokenizer.ggml.pre": string(tokenizer.pre_tokenizer),
    "tokenizer.ggml.tokens": array(tokens.map((token) => string(token.text))),
    "tokenizer.ggml.token_type": array(tokens.map((token) => int32(TOKEN_TYPES[token.type]))),
    "tokenizer.ggml.merges": array(tokenizer.model.merges.map(string)),
    "tokenizer.ggml.bos_token_id": uint32(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": uint32(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": bool(false),
    "tokenizer.chat_template": string(checkpoint.chatTemplate),
  };
}

function vocabularyOf({ config, tokenizer }: Checkpoint) {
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
