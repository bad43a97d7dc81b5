import type { JsonObject } from "../api/json.ts";
import type { ChatRequest, Endpoint, Message } from "./chat.ts";
import { providerOf } from "./echo.ts";
import { outputCap } from "./tokens.ts";

/** The points on which endpoints that speak Chat Completions disagree. */
export interface Dialect {
  capField: "max_tokens" | "max_completion_tokens";
  asksForUsage: boolean;
}

/** OpenAI's reasoning models refuse `max_tokens`, and Ollama reads nothing else. */
export function guessDialect({ base_url, model, parameters = {} }: Endpoint): Dialect {
  const openAi = new URL(base_url).host === "api.openai.com" || /^(o\d|gpt-[5-9])/.test(model);
  const newer = "max_completion_tokens" in parameters || (openAi && !("max_tokens" in parameters));
  return { capField: newer ? "max_completion_tokens" : "max_tokens", asksForUsage: true };
}

/** The dialect that a refusal asks for, if it asks for another. */
export function correctDialect(dialect: Dialect, refusal: string): Dialect | undefined {
  if (dialect.asksForUsage && refusal.includes("stream_options")) {
    return { ...dialect, asksForUsage: false };
  }
  if (!refusal.includes("max_completion_tokens")) return undefined;
  if (!/support|unknown|unrecognized|permitted/i.test(refusal)) return undefined;
  const capField = dialect.capField === "max_tokens" ? "max_completion_tokens" : "max_tokens";
  return { ...dialect, capField };
}

export function replyCap(endpoint: Endpoint, request: ChatRequest): number {
  return Math.min(outputCap(endpoint), request.maxTokens ?? Number.POSITIVE_INFINITY);
}

export function requestBody(endpoint: Endpoint, request: ChatRequest, dialect: Dialect): string {
  const provider = providerOf(endpoint);
  const tools = request.functions?.map((definition) => ({
    type: "function",
    function: definition,
  }));
  return JSON.stringify({
    stream_options: dialect.asksForUsage ? { include_usage: true } : undefined,
    ...endpoint.parameters,
    model: endpoint.model,
    messages: request.messages.map((message) => wireMessage(message, provider)),
    tools: tools?.length ? tools : undefined,
    // OpenAI refuses these in a request that has no tools.
    ...(!tools?.length && { tool_choice: undefined, parallel_tool_calls: undefined }),
    stream: true,
    max_tokens: undefined,
    max_completion_tokens: undefined,
    [dialect.capField]: replyCap(endpoint, request),
    ...grammarFields(endpoint, request),
  });
}

function grammarFields({ constrained_decoding }: Endpoint, { grammar }: ChatRequest): JsonObject {
  if (!grammar || !constrained_decoding) return {};
  return constrained_decoding === "vllm" ? { structured_outputs: { grammar } } : { grammar };
}

function wireMessage(message: Message, provider: string): object {
  // Half a surrogate pair, as cutting text leaves, makes some endpoints refuse the request.
  const content = message.content.toWellFormed();
  if (message.role !== "assistant") return { ...message, content };
  const echoed = message.echo?.provider === provider ? message.echo.fields : {};
  const signatures = echoed.tool_calls as (JsonObject | null)[] | undefined;
  const calls = message.tool_calls?.map(({ id, ...called }, at) => ({
    id,
    type: "function",
    function: called,
    ...signatures?.[at],
  }));
  return { ...echoed, role: "assistant", content, tool_calls: calls?.length ? calls : undefined };
}
