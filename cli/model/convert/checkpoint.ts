import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { CliError, reasonOf } from "../../errors.ts";

export const CONFIG_FILES = [
  "config.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "chat_template.jinja",
];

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
    // Not a record, which would drop a token spelled `__proto__`.
    vocab: z.custom<Record<string, number>>((value) => value instanceof Object),
    merges: z.array(z.union([z.string(), z.array(z.string()).transform((pair) => pair.join(" "))])),
  }),
});

/** A Transformers folder, all but its weights. */
export interface Checkpoint {
  folder: string;
  config: z.infer<typeof Config>;
  tokenizer: z.infer<typeof Tokenizer>;
  chatTemplate: string;
}

export function readCheckpoint(folder: string): Checkpoint {
  const template = path.join(folder, "chat_template.jinja");
  return {
    folder,
    config: read(folder, "config.json", Config),
    tokenizer: read(folder, "tokenizer.json", Tokenizer),
    chatTemplate: existsSync(template)
      ? readFileSync(template, "utf8")
      : read(folder, "tokenizer_config.json", z.object({ chat_template: z.string() }))
          .chat_template,
  };
}

function read<T>(folder: string, name: string, shape: z.ZodType<T>): T {
  try {
    return shape.parse(JSON.parse(readFileSync(path.join(folder, name), "utf8")));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const reason = issue ? `${issue.path.join(".")}: ${issue.message}` : reasonOf(error);
    throw cannotConvert(`${name}: ${reason}`);
  }
}

export function cannotConvert(reason: string): CliError {
  return new CliError(
    `Baton converts only chat models built like SmolLM2 or SmolLM3 (${reason}); give --model a GGUF of this one`,
  );
}
