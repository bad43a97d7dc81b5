import { LIMITS } from "../api/limits.ts";
import { clipMiddle } from "../api/text.ts";

const LIMIT = LIMITS.cellOutputCharacters;
const PIECE_BYTES = 65_536;

/** What a cell prints. However much that is, only its two ends are held. */
export class Output {
  readonly #decoder = new TextDecoder();
  #text = "";
  #length = 0;

  write(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      this.#add(this.#decoder.decode(bytes.subarray(at, at + PIECE_BYTES), { stream: true }));
    }
  }

  #add(text: string): void {
    this.#length += text.length;
    this.#text += text;
    if (this.#text.length > 4 * LIMIT) {
      this.#text = this.#text.slice(0, LIMIT) + this.#text.slice(-LIMIT);
    }
  }

  /** The printed text, then errors and notices, which get their room first. */
  render(notes: string[]): string {
    const share = Math.floor((LIMIT * 0.75) / notes.length);
    const ending = notes.map((note) => `${clipMiddle(note, share)}\n`).join("");
    if (!ending) return clipMiddle(this.#text, LIMIT, this.#length);
    const printed = clipMiddle(this.#text, LIMIT - ending.length - 1, this.#length);
    return printed === "" || printed.endsWith("\n") ? printed + ending : `${printed}\n${ending}`;
  }
}
