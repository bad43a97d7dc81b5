import type { EndpointConfig } from "../api/endpoints.ts";
import type { JsonObject } from "../api/json.ts";

export type Endpoint = EndpointConfig & { name: string };

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

/** Messages are stored in the journal, so their shape is a stored format. */
export type Message =
  | { role: "system" | "user"; content: string }
  | AssistantMessage
  | { role: "tool"; tool_call_id: string; content: string };

export interface AssistantMessage {
  role: "assistant";
  /** The reply whole, with any reasoning that came as part of its text. */
  content: string;
  tool_calls?: ToolCall[];
  /** Opaque fields that the provider wants back, and that no other provider is sent. */
  echo?: { provider: string; fields: JsonObject };
}

export interface FunctionDefinition {
  name: string;
  description: string;
  parameters: JsonObject;
}

export interface Delta {
  kind: "text" | "reasoning";
  text: string;
  /** From 1. A higher attempt replaces what came before. */
  attempt: number;
}

export interface ChatRequest {
  messages: Message[];
  functions?: FunctionDefinition[];
  /** Lowers the endpoint's cap on the reply. */
  maxTokens?: number;
  /** A GBNF grammar for the reply, used if the endpoint has `constrained_decoding`. */
  grammar?: string;
  /**
   * Asked now and then while the reply streams. On true, Baton hangs up and the reply is what has
   * arrived. The gaps grow with the reply, so a check that reads all of it is still linear in all.
   */
  endsEarly?: (reply: ReplySoFar) => Promise<boolean>;
}

export interface ReplySoFar {
  text: string;
  reasoning: string;
  /** Of all its native calls. */
  callArguments: string;
  /** Some templates open the reasoning in the prompt, and then it looks like text until it closes. */
  textIs: "text" | "reasoning" | "unknown";
}

export interface ChatOptions {
  fetch: typeof fetch;
  signal: AbortSignal;
  onDelta?: (delta: Delta) => void;
}

export interface Reply {
  /** What joins the conversation. It holds no tool call that was cut or is not JSON. */
  message: AssistantMessage;
  /** The text outside any reasoning. */
  text: string;
  reasoning: string;
  /** `length` whenever the reply was cut, whatever the endpoint claimed. */
  finish: "stop" | "length" | "tool_calls" | "ended_early";
  /** What is wrong with a native call that is whole but cannot be read. No call is then kept. */
  unreadableCall?: string;
  /** Estimated where the endpoint reports none. */
  usage: { input_tokens: number; output_tokens: number };
  attempt: number;
}
