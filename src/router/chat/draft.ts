import type { BodyOf, ModelDelta } from "../../api/events.ts";
import type { Chunk } from "./chunks.ts";
import { proseOf, proseSoFar } from "./prose.ts";

type Written = { reasoning: string; text: string };
const KINDS = ["reasoning", "text"] as const;

/**
 * The text of the model's latest reply, which may yet be taken back: the request may be retried,
 * or the answer refused. It has a step of the message to itself, so `reset-step` removes only it.
 */
export class Draft {
  readonly #send: (chunk: Chunk) => void;
  /** Undefined once the step has something in it that stays. */
  #shown: Written | undefined;
  readonly #open = new Set<keyof Written>();
  /** The live text so far of the sending that `of` names, and its length with the reasoning. */
  #live = { of: "", text: "", length: 0 };

  constructor(send: (chunk: Chunk) => void) {
    this.#send = send;
  }

  addLive(delta: ModelDelta): void {
    const of = [delta.turn, delta.round, delta.step, delta.attempt].join();
    if (of !== this.#live.of) {
      this.discard();
      this.#live = { of, text: "", length: 0 };
    }
    const live = this.#live;
    // After a gap, as at a reload, this may be the middle of a block of code.
    if (delta.offset !== live.length) return;
    const { text, reasoning = "" } = delta;
    live.length += text.length + reasoning.length;
    live.text = (live.text + text).trimStart();
    const from = this.#shown?.text.length ?? 0;
    this.#append("reasoning", reasoning);
    this.#append("text", proseSoFar(live.text, from).slice(from));
  }

  setReply({ text, reasoning = "" }: BodyOf<"model.replied">): void {
    this.#show({ reasoning, text: proseOf(text.trimStart()) });
  }

  setAnswer(text: string): void {
    this.#show({ reasoning: this.#shown?.reasoning ?? "", text });
    this.keep();
  }

  /** The model has acted on this reply, so it stays. */
  keep(): void {
    for (const kind of this.#open) this.#send({ type: `${kind}-end`, id: kind });
    this.#open.clear();
    this.#shown = undefined;
  }

  discard(): void {
    if (this.#open.size === 0) return;
    this.#send({ type: "reset-step" });
    this.#open.clear();
    this.#shown = { reasoning: "", text: "" };
  }

  #show(whole: Written): void {
    const shown = this.#shown;
    if (shown && !KINDS.every((kind) => whole[kind].startsWith(shown[kind]))) this.discard();
    for (const kind of KINDS) this.#append(kind, whole[kind].slice(this.#shown?.[kind].length));
  }

  #append(kind: keyof Written, delta: string): void {
    if (!this.#shown) this.#send({ type: "start-step" });
    this.#shown ??= { reasoning: "", text: "" };
    if (delta === "") return;
    if (!this.#open.has(kind)) this.#send({ type: `${kind}-start`, id: kind });
    this.#open.add(kind);
    this.#send({ type: `${kind}-delta`, id: kind, delta });
    this.#shown[kind] += delta;
  }
}
