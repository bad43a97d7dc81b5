import type { EndpointConfig } from "../api/endpoints.ts";
import type { FileRef } from "../api/files.ts";
import type { JsonObject } from "../api/json.ts";
import type { Usage } from "../api/usage.ts";

export type Endpoint = EndpointConfig & { name: string };

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

/**
 * Text, calls and their results, for every protocol. Messages are stored in the journal, so their
 * shape is a stored format. Only `request.ts` and `ai-sdk/prompt.ts` translate them for a model.
 */
export type Message =
  | ({ role: "system" | "user"; content: string } & FileParts)
  | AssistantMessage
  | ({ role: "tool"; tool_call_id: string; content: string } & FileParts);

/** The parts of a message that come after its text. */
export interface FileParts {
  /** As they are stored. `runs/files/images.ts` makes each an image or a note, for one request. */
  files?: FileRef[];
  /** As they are sent, and only from the user. These are never stored. */
  images?: { type: string; base64: string }[];
}

export interface AssistantMessage {
  role: "assistant";
  /** The reply whole, with any reasoning that came as part of its text. */
  content: string;
  tool_calls?: ToolCall[];
  /** Opaque fields that the provider wants back, and that no other provider is sent. */
  echo?: { provider: string; fields: JsonObject };
}

/**
 * A message's text as any endpoint takes it. Some refuse half a surrogate pair, which cutting text
 * leaves. Mistral, Kimi and Anthropic refuse a blank message, and it cannot be left out, since many
 * chat templates insist that the roles alternate: `filled` is never blank.
 */
export function sendableText({ content }: Message) {
  const text = content.toWellFormed();
  const blank = !/\S/.test(text);
  return { text, blank, filled: blank ? "(empty)" : text };
}

export interface FunctionDefinition {
  name: string;
  description: string;
  parameters: JsonObject;
}

/** A piece of a reply, as it streams. */
export interface Piece {
  kind: "text" | "reasoning";
  text: string;
}

export interface ChatRequest {
  messages: Message[];
  functions?: FunctionDefinition[];
  /** Lowers the endpoint's cap on the reply. */
  maxTokens?: number;
  /** A GBNF grammar for the reply, used if the endpoint has `constrained_decoding`. */
  grammar?: string;
  /** Asks for this many of the likeliest first tokens. Only Chat Completions can give them. */
  topLogprobs?: number;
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

/** What a request used. The cached and the written tokens are among the input tokens. */
export type Tokens = Omit<Usage, "model_calls" | "tool_calls" | "cost">;

/** A token that a model might have written, with the natural logarithm of its probability. */
export interface Candidate {
  token: string;
  logprob: number;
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
  /** For the reply's first token, if `topLogprobs` was set and the endpoint gave them. */
  candidates?: Candidate[];
  /** Estimated where the endpoint reports none. */
  usage: Tokens;
}

/** Whatever gives replies: an endpoint in any protocol, or a run's caller. `complete` retries it. */
export interface Model {
  /** Absent if the model is no endpoint. It is then neither metered nor retried. */
  endpoint?: Endpoint;
  /** Makes one request ready, and sends nothing yet. */
  prepare(request: ChatRequest, signal: AbortSignal, show: (piece: Piece) => void): Sending;
  /** Changes how later requests are written, if a refusal asks for that. True if it has. */
  adapt?(refusal: string): boolean;
}

/** One request to a model. */
export interface Sending {
  /** Throws a `Failure`, unless it is aborted. */
  send(): Promise<Reply>;
  /** The tokens that it has used so far, by estimate. Null if the model did no work for it. */
  used(): Tokens | null;
}
