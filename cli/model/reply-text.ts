import type { LlamaModel, Token } from "node-llama-cpp";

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

/** A character is at most four bytes, and a token at least one. */
const MAX_TOKENS_IN_CHARACTER = 4;

/** Takes one reply's tokens in order, and returns the whole characters that each completes. */
type TokenReader = (token: Token) => string;

export function tokenReader(model: LlamaModel): TokenReader {
  const { model: kind, tokens } = model.fileInfo.metadata.tokenizer.ggml;
  return kind === "gpt2" ? fromBytes(model, tokens) : fromLibrary(model);
}

/** A byte-level vocabulary spells the bytes that are not printable with letters from U+0100 on. */
const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173,
);

/**
 * For many byte-level vocabularies, SmolLM3's among them, llama.cpp drops a space that comes before
 * punctuation, so that `ls ./a` becomes `ls./a`. So the bytes are read from the vocabulary.
 */
function fromBytes(model: LlamaModel, spellings: readonly string[]): TokenReader {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return (token) => {
    const { normal, userDefined } = model.getTokenAttributes(token);
    const spelling = spellings[token] ?? "";
    if (userDefined) return decoder.decode() + spelling;
    if (!normal) return "";
    const bytes = Uint8Array.from(spelling, (letter) => {
      const code = letter.charCodeAt(0);
      return UNPRINTABLE[code - 256] ?? code;
    });
    return decoder.decode(bytes, { stream: true });
  };
}

function fromLibrary(model: LlamaModel): TokenReader {
  let previous: Token[] = [];
  let undecoded: Token[] = [];
  return (token) => {
    undecoded.push(token);
    const piece = model.detokenize(undecoded, false, previous);
    if (piece.endsWith("\uFFFD") && undecoded.length < MAX_TOKENS_IN_CHARACTER) return "";
    [previous, undecoded] = [undecoded, []];
    return piece;
  };
}
