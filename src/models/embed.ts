import * as z from "zod";
import { addressOf } from "../api/endpoint-address.ts";
import { WORKER_URL } from "../api/worker-models.ts";
import { readStart } from "../http/bodies.ts";
import { Deadline } from "../http/deadline.ts";
import type { Endpoint } from "./chat.ts";
import { Failure, failureOf, finalError, httpFailure } from "./failures.ts";

const MAX_DIMENSIONS = 4096;
/** Room for a batch of the longest vectors, printed one number to a line. */
const REPLY_BYTES = 6 * 1024 * 1024;

const Reply = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
  usage: z
    .object({ prompt_tokens: z.int().min(0) })
    .optional()
    .catch(undefined),
});

export interface EmbedOptions {
  fetch: typeof fetch;
  timeoutMs: number;
  /** Told the tokens used, unless the endpoint refused the request or could not be reached. */
  count(tokens: number): void;
}

/** Some endpoints report no usage, and a budget must hold for those too. */
export function estimateEmbedding(texts: string[]): number {
  return Math.ceil(texts.join("").length / 4);
}

/**
 * Makes one request to an OpenAI-style `/embeddings`, for a vector for each text, all of one
 * length. What it throws holds no secret.
 */
export async function embed(
  endpoint: Endpoint,
  texts: string[],
  { fetch, timeoutMs, count }: EmbedOptions,
): Promise<number[][]> {
  const { url, headers } = addressOf(endpoint);
  const input = texts.map((text) => text.toWellFormed());
  const deadline = new Deadline(timeoutMs);
  let accepted: boolean | undefined;
  let reported: number | undefined;
  try {
    if (endpoint.base_url === WORKER_URL || !(endpoint.protocol ?? "openai").startsWith("openai")) {
      const cause = "embeddings need OpenAI's protocol; name an endpoint that speaks it";
      throw new Failure("endpoint_rejected", cause);
    }
    const response = await fetch(url.replace(/\/chat\/completions(?=\?|$)/, "/embeddings"), {
      method: "POST",
      headers: { ...headers, accept: "application/json" },
      body: JSON.stringify({ ...endpoint.parameters, model: endpoint.model, input }),
      signal: deadline.signal,
    });
    accepted = response.ok;
    const { text } = await readStart(response, REPLY_BYTES);
    if (!response.ok) throw httpFailure(response, text);
    const { data = [], usage } = Reply.safeParse(parse(text)).data ?? {};
    reported = usage?.prompt_tokens;
    return vectorsOf(data, input);
  } catch (error) {
    const timeout = deadline.expired && `it gave no vectors in ${timeoutMs / 1000} s`;
    throw finalError(endpoint, failureOf(error, timeout), 1);
  } finally {
    deadline.clear();
    if (accepted ?? deadline.expired) count(reported || estimateEmbedding(input));
  }
}

function vectorsOf(data: z.infer<typeof Reply>["data"], input: string[]): number[][] {
  const vectors = data
    .toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0))
    .map(({ embedding }) => embedding);
  const dimensions = vectors[0]?.length ?? 0;
  if (vectors.length !== input.length || vectors.some(({ length }) => length !== dimensions)) {
    const cause =
      "its reply is not one vector for each text; check that its model makes embeddings";
    throw new Failure("endpoint_rejected", cause);
  }
  if (dimensions > MAX_DIMENSIONS) {
    const cause = `its vectors have ${dimensions} numbers; use a model with at most ${MAX_DIMENSIONS}`;
    throw new Failure("endpoint_rejected", cause);
  }
  return vectors;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
