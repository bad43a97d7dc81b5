import type { EndpointConfig } from "../api/endpoints.ts";
import { clipMiddle } from "../api/text.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import { estimateTokens, outputCap } from "../models/tokens.ts";

/** Marks a text of a prompt as one that may be shortened, and gives what to show of it. */
export type Clip = (text: string) => string;

/** Below this, the note that a text was clipped would be most of what is left. */
const FEWEST_TOKENS = 48;

/** The tokens that a prompt may have. */
export function roomOf(endpoint: EndpointConfig): number {
  const reply = Math.min(outputCap(endpoint), endpoint.context_tokens * 0.75);
  return Math.floor(endpoint.context_tokens - reply);
}

/**
 * Renders messages within `room` tokens. The longest texts are clipped to one length and the rest
 * stay whole. Together they get `share` of what the fixed words leave.
 */
export function fitted(
  render: (clip: Clip) => TextMessage[],
  room: number,
  share = 1,
): TextMessage[] {
  const sizes: number[] = [];
  const whole = render((text) => {
    sizes.push(estimateTokens(text));
    return text;
  });
  const total = sizes.reduce((sum, size) => sum + size, 0);
  // Each size was rounded up, which hides up to a token of the fixed words.
  const fixed = estimateTokens(whole) - total + sizes.length;
  const budget = (room - fixed) * share;
  if (total <= budget) return whole;
  const most = Math.max(FEWEST_TOKENS, levelOf(sizes, budget));
  return render((text) => clipToTokens(text, most));
}

/** The size to cut the largest down to, for the sum to be `budget`. */
function levelOf(sizes: number[], budget: number): number {
  let left = budget;
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const level = Math.floor(left / (sizes.length - at));
    if (size > level) return level;
    left -= size;
  }
  return Infinity;
}

function clipToTokens(text: string, most: number): string {
  let clipped = text;
  for (let tokens = estimateTokens(text); tokens > most; tokens = estimateTokens(clipped)) {
    clipped = clipMiddle(text, Math.floor(clipped.length * Math.min(0.95, most / tokens)));
  }
  return clipped;
}
