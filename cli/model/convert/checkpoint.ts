import { readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { CliError, reasonOf } from "../../errors.ts";
import type { Value } from "./gguf.ts";

export const CONFIG_FILES = [
  "config.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "chat_template.jinja",
];

/** A Transformers folder, all but its weights, in llama.cpp's terms. */
export interface Checkpoint {
  folder: string;
  metadata: Record<string, Value>;
  /** Whether a tensor in the folder is one that llama.cpp has no use for. */
  isUnused(stored: string): boolean;
  /** llama.cpp's name for a tensor of Transformers. */
  tensorName(stored: string): string;
  /** The rows in each head of a query or key matrix, if the model has rotary embeddings. */
  rotaryRows?: number;
}

export const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4, unused: 5 } as const;

/** Tokens and their numbers. It is not a record, which would drop a token spelled `__proto__`. */
export const Vocabulary = z.custom<Record<string, number>>((value) => value instanceof Object);

export function readJson<T>(folder: string, name: string, shape: z.ZodType<T>): T {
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
    `Baton converts only models built like SmolLM2, SmolLM3 or all-MiniLM-L6-v2 (${reason}); give --model a GGUF of this one`,
  );
}
