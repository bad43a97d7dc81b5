import type { UiMessage, UiMetadata, UiPart } from "../../api/ui-messages.ts";

type Written = "text" | "reasoning";
type OfCall<Type, Fields = object> = { type: Type; toolCallId: string } & Fields;
/** Without it, `useChat` takes a tool for one whose output the browser has to give. */
type Executed = { providerExecuted: boolean };

/** The chunks of the AI SDK's UI message stream that Baton sends. */
export type Chunk =
  | { type: "start"; messageId: string }
  | { type: "start-step" | "reset-step" }
  | { type: `${Written}-start` | `${Written}-end`; id: string }
  | { type: `${Written}-delta`; id: string; delta: string }
  | OfCall<"tool-input-available", Executed & { toolName: string; input: unknown; dynamic?: true }>
  | OfCall<"tool-output-available", Executed & { output: unknown }>
  | OfCall<"tool-output-error", Executed & { errorText: string }>
  | OfCall<"tool-output-denied">
  | OfCall<"tool-approval-request", { approvalId: string }>
  | { type: "tool-approval-response"; approvalId: string; approved: boolean; reason?: string }
  | { type: "file"; url: string; mediaType: string }
  | { type: "data-output"; data: unknown }
  | { type: "message-metadata"; messageMetadata: UiMetadata }
  | { type: "error"; errorText: string }
  | { type: "finish"; finishReason: "stop" | "tool-calls" | "other" };

/** Builds the message that `useChat` would build from the same chunks. */
export class MessageBuilder {
  readonly message: UiMessage;
  /** By the id of a text, a call or an approval. */
  readonly #parts = new Map<string, UiPart>();

  constructor(id: string) {
    this.message = { id, role: "assistant", parts: [] };
  }

  add(chunk: Chunk): unknown {
    const { parts } = this.message;
    const open = (id: string, part: UiPart) => parts.push(part) && this.#parts.set(id, part);
    const update = (id: string, fields: object) => Object.assign(this.#parts.get(id) ?? {}, fields);
    switch (chunk.type) {
      case "start-step":
        return parts.push({ type: "step-start" });
      case "reset-step":
        return parts.splice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
      case "text-start":
        return open(chunk.id, { type: "text", text: "", state: "streaming" });
      case "reasoning-start":
        return open(chunk.id, { type: "reasoning", id: chunk.id, text: "", state: "streaming" });
      case "text-delta":
      case "reasoning-delta":
        return update(chunk.id, { text: this.#parts.get(chunk.id)?.text + chunk.delta });
      case "text-end":
      case "reasoning-end":
        return update(chunk.id, { state: "done" });
      case "tool-input-available": {
        const { type: _, toolName, dynamic, ...call } = chunk;
        const named = dynamic ? { type: "dynamic-tool", toolName } : { type: `tool-${toolName}` };
        return open(call.toolCallId, { ...named, ...call, state: "input-available" });
      }
      case "tool-output-available":
      case "tool-output-error":
      case "tool-output-denied": {
        const { type, ...result } = chunk;
        return update(result.toolCallId, { ...result, state: type.slice("tool-".length) });
      }
      case "tool-approval-request": {
        const asked = { state: "approval-requested", approval: { id: chunk.approvalId } };
        return this.#parts.set(chunk.approvalId, update(chunk.toolCallId, asked) as UiPart);
      }
      case "tool-approval-response": {
        const { approvalId: id, approved, reason } = chunk;
        return update(id, { state: "approval-responded", approval: { id, approved, reason } });
      }
      case "file":
      case "data-output":
        return parts.push(chunk);
      case "message-metadata":
        return Object.assign(this.message, { metadata: chunk.messageMetadata });
      default:
        return undefined;
    }
  }
}
