import type { JsonObject } from "../api/json.ts";
import { type ChatRequest, type Endpoint, type Message, sendableText } from "./chat.ts";
import { echoFor, providerOf } from "./echo.ts";
import { replyCap } from "./tokens.ts";

/** Sent for a reply that has no reasoning of this provider's. Kimi takes "" for none. */
const NO_REASONING = " ";
/** By host, since other hosts of the same open models may refuse a field that they do not know. */
const KIMI = /^api\.(moonshot\.(ai|cn)|kimi\.com)$/;

interface Quirk {
  /** Whether an endpoint is known to have it. */
  known?(endpoint: Endpoint & { host: string }): boolean;
  /** The words in which any other endpoint asks for it. */
  refusal: RegExp;
  /** The same words may also ask for the usual way. */
  eitherWay?: true;
}

/** Each way in which an endpoint departs from the usual Chat Completions. */
const QUIRKS = {
  noStreamOptions: { refusal: /stream_options/ },
  /** gpt-5.6 reasons by default, and takes no tools on this protocol while it does. */
  toolsWithoutReasoning: {
    known: ({ model }) => model.startsWith("gpt-5.6"),
    refusal: /tools with reasoning_effort/i,
  },
  /** With tools, DeepSeek and Kimi want `reasoning_content` on every earlier reply. */
  wantsReasoningBack: {
    known: ({ host }) => KIMI.test(host) || host === "api.deepseek.com",
    refusal: /reasoning_content.*(passed back|missing)|missing.*reasoning_content/i,
  },
  /** Kimi refuses `content: ""` beside tool calls, where many chat templates need it. */
  omitsEmptyText: { known: ({ host }) => KIMI.test(host), refusal: /text content is empty/i },
  /** OpenAI's reasoning models refuse `max_tokens`, and Ollama reads nothing else. */
  maxCompletionTokens: {
    known: ({ host, model, parameters = {} }) =>
      "max_completion_tokens" in parameters ||
      (!("max_tokens" in parameters) &&
        (host === "api.openai.com" || /^(o\d|gpt-[5-9])/.test(model))),
    refusal: /^(?=.*max_completion_tokens).*(support|unknown|unrecognized|permitted)/is,
    eitherWay: true,
  },
} satisfies Record<string, Quirk>;

/** The quirks that one endpoint has. */
export type Dialect = Set<keyof typeof QUIRKS>;

const ALL_QUIRKS = Object.entries(QUIRKS) as [keyof typeof QUIRKS, Quirk][];

export function knownDialect(endpoint: Endpoint): Dialect {
  const hosted = { ...endpoint, host: new URL(endpoint.base_url).host };
  return new Set(ALL_QUIRKS.filter(([, { known }]) => known?.(hosted)).map(([name]) => name));
}

/** Changes the dialect as a refusal asks, and says whether it did ask. */
export function correctDialect(dialect: Dialect, said: string): boolean {
  const [name] =
    ALL_QUIRKS.find(
      ([name, { refusal, eitherWay }]) => (eitherWay || !dialect.has(name)) && refusal.test(said),
    ) ?? [];
  if (name && !dialect.delete(name)) dialect.add(name);
  return name !== undefined;
}

export function requestBody(endpoint: Endpoint, request: ChatRequest, dialect: Dialect): string {
  const provider = providerOf(endpoint);
  const tools = request.functions?.map((definition) => ({
    type: "function",
    function: definition,
  }));
  const withTools = Boolean(tools?.length);
  const style = {
    wantsReasoningBack: dialect.has("wantsReasoningBack") && withTools,
    omitsEmptyText: dialect.has("omitsEmptyText"),
  };
  const capField = dialect.has("maxCompletionTokens") ? "max_completion_tokens" : "max_tokens";
  return JSON.stringify({
    stream_options: dialect.has("noStreamOptions") ? undefined : { include_usage: true },
    reasoning_effort: dialect.has("toolsWithoutReasoning") && withTools ? "none" : undefined,
    ...endpoint.parameters,
    model: endpoint.model,
    messages: request.messages.map((message) => wireMessage(message, provider, style)),
    tools: withTools ? tools : undefined,
    // OpenAI refuses these in a request that has no tools.
    ...(!withTools && { tool_choice: undefined, parallel_tool_calls: undefined }),
    stream: true,
    max_tokens: undefined,
    max_completion_tokens: undefined,
    [capField]: replyCap(endpoint, request),
    ...grammarFields(endpoint, request),
    ...(request.topLogprobs && { logprobs: true, top_logprobs: request.topLogprobs }),
  });
}

function grammarFields({ constrained_decoding }: Endpoint, { grammar }: ChatRequest): JsonObject {
  if (!grammar || !constrained_decoding) return {};
  return constrained_decoding === "vllm" ? { structured_outputs: { grammar } } : { grammar };
}

function wireMessage(
  message: Message,
  provider: string,
  style: { wantsReasoningBack: boolean; omitsEmptyText: boolean },
): object {
  const { text, blank, filled: content } = sendableText(message);
  if (message.role !== "assistant") {
    const { images = [], ...fields } = message;
    if (images.length === 0) return { ...fields, content };
    const parts = images.map(({ type, base64 }) => ({
      type: "image_url",
      image_url: { url: `data:${type};base64,${base64}` },
    }));
    return { ...fields, content: [{ type: "text", text: content }, ...parts] };
  }
  const echoed = echoFor(provider, message);
  const reasoning = style.wantsReasoningBack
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
    content: blank && style.omitsEmptyText ? undefined : text,
    tool_calls: message.tool_calls.map(({ id, ...called }, at) => ({
      id,
      type: "function",
      function: called,
      ...signatures?.[at],
    })),
  };
}
