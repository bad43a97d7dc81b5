import type { EndpointConfig } from "../api/endpoints.ts";
import type { ChatRequest, Message, Tokens } from "./chat.ts";

const DEFAULT_OUTPUT_CAP = 4096;
/** What Anthropic charges to cache a token for five minutes, against the price of input. */
const CACHE_WRITE_MARKUP = 1.25;
/** What a chat template puts around each message. */
const TOKENS_PER_MESSAGE = 5;
/** Providers scale an image down, to about this. */
const TOKENS_PER_IMAGE = 1000;

/** Errs on the high side, since an underestimate overflows the context. */
export function estimateTokens(input: string | readonly Message[]): number {
  if (typeof input !== "string") return input.reduce((sum, one) => sum + messageTokens(one), 0);
  let tokens = 0;
  for (let at = 0; at < input.length; at++) tokens += weight(input.charCodeAt(at));
  return Math.ceil(tokens);
}

export function estimatePrompt({ messages, functions }: ChatRequest): number {
  return estimateTokens(messages) + estimateTokens(functions ? JSON.stringify(functions) : "");
}

/** Tokens for one UTF-16 unit. Small models' tokenizers take digits one at a time. */
function weight(code: number): number {
  if (code >= 0x800) return 1.25;
  if (code >= 0x80) return 0.75;
  if (code === 32 || (code >= 97 && code <= 122)) return 0.25;
  return code >= 48 && code <= 57 ? 1 : 0.7;
}

function messageTokens(message: Message): number {
  const calls = message.role === "assistant" && message.tool_calls;
  const images = message.role === "assistant" ? 0 : (message.files?.length ?? 0);
  const text = message.content + (calls ? JSON.stringify(calls) : "");
  return TOKENS_PER_MESSAGE + images * TOKENS_PER_IMAGE + estimateTokens(text);
}

type Caps = Pick<EndpointConfig, "max_output_tokens" | "parameters" | "context_tokens">;

/** The most tokens that one reply may have. */
export function outputCap(endpoint: Caps): number {
  const { max_output_tokens, parameters, context_tokens } = endpoint;
  const set = max_output_tokens ?? parameters?.max_completion_tokens ?? parameters?.max_tokens;
  if (typeof set === "number" && set > 0) return set;
  return Math.min(DEFAULT_OUTPUT_CAP, Math.floor(context_tokens / 4));
}

export function replyCap(endpoint: Caps, request: ChatRequest): number {
  return Math.min(outputCap(endpoint), request.maxTokens ?? Number.POSITIVE_INFINITY);
}

/** In dollars. */
export function costOf({ price }: Pick<EndpointConfig, "price">, tokens: Tokens): number {
  if (!price) return 0;
  const { input, output, cached_input = input, cache_write = input * CACHE_WRITE_MARKUP } = price;
  const { cached_input_tokens: read = 0, cache_write_tokens: written = 0 } = tokens;
  const fresh = tokens.input_tokens - read - written;
  const prompt = fresh * input + read * cached_input + written * cache_write;
  return (prompt + tokens.output_tokens * output) / 1_000_000;
}
