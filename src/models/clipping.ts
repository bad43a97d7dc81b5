import { clipMiddle } from "../api/text.ts";
import type { Message } from "./chat.ts";
import { estimateTokens } from "./tokens.ts";

/** Below this, the note that a text was clipped would be most of what is left. */
export const FEWEST_TOKENS = 48;

/** Tokenizers split text into about these pieces first, and no token spans two of them. */
const PIECE =
  /[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\p{L}\p{N}]?[\p{L}\p{M}]{1,16}|\p{N}{1,3}|[^\s\p{L}\p{N}]{1,16}/gu;
/** For those that split a little differently. */
const TOKENS_PER_PIECE = 0.9;
/** Ordinary text has about four characters to a token. */
const MOST_CHARACTERS_PER_TOKEN = 8;

/**
 * Errs on the low side, where `estimateTokens` errs on the high, so a prompt that is too long by
 * this count is sure not to fit. Some servers would take it all the same and drop part of it.
 */
export function leastTokens(messages: readonly Message[]): number {
  return messages.reduce((sum, { content }) => {
    const pieces = content.matchAll(PIECE).reduce((count) => count + 1, 0);
    return (
      sum +
      Math.floor(Math.max(pieces * TOKENS_PER_PIECE, content.length / MOST_CHARACTERS_PER_TOKEN))
    );
  }, 0);
}

/** The size to cut the largest down to, for the sum to be `budget`. */
export function levelOf(sizes: number[], budget: number): number {
  let left = budget;
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const level = Math.floor(left / (sizes.length - at));
    if (size > level) return level;
    left -= size;
  }
  return Infinity;
}

/** `most` must be at least `FEWEST_TOKENS`. */
export function clipToTokens(text: string, most: number): string {
  let clipped = text;
  for (let tokens = estimateTokens(text); tokens > most; tokens = estimateTokens(clipped)) {
    clipped = clipMiddle(text, Math.floor(clipped.length * Math.min(0.95, most / tokens)));
  }
  return clipped;
}
