import type { LlamaModel, Token } from "node-llama-cpp";

/** A character is at most four bytes, and a token at least one. */
const MAX_TOKENS_IN_CHARACTER = 4;

/** Takes one reply's tokens in order, and returns the whole characters that each completes. */
export type TokenReader = (token: Token) => string;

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
