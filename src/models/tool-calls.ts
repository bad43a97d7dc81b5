import { type Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { ToolCall } from "./chat.ts";
import type { CallDelta } from "./chunk.ts";

export type SignedCall = ToolCall & { extra_content?: Json };

/** Joins the pieces of native tool calls, whose `index` may be absent or always 0. */
export class ToolCallJoiner {
  readonly #calls: SignedCall[] = [];
  readonly #latest = new Map<number | undefined, SignedCall>();

  add(delta: CallDelta): void {
    const call = this.#callFor(delta);
    const piece = delta.function?.arguments ?? "";
    call.id ||= delta.id ?? "";
    call.name ||= delta.function?.name ?? "";
    call.arguments += typeof piece === "string" ? piece : JSON.stringify(piece);
    if (delta.extra_content) call.extra_content = delta.extra_content;
  }

  #callFor(delta: CallDelta): SignedCall {
    const index = delta.index ?? undefined;
    const current = this.#latest.get(index);
    if (current && !beginsAnother(current, delta)) return current;
    const call = { id: "", name: "", arguments: "" };
    this.#calls.push(call);
    this.#latest.set(index, call);
    return call;
  }

  /** The calls, each with an id of its own; undefined if any is incomplete. */
  finish(): SignedCall[] | undefined {
    const ids = new Set([""]);
    for (const call of this.#calls) {
      if (!call.arguments.trim()) call.arguments = "{}";
      if (!call.name || !isJson(call.arguments)) return undefined;
      if (ids.has(call.id)) call.id = `call_${crypto.randomUUID().slice(0, 8)}`;
      ids.add(call.id);
    }
    return this.#calls;
  }
}

function beginsAnother(current: ToolCall, delta: CallDelta): boolean {
  if (delta.id && current.id) return delta.id !== current.id;
  // With no ids to go by: some endpoints repeat the name on every piece of one call.
  return Boolean(delta.function?.name && current.name) && isJson(current.arguments);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return !nestsDeeperThan(text, LIMITS.jsonDepth);
  } catch {
    return false;
  }
}
