import type { LlamaModel, Token } from "node-llama-cpp";
import { type TokenReader, tokenReader } from "./token-text.ts";

/** Turns a reply's tokens into text as they come, up to the first stop string. */
export class ReplyText {
  readonly #read: TokenReader;
  readonly #stops: string[];
  readonly #emit: (text: string) => void;
  /** Text that may turn out to be the beginning of a stop string. */
  #withheld = "";

  constructor(model: LlamaModel, stops: string[], emit: (text: string) => void) {
    this.#read = tokenReader(model);
    this.#stops = stops;
    this.#emit = (text) => text && emit(text);
  }

  /** Returns whether a stop string has appeared. */
  add(token: Token): boolean {
    const text = this.#withheld + this.#read(token);
    const stop = Math.min(...this.#stops.map((stop) => text.indexOf(stop)).filter((at) => at >= 0));
    const stopped = Number.isFinite(stop);
    const settled = stopped ? stop : this.#settledLength(text);
    this.#emit(text.slice(0, settled));
    this.#withheld = stopped ? "" : text.slice(settled);
    return stopped;
  }

  end(): void {
    this.#emit(this.#withheld);
  }

  #settledLength(text: string): number {
    let at = 0;
    while (at < text.length && !this.#stops.some((stop) => stop.startsWith(text.slice(at)))) at++;
    return at;
  }
}
