import type { JsonObject } from "../api/json.ts";
import type { Candidate, ChatRequest, Endpoint, Piece, Reply, ReplySoFar, Tokens } from "./chat.ts";
import { providerOf } from "./echo.ts";
import { Failure } from "./failures.ts";
import { Unreadable } from "./literals.ts";
import { beginsInReasoning, ReasoningSplitter, splitReasoning } from "./reasoning.ts";
import { estimatePrompt, estimateTokens, replyCap } from "./tokens.ts";
import { checkedCalls, type SignedCall } from "./tool-calls.ts";

/** Text, reasoning, tool calls and opaque fields together. */
export const REPLY_CHARACTERS = 2_000_000;

/** `endsEarly` is asked when the reply has grown by this share, and by a few tokens at least. */
const CHECK_GROWTH = { share: 1 / 48, characters: 8 };

export function tooLarge(): Failure {
  const cause = `its reply is over ${REPLY_CHARACTERS} characters (lower its max_output_tokens)`;
  return new Failure("endpoint_rejected", cause);
}

/** A reply as far as it has arrived, in any protocol. The protocol fills in the public fields. */
export class Draft {
  /** Whether the model has begun to reply. */
  begun = false;
  readonly calls: SignedCall[] = [];
  /** Why the endpoint says that the reply ends. */
  ending: "stop" | "length" | "filtered" | undefined;
  /** What the endpoint says that the request used. `hidden_tokens` are output that its count omits. */
  reported: Partial<Tokens> & { hidden_tokens?: number } = {};
  candidates: Candidate[] | undefined;
  /** The opaque fields that the provider wants back, given the calls that are kept. */
  echo: (calls: SignedCall[]) => JsonObject = () => ({});

  readonly #endpoint: Endpoint;
  readonly #request: ChatRequest;
  readonly #show: (piece: Piece) => void;
  readonly #splitter = new ReasoningSplitter();
  #content = "";
  #reasoning = "";
  #size = 0;
  #checkAt = 0;
  #opensInReasoning: boolean | undefined;
  #endedEarly = false;

  constructor(endpoint: Endpoint, request: ChatRequest, show: (piece: Piece) => void) {
    this.#endpoint = endpoint;
    this.#request = request;
    this.#show = show;
  }

  /** Whether the endpoint has said why the reply ends, or Baton has ended it. */
  get finished(): boolean {
    return this.ending !== undefined || this.#endedEarly;
  }

  addText(text: string | null | undefined): void {
    if (!text) return;
    this.#content += text;
    this.grow(text.length);
    for (const piece of this.#splitter.push(text)) this.#show(piece);
  }

  addReasoning(text: string | null | undefined): void {
    if (!text) return;
    this.#reasoning += text;
    this.grow(text.length);
    this.#show({ kind: "reasoning", text });
  }

  /** Counts characters toward the reply's limit. A protocol does so for calls and opaque fields. */
  grow(characters: number): void {
    this.#size += characters;
    if (this.#size > REPLY_CHARACTERS) throw tooLarge();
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
    const callArguments = this.calls.map((call) => call.name + call.arguments).join("\n");
    return { text: inline.text, reasoning, callArguments, textIs };
  }

  finish(): Reply {
    if (!this.begun) throw new Failure("endpoint_unavailable", "its reply had no choices");
    if (this.ending === "filtered") {
      throw new Failure("endpoint_rejected", "its content filter stopped the reply");
    }
    for (const piece of this.#splitter.end()) this.#show(piece);
    const whole = checkedCalls(this.calls);
    const atCap = this.reported.output_tokens === replyCap(this.#endpoint, this.#request);
    const fault = whole instanceof Unreadable ? whole : undefined;
    const cut = fault?.cut || atCap || this.ending === "length";
    const unfinished = this.#endedEarly ? "ended_early" : cut ? "length" : undefined;
    // A cut reply runs none of its calls: the rest of what the model meant to do is missing.
    const signed = unfinished || whole instanceof Unreadable ? [] : whole;
    const calls = signed.map(({ signature: _, ...call }) => call);
    const fields = this.echo(signed);
    const echoes = Object.keys(fields).length > 0;
    const { text, reasoning } = splitReasoning(this.#content);
    return {
      message: {
        role: "assistant",
        content: this.#content,
        ...(calls.length > 0 && { tool_calls: calls }),
        ...(echoes && { echo: { provider: providerOf(this.#endpoint), fields } }),
      },
      text,
      reasoning: this.#reasoning + reasoning,
      finish: unfinished ?? (calls.length > 0 ? "tool_calls" : "stop"),
      ...(fault && !unfinished && { unreadableCall: fault.message }),
      ...(this.candidates && { candidates: this.candidates }),
      usage: this.usage,
    };
  }

  /** As reported so far, or else by estimate. No report can make the cost negative. */
  get usage(): Tokens {
    const count = (field: keyof Tokens) => Math.max(0, Math.round(this.reported[field] ?? 0));
    const input_tokens = count("input_tokens") || estimatePrompt(this.#request);
    const read = Math.min(count("cached_input_tokens"), input_tokens);
    const written = Math.min(count("cache_write_tokens"), input_tokens - read);
    const said = this.#reasoning + this.#content;
    return {
      input_tokens,
      output_tokens:
        count("output_tokens") + (this.reported.hidden_tokens ?? 0) ||
        estimateTokens(said) + Math.ceil((this.#size - said.length) / 3),
      ...(read > 0 && { cached_input_tokens: read }),
      ...(written > 0 && { cache_write_tokens: written }),
    };
  }
}
