import { estimateTokens } from "../models/tokens.ts";

/** The rendering with the most detail that fits. `render` gives less as `size` shrinks. */
export function fitting(tokens: number, largest: number, render: (size: number) => string): string {
  for (let size = largest; ; size = Math.floor(size * 0.7)) {
    const text = render(size);
    if (size <= 1 || estimateTokens(text) <= tokens) return text;
  }
}
