import { randomUUID } from "node:crypto";
import type { Hono } from "hono";
import type { LlamaEmbeddingContext, Token } from "node-llama-cpp";
import { z } from "zod";
import { CliError, reasonOf } from "../errors.ts";
import { listen } from "../loopback.ts";
import { modelApp, readBody } from "./app.ts";
import { findModel } from "./library.ts";
import { loadModel } from "./load.ts";

const DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2";
const MAX_TEXTS = 2048;
/** The default model's window, with the two tokens that mark a text's ends. */
const MAX_TOKENS = 256;
/** Far more than the window holds. Tokenizing blocks the process, so a text is cut before it. */
const MAX_CHARACTERS = 8192;

const EmbeddingsRequest = z.object({
  input: z.preprocess(
    (input) => (typeof input === "string" ? [input] : input),
    z
      .array(z.string("give a text, not tokens"), "give a text or a list of texts")
      .min(1, "give at least one text")
      .max(MAX_TEXTS, `give at most ${MAX_TEXTS} texts in one request`),
  ),
  encoding_format: z.enum(["float", "base64"]).nullish(),
  dimensions: z.null("the local model's vectors have one size; leave this out").optional(),
});

export interface EmbeddingsOptions {
  /** As `--model` takes it. By default all-MiniLM-L6-v2. */
  model?: string;
  /** By default any free port, and a random key. */
  port?: number;
  key?: string;
  /** By default half the cores and at most four, since a chat model may be at work beside it. */
  threads?: number;
}

export interface EmbeddingsServer {
  /** The body for `PUT /v1/endpoints/{name}`. */
  endpoint: { base_url: string; model: string; api_key: string };
  port: number;
  close(): Promise<void>;
}

/** Serves a local embedding model at `POST /v1/embeddings` on loopback, downloading it if need be. */
export async function serveEmbeddings(options: EmbeddingsOptions = {}): Promise<EmbeddingsServer> {
  const { model = DEFAULT_MODEL, port = 0, key = randomUUID(), threads } = options;
  const { name, file } = await findModel(model);
  const context = await loadContext(file, threads).catch((error: unknown) => {
    throw new CliError(`Cannot load ${file}: ${reasonOf(error)}`);
  });
  const listener = await listen(port, embeddingsApp(context, name, key).fetch);
  return {
    endpoint: { base_url: `${listener.url}/v1`, model: name, api_key: key },
    port: listener.port,
    async close() {
      await listener.close();
      await context.model.llama.dispose();
    },
  };
}

async function loadContext(file: string, threads?: number): Promise<LlamaEmbeddingContext> {
  const model = await loadModel(file, (cores) => threads ?? Math.min(Math.ceil(cores / 2), 4));
  if (!model.fileInfo.architectureMetadata.pooling_type) {
    await model.llama.dispose();
    throw new CliError("it is not an embedding model");
  }
  // Each token attends to all the others, so a text has to be one batch.
  return model.createEmbeddingContext({ contextSize: MAX_TOKENS + 1, batchSize: MAX_TOKENS });
}

function embeddingsApp(context: LlamaEmbeddingContext, model: string, key: string): Hono {
  return modelApp(model, key).post("/v1/embeddings", async (c) => {
    const { input, encoding_format } = await readBody(c, EmbeddingsRequest);
    const data = [];
    let used = 0;
    // One text at a time, so that a search's query does not wait for the whole of a long list.
    for (const [index, text] of input.entries()) {
      c.req.raw.signal.throwIfAborted();
      const tokens = tokensOf(text, context);
      used += context.calculateInputLength(tokens);
      const vector = unitLength((await context.getEmbeddingFor(tokens)).vector);
      const embedding =
        encoding_format === "base64" ? Buffer.from(vector.buffer).toString("base64") : [...vector];
      data.push({ object: "embedding", index, embedding });
    }
    const usage = { prompt_tokens: used, total_tokens: used };
    return c.json({ object: "list", data, model, usage });
  });
}

function tokensOf(text: string, { model }: LlamaEmbeddingContext): Token[] {
  const room = Math.min(MAX_TOKENS, model.trainContextSize - 1) - 2;
  const tokens = model.tokenize(text.slice(0, MAX_CHARACTERS)).slice(0, room);
  // For no tokens the library gives an empty vector.
  return tokens.length > 0 ? tokens : model.tokenize(".");
}

function unitLength(vector: readonly number[]): Float32Array {
  const length = Math.hypot(...vector) || 1;
  return Float32Array.from(vector, (value) => value / length);
}
