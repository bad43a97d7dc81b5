import type { ChatRequest, Endpoint, Reply, ReplySoFar } from "./chat.ts";
import { type Chunk, chunkOf, type MessageDelta } from "./chunk.ts";
import { EchoCollector } from "./echo.ts";
import { Failure, streamFailure } from "./failures.ts";
import { Unreadable } from "./literals.ts";
import { beginsInReasoning, type Piece, ReasoningSplitter, splitReasoning } from "./reasoning.ts";
import { replyCap } from "./request.ts";
import { estimatePrompt, estimateTokens } from "./tokens.ts";
import { ToolCallJoiner } from "./tool-calls.ts";

/** Text, reasoning, tool calls and opaque fields together. */
export const REPLY_CHARACTERS = 2_000_000;

const CUT = new Set(["length", "max_tokens", "model_length", "MAX_TOKENS"]);
const BROKEN = new Set(["error", "abort", "insufficient_system_resource"]);

/** `endsEarly` is asked when the reply has grown by this share, and by a few tokens at least. */
const CHECK_GROWTH = { share: 1 / 48, characters: 8 };

export function tooLarge(): Failure {
  const cause = `its reply is over ${REPLY_CHARACTERS} characters (lower its max_output_tokens)`;
  return new Failure("endpoint_rejected", cause);
}

/** A reply as far as it has arrived. */
export class Draft {
  readonly #request: ChatRequest;
  readonly #show: (piece: Piece) => void;
  readonly #splitter = new ReasoningSplitter();
  readonly #calls = new ToolCallJoiner();
  readonly #echo = new EchoCollector();
  #content = "";
  #reasoning = "";
  #otherCharacters = 0;
  #usage: Chunk["usage"];
  #finishReason: string | undefined;
  #begun = false;
  #checkAt = 0;
  #opensInReasoning: boolean | undefined;
  #endedEarly = false;

  constructor(request: ChatRequest, show: (piece: Piece) => void) {
    this.#request = request;
    this.#show = show;
  }

  /** Whether the endpoint has said why the reply ends, or Baton has ended it. */
  get finished(): boolean {
    return this.#finishReason !== undefined || this.#endedEarly;
  }

  get begun(): boolean {
    return this.#begun;
  }

