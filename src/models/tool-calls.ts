import { type Json, tryParse } from "../api/json.ts";
import type { ToolCall } from "./chat.ts";
import type { CallDelta } from "./chunk.ts";
import { literalOf, Unreadable, written } from "./literals.ts";

/** With whatever opaque value its provider wants back beside it. */
export type SignedCall = ToolCall & { signature?: Json };

/** Joins the pieces of Chat Completions' tool calls, whose `index` may be absent or always 0. */
export class ToolCallJoiner {
  readonly #calls: SignedCall[];
  /** By index, the latest call there; by index and id, that very call. */
  readonly #known = new Map<string, SignedCall>();

  constructor(calls: SignedCall[]) {
    this.#calls = calls;
  }

  add(delta: CallDelta): void {
    const given = delta.function?.arguments ?? "";
    const piece = typeof given === "string" ? given : JSON.stringify(given);
    const call = this.#callFor(delta, piece);
    call.id ||= delta.id ?? "";
    call.name ||= delta.function?.name ?? "";
    call.arguments += piece;
    if (delta.extra_content) call.signature = delta.extra_content;
    this.#known.set(`${delta.index}`, call).set(`${delta.index} ${call.id}`, call);
  }

  #callFor(delta: CallDelta, piece: string): SignedCall {
    const { index, id } = delta;
    const latest = typeof index === "number" ? this.#known.get(`${index}`) : this.#calls.at(-1);
    const current = (id && this.#known.get(`${index} ${id}`)) || latest;
    if (current && !beginsAnother(current, delta, piece)) return current;
    const call = { id: "", name: "", arguments: "" };
    this.#calls.push(call);
    return call;
  }
}

/** The calls, each with an id of its own and strict JSON, or what is wrong with one of them. */
export function checkedCalls(calls: SignedCall[]): SignedCall[] | Unreadable {
  const ids = new Set([""]);
  for (const call of calls) {
    if (!call.arguments.trim()) call.arguments = "{}";
    if (!call.name) return new Unreadable("it has no name");
    if (tryParse(call.arguments) === undefined) {
      const value = literalOf(call.arguments);
      if (value instanceof Unreadable) return value;
      call.arguments = written(value);
    }
    if (ids.has(call.id)) call.id = `call_${crypto.randomUUID().slice(0, 8)}`;
    ids.add(call.id);
  }
  return calls;
}

function beginsAnother(current: ToolCall, delta: CallDelta, piece: string): boolean {
  if (delta.id && current.id) return delta.id !== current.id;
  const name = delta.function?.name;
  if (!name || !current.name) return false;
  // With no ids to go by: some endpoints repeat the name on every piece of one call.
  return (
    name !== current.name || (piece.startsWith("{") && tryParse(current.arguments) !== undefined)
  );
}
