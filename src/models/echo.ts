import type { Json, JsonObject } from "../api/json.ts";
import type { AssistantMessage, Endpoint } from "./chat.ts";
import type { MessageDelta } from "./chunk.ts";
import type { SignedCall } from "./tool-calls.ts";

/** A signature holds for the model that made it, so the model is part of the provider's name. */
export function providerOf(endpoint: Endpoint): string {
  return `${new URL(endpoint.base_url).host}/${endpoint.model}`;
}

/** Gathers the opaque fields of a reply that its provider wants back in later requests. */
export class EchoCollector {
  readonly #details: JsonObject[] = [];
  #extra: Json | undefined;
  #reasoning = "";

  add(delta: MessageDelta): void {
    for (const detail of delta.reasoning_details ?? []) this.#addDetail(detail);
    this.#extra = delta.extra_content ?? this.#extra;
    this.#reasoning += delta.reasoning_content ?? "";
  }

  /** OpenRouter streams a block of reasoning in fragments, the signature last. */
  #addDetail(detail: JsonObject): void {
    const last = this.#details.at(-1);
    const field = detail.type === "reasoning.summary" ? "summary" : "text";
    const continues = last && last.type === detail.type && last.index === detail.index;
    if (!continues || last.signature || detail.type === "reasoning.encrypted") {
      this.#details.push(detail);
      return;
    }
    const joined = `${last[field] ?? ""}${detail[field] ?? ""}`;
    Object.assign(last, detail, { [field]: joined });
  }

  finish(endpoint: Endpoint, calls: SignedCall[], offeredTools: boolean): AssistantMessage["echo"] {
    const fields: JsonObject = {};
    if (this.#details.length > 0) fields.reasoning_details = this.#details;
    if (this.#extra) fields.extra_content = this.#extra;
    // Reasoning is long, and only a conversation with tools ever has to send it back.
    const wanted = offeredTools || calls.length > 0;
    if (this.#reasoning && wanted) fields.reasoning_content = this.#reasoning;
    if (calls.some((call) => call.extra_content)) {
      fields.tool_calls = calls.map(({ extra_content }) =>
        extra_content ? { extra_content } : null,
      );
    }
    return Object.keys(fields).length > 0 ? { provider: providerOf(endpoint), fields } : undefined;
  }
}
