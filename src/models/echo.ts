import type { Json, JsonObject } from "../api/json.ts";
import type { AssistantMessage, Endpoint } from "./chat.ts";
import type { MessageDelta } from "./chunk.ts";
import type { SignedCall } from "./tool-calls.ts";

/** A signature holds for the model and the protocol that made it, so both are in the name. */
export function providerOf({ base_url, model, protocol = "openai" }: Endpoint): string {
  return `${protocol === "openai" ? "" : `${protocol} `}${new URL(base_url).host}/${model}`;
}

/** The opaque fields of an earlier reply, if this provider made it. */
export function echoFor(provider: string, { echo }: AssistantMessage): JsonObject {
  return echo?.provider === provider ? echo.fields : {};
}

/** Gathers the opaque fields of a Chat Completions reply that its provider wants back in later requests. */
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

  finish(calls: SignedCall[], offeredTools: boolean): JsonObject {
    const fields: JsonObject = {};
    if (this.#details.length > 0) fields.reasoning_details = this.#details;
    if (this.#extra) fields.extra_content = this.#extra;
    // Reasoning is long, and only a conversation with tools ever has to send it back.
    const wanted = offeredTools || calls.length > 0;
    if (this.#reasoning && wanted) fields.reasoning_content = this.#reasoning;
    if (calls.some((call) => call.signature)) {
      fields.tool_calls = calls.map(({ signature }) =>
        signature ? { extra_content: signature } : null,
      );
    }
    return fields;
  }
}