  get #size(): number {
    return this.#content.length + this.#reasoning.length + this.#otherCharacters;
  }

  /** Calls `hangUp` if the request wants no more of the reply than has arrived. */
  check(hangUp: () => void): void {
    const { endsEarly } = this.#request;
    if (!endsEarly || this.finished || this.#size <= this.#checkAt) return;
    this.#checkAt = this.#size + Math.max(CHECK_GROWTH.characters, this.#size * CHECK_GROWTH.share);
    const end = (ends: boolean) => {
      if (!ends || this.finished) return;
      this.#endedEarly = true;
      hangUp();
    };
    // A check that fails only lets the reply go on. Its cause comes up again when the reply is read.
    endsEarly(this.#soFar()).then(end, () => {});
  }

  #soFar(): ReplySoFar {
    const inline = splitReasoning(this.#content);
    const reasoning = this.#reasoning + inline.reasoning;
    this.#opensInReasoning ??= this.#request.messages.some(
      ({ role, content }) => role === "assistant" && beginsInReasoning(content),
    );
    const untagged = this.#opensInReasoning ? "reasoning" : "unknown";
    const textIs = reasoning || inline.text !== this.#content ? "text" : untagged;
    return { text: inline.text, reasoning, callArguments: this.#calls.arguments, textIs };
  }

  /** Takes the JSON of one event, or of a whole reply. */
  add(data: string): void {
    const chunk = parseChunk(data);
    const choice = chunk.choices?.find(({ index }) => !index);
    const broken = BROKEN.has(choice?.finish_reason ?? "");
    if (chunk.error || choice?.error || broken) throw streamFailure(data);
    this.#usage = chunk.usage ?? this.#usage;
    if (!choice) return;
    this.#begun = true;
    this.#finishReason = choice.finish_reason || this.#finishReason;
    const delta = choice.delta ?? choice.message;
    if (delta) this.#addDelta(delta);
    if (this.#size > REPLY_CHARACTERS) throw tooLarge();
  }

  #addDelta(delta: MessageDelta): void {
    const details = delta.reasoning_details?.map((one) => one.text ?? one.summary ?? "").join("");
    // Endpoints that use several spellings say the same thing in each.
    this.#addReasoning(
      delta.reasoning || delta.reasoning_content || delta.reasoning_text || details,
    );
    for (const { text, thinking } of Array.isArray(delta.content) ? delta.content : []) {
      this.#addReasoning(
        Array.isArray(thinking) ? thinking.map((one) => one.text).join("") : thinking,
      );
      this.#addContent(text);
    }
    this.#addContent((typeof delta.content === "string" && delta.content) || delta.refusal);
    for (const call of delta.tool_calls ?? []) {
      const { arguments: piece } = call.function ?? {};
      const continues = typeof piece === "string" && !call.id && !call.function?.name;
      this.#otherCharacters += (continues ? piece : JSON.stringify(call)).length;
      this.#calls.add(call);
    }
    for (const { data, signature } of delta.reasoning_details ?? []) {
      this.#otherCharacters += `${data ?? signature ?? " "}`.length;
    }
    this.#echo.add(delta);
  }

  #addReasoning(text: string | null | undefined): void {
    if (!text) return;
    this.#reasoning += text;
    this.#show({ kind: "reasoning", text });
  }

  #addContent(text: string | null | undefined): void {
    if (!text) return;
    this.#content += text;
    for (const piece of this.#splitter.push(text)) this.#show(piece);
  }

  finish(endpoint: Endpoint): Omit<Reply, "attempt"> {
    const request = this.#request;
    if (!this.#begun) throw new Failure("endpoint_unavailable", "its reply had no choices");
    if (this.#finishReason === "content_filter") {
      throw new Failure("endpoint_rejected", "its content filter stopped the reply");
    }
    for (const piece of this.#splitter.end()) this.#show(piece);
    const whole = this.#calls.finish();
    const atCap = this.#usage?.completion_tokens === replyCap(endpoint, request);
    const fault = whole instanceof Unreadable ? whole : undefined;
    const cut = fault?.cut || atCap || CUT.has(this.#finishReason ?? "");
    const unfinished = this.#endedEarly ? "ended_early" : cut ? "length" : undefined;
    // A cut reply runs none of its calls: the rest of what the model meant to do is missing.
    const signed = unfinished || whole instanceof Unreadable ? [] : whole;
    const calls = signed.map(({ extra_content: _, ...call }) => call);
    const echo = this.#echo.finish(endpoint, signed, Boolean(request.functions?.length));
    const { text, reasoning } = splitReasoning(this.#content);
    return {
      message: {
        role: "assistant",
        content: this.#content,
        ...(calls.length > 0 && { tool_calls: calls }),
        ...(echo && { echo }),
      },
      text,
      reasoning: this.#reasoning + reasoning,
      finish: unfinished ?? (calls.length > 0 ? "tool_calls" : "stop"),
      ...(fault && !unfinished && { unreadableCall: fault.message }),
      usage: this.usage,
    };
  }

  /** As reported so far, or else by estimate. */
  get usage(): Reply["usage"] {
    const { prompt_tokens, completion_tokens, total_tokens } = this.#usage ?? {};
    // Gemini counts its reasoning in the total alone, and charges for it as output.
    const rest = prompt_tokens && total_tokens ? total_tokens - prompt_tokens : 0;
    return {
      input_tokens: prompt_tokens || estimatePrompt(this.#request),
      output_tokens:
        Math.max(completion_tokens ?? 0, rest) ||
        estimateTokens(this.#reasoning + this.#content) + Math.ceil(this.#otherCharacters / 3),
    };
  }
}

function parseChunk(data: string): Chunk {
  try {
    return chunkOf(data);
  } catch {
    const cause = `it sent something other than Chat Completions (check its base_url): ${data}`;
    throw new Failure("endpoint_unavailable", cause);
  }
}
