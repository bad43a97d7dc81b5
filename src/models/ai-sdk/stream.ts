import type {
  LanguageModelV4StreamPart as Part,
  SharedV4ProviderMetadata as Signature,
} from "@ai-sdk/provider";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Draft } from "../draft.ts";
import { brokeOff, Failure } from "../failures.ts";
import type { SignedCall } from "../tool-calls.ts";
import type { Echo } from "./prompt.ts";

/** Writes the parts of a provider's stream into a draft. */
export class PartReader {
  readonly #draft: Draft;
  readonly #echo: Echo = {};
  /** By id, the blocks of reasoning and the calls that have begun and not ended. */
  readonly #thoughts = new Map<string, { text: string; signature?: Signature }>();
  readonly #calls = new Map<string, SignedCall>();

  constructor(draft: Draft) {
    this.#draft = draft;
    draft.echo = (kept) => {
      const calls = kept.map(({ signature }) => signature ?? null);
      return { ...this.#echo, ...(calls.some(Boolean) && { calls }) } as JsonObject;
    };
  }

  read(part: Part): void {
    const draft = this.#draft;
    if (part.type === "error") throw part.error;
    if (part.type !== "stream-start") draft.begun = true;
    // A tool that the provider runs itself, as `parameters` may ask, is no call for Baton to make.
    if ("providerExecuted" in part && part.providerExecuted) return;
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        if (part.type === "text-delta") draft.addText(part.delta);
        if (!part.providerMetadata) return;
        draft.grow(sizeOf(part.providerMetadata) - sizeOf(this.#echo.text));
        this.#echo.text = part.providerMetadata;
        return;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        this.#think(part);
        return;
      case "tool-input-start":
        this.#calls.set(part.id, this.#begin(part.id, part.toolName));
        return;
      case "tool-input-delta": {
        const call = this.#calls.get(part.id);
        draft.grow(part.delta.length);
        if (call) call.arguments += part.delta;
        return;
      }
      case "tool-call": {
        const call =
          this.#calls.get(part.toolCallId) ?? this.#begin(part.toolCallId, part.toolName);
        this.#calls.delete(part.toolCallId);
        draft.grow(part.input.length - call.arguments.length + sizeOf(part.providerMetadata));
        call.arguments = part.input;
        call.signature = part.providerMetadata as Json | undefined;
        return;
      }
      case "finish":
        this.#finish(part);
    }
  }

  #begin(id: string, name: string): SignedCall {
    const call = { id, name, arguments: "" };
    this.#draft.grow(JSON.stringify(call).length);
    this.#draft.calls.push(call);
    return call;
  }

  /** Only a block that is whole and signed is of use to the provider again. */
  #think(part: Extract<Part, { type: `reasoning-${"start" | "delta" | "end"}` }>): void {
    if (!this.#thoughts.has(part.id)) this.#draft.grow(part.id.length + 1);
    const thought = this.#thoughts.get(part.id) ?? { text: "" };
    this.#thoughts.set(part.id, thought);
    if (part.providerMetadata) {
      this.#draft.grow(sizeOf(part.providerMetadata) - sizeOf(thought.signature));
      thought.signature = part.providerMetadata;
    }
    if (part.type === "reasoning-delta") {
      thought.text += part.delta;
      this.#draft.addReasoning(part.delta);
    }
    if (part.type !== "reasoning-end") return;
    this.#thoughts.delete(part.id);
    const { text, signature } = thought;
    if (!signature) return;
    this.#echo.reasoning ??= [];
    this.#echo.reasoning.push({ text, signature });
  }

  #finish({ finishReason, usage }: Extract<Part, { type: "finish" }>): void {
    const { unified: reason, raw } = finishReason;
    if (usage.inputTokens.total !== undefined) {
      this.#draft.reported = {
        input_tokens: usage.inputTokens.total,
        // A stream that broke off has not counted all that it sent.
        output_tokens: reason === "interrupted" ? undefined : usage.outputTokens.total,
        cached_input_tokens: usage.inputTokens.cacheRead,
        cache_write_tokens: usage.inputTokens.cacheWrite,
      };
    }
    if (this.#draft.finished) return;
    if (reason === "interrupted") throw brokeOff();
    // The SDK calls "other" the reasons for which Gemini gives up, such as UNEXPECTED_TOOL_CALL.
    if (reason === "error" || (reason === "other" && raw)) {
      throw new Failure("endpoint_unavailable", `its reply ended with ${raw}`);
    }
    const cut = reason === "length" || this.#calls.size > 0;
    this.#draft.ending = reason === "content-filter" ? "filtered" : cut ? "length" : "stop";
  }
}

function sizeOf(signature: Signature | undefined): number {
  return JSON.stringify(signature)?.length ?? 0;
}
