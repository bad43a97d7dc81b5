import type { EndpointConfig } from "../api/endpoints.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import { clipToTokens, FEWEST_TOKENS, levelOf } from "../models/clipping.ts";
import { estimateTokens, outputCap } from "../models/tokens.ts";

/** Marks a text of a prompt as one that may be shortened, and gives what to show of it. */
export type Clip = (text: string) => string;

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
