import type { JsonObject } from "../api/json.ts";
import type { ChatRequest, Endpoint, Message } from "./chat.ts";
import { providerOf } from "./echo.ts";
import { outputCap } from "./tokens.ts";

/** The points on which endpoints that speak Chat Completions disagree. */
export interface Dialect {
  capField: "max_tokens" | "max_completion_tokens";
  asksForUsage: boolean;
  /** gpt-5.6 reasons by default, and takes no tools on this protocol while it does. */
  toolsWithoutReasoning: boolean;
  /** With tools, DeepSeek and Kimi want `reasoning_content` on every earlier reply. */
  wantsReasoningBack: boolean;
  /** Kimi refuses `content: ""` beside tool calls, where many chat templates need it. */
  omitsEmptyText: boolean;
}

/** Sent for a blank message, which Mistral, Kimi and Anthropic refuse. */
const BLANK = "(empty)";
/** Sent for a reply that has no reasoning of this provider's. Kimi takes "" for none. */
const NO_REASONING = " ";

/** Each switch of a dialect, its other setting, and the words of the refusal that asks for that. */
const CORRECTIONS = [
  ["asksForUsage", false, /stream_options/],
  ["toolsWithoutReasoning", true, /tools with reasoning_effort/i],
  [
    "wantsReasoningBack",
    true,
    /reasoning_content.*(passed back|missing)|missing.*reasoning_content/i,
  ],
  ["omitsEmptyText", true, /text content is empty/i],
] as const;

/** OpenAI's reasoning models refuse `max_tokens`, and Ollama reads nothing else. */
export function guessDialect({ base_url, model, parameters = {} }: Endpoint): Dialect {
  const { host } = new URL(base_url);
  const openAi = host === "api.openai.com" || /^(o\d|gpt-[5-9])/.test(model);
  const newer = "max_completion_tokens" in parameters || (openAi && !("max_tokens" in parameters));
  // Other hosts of the same open models may refuse a field that they do not know.
  const kimi = /^api\.(moonshot\.(ai|cn)|kimi\.com)$/.test(host);
  return {
    capField: newer ? "max_completion_tokens" : "max_tokens",
    asksForUsage: true,
    toolsWithoutReasoning: /^gpt-5\.6/.test(model),
    wantsReasoningBack: kimi || host === "api.deepseek.com",
    omitsEmptyText: kimi,
  };
}

/** The dialect that a refusal asks for, if it asks for another. */
export function correctDialect(dialect: Dialect, refusal: string): Dialect | undefined {
  for (const [point, setting, words] of CORRECTIONS) {
    if (dialect[point] !== setting && words.test(refusal)) return { ...dialect, [point]: setting };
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
  const withTools = Boolean(tools?.length);
  const style = { ...dialect, wantsReasoningBack: dialect.wantsReasoningBack && withTools };
  return JSON.stringify({
    stream_options: dialect.asksForUsage ? { include_usage: true } : undefined,
    reasoning_effort: dialect.toolsWithoutReasoning && withTools ? "none" : undefined,
    ...endpoint.parameters,
    model: endpoint.model,
    messages: request.messages.map((message) => wireMessage(message, provider, style)),
    tools: withTools ? tools : undefined,
    // OpenAI refuses these in a request that has no tools.
    ...(!withTools && { tool_choice: undefined, parallel_tool_calls: undefined }),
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

function wireMessage(message: Message, provider: string, dialect: Dialect): object {
  // Half a surrogate pair, as cutting text leaves, makes some endpoints refuse the request.
  const text = message.content.toWellFormed();
  const blank = !/\S/.test(text);
  // A blank message is not left out: many chat templates insist that the roles alternate.
  const content = blank ? BLANK : text;
  if (message.role !== "assistant") return { ...message, content };
  const echoed = message.echo?.provider === provider ? message.echo.fields : {};
  const reasoning = dialect.wantsReasoningBack
    ? (echoed.reasoning_content ?? NO_REASONING)
    : undefined;
  if (!message.tool_calls?.length) {
    return { ...echoed, reasoning_content: reasoning, role: "assistant", content };
  }
  const signatures = echoed.tool_calls as (JsonObject | null)[] | undefined;
  return {
    reasoning_content: reasoning,
    ...echoed,
    role: "assistant",
    content: blank && dialect.omitsEmptyText ? undefined : text,
    tool_calls: message.tool_calls.map(({ id, ...called }, at) => ({
      id,
      type: "function",
      function: called,
      ...signatures?.[at],
    })),
  };
}
