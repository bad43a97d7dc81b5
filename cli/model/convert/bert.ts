import { z } from "zod";
import { type Checkpoint, cannotConvert, readJson, TOKEN_TYPES, Vocabulary } from "./checkpoint.ts";
import { array, bool, float32, int32, string, uint32, type Value } from "./gguf.ts";

const MEAN_POOLING = 1;

const Config = z.object({
  hidden_size: z.int(),
  intermediate_size: z.int(),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
  max_position_embeddings: z.int(),
  type_vocab_size: z.int(),
  layer_norm_eps: z.number(),
  hidden_act: z.literal("gelu"),
  position_embedding_type: z.literal("absolute").optional(),
});

const Tokenizer = z.object({
  normalizer: z.object({ type: z.literal("BertNormalizer"), lowercase: z.literal(true) }),
  added_tokens: z.array(z.object({ id: z.int() })),
  model: z.object({ continuing_subword_prefix: z.literal("##"), vocab: Vocabulary }),
});

const TENSOR_NAMES = new Map([
  ["embeddings.word_embeddings", "token_embd"],
  ["embeddings.position_embeddings", "position_embd"],
  ["embeddings.token_type_embeddings", "token_types"],
  ["embeddings.LayerNorm", "token_embd_norm"],
  ["attention.self.query", "attn_q"],
  ["attention.self.key", "attn_k"],
  ["attention.self.value", "attn_v"],
  ["attention.output.dense", "attn_output"],
  ["attention.output.LayerNorm", "attn_output_norm"],
  ["intermediate.dense", "ffn_up"],
  ["output.dense", "ffn_down"],
  ["output.LayerNorm", "layer_output_norm"],
]);

/** An embedding model with BERT's layers, whose vector is the mean of its tokens'. */
export function readBert(folder: string): Checkpoint {
  const config = readJson(folder, "config.json", Config);
  const metadata = {
    "general.architecture": string("bert"),
    "bert.context_length": uint32(config.max_position_embeddings),
    "bert.block_count": uint32(config.num_hidden_layers),
    "bert.embedding_length": uint32(config.hidden_size),
    "bert.feed_forward_length": uint32(config.intermediate_size),
    "bert.attention.head_count": uint32(config.num_attention_heads),
    "bert.attention.layer_norm_epsilon": float32(config.layer_norm_eps),
    "bert.attention.causal": bool(false),
    "bert.pooling_type": uint32(MEAN_POOLING),
    "tokenizer.ggml.token_type_count": uint32(config.type_vocab_size),
    ...vocabularyOf(readJson(folder, "tokenizer.json", Tokenizer)),
  };
  const isUnused = (stored: string) => /^pooler\.|\.position_ids$/.test(stored);
  return { folder, metadata, isUnused, tensorName };
}

function tensorName(stored: string): string {
  const [, layer, part = "", kind] =
    /^(?:encoder\.layer\.(\d+)\.)?(.+)\.(weight|bias)$/.exec(stored) ?? [];
  const name = TENSOR_NAMES.get(part);
  if (!name) throw cannotConvert(`it has a tensor ${stored}`);
  return layer ? `blk.${layer}.${name}.${kind}` : `${name}.${kind}`;
}

function vocabularyOf({ model, added_tokens }: z.infer<typeof Tokenizer>): Record<string, Value> {
  const added = new Set(added_tokens.map(({ id }) => id));
  const tokens = Object.entries(model.vocab).sort(([, a], [, b]) => a - b);
  // WordPiece marks a piece that goes on with a word, and llama.cpp one that begins a word.
  const marked = (text: string) => (text.startsWith("##") ? text.slice(2) : `▁${text}`);
  const idOf = (text: string) => {
    const id = model.vocab[text];
    if (id === undefined) throw cannotConvert(`it has no token ${text}`);
    return uint32(id);
  };
  return {
    "tokenizer.ggml.model": string("bert"),
    "tokenizer.ggml.tokens": array(
      tokens.map(([text, id]) => string(added.has(id) ? text : marked(text))),
    ),
    "tokenizer.ggml.token_type": array(
      tokens.map(([, id]) => int32(added.has(id) ? TOKEN_TYPES.control : TOKEN_TYPES.normal)),
    ),
    "tokenizer.ggml.bos_token_id": idOf("[CLS]"),
    // The format spells it so.
    "tokenizer.ggml.seperator_token_id": idOf("[SEP]"),
    "tokenizer.ggml.unknown_token_id": idOf("[UNK]"),
    "tokenizer.ggml.padding_token_id": idOf("[PAD]"),
  };
}
