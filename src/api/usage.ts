import * as z from "zod";

export const Usage = z.object({
  input_tokens: z.int(),
  output_tokens: z.int(),
  cached_input_tokens: z
    .int()
    .optional()
    .describe("The input tokens that came from a provider's cache, if any did."),
  cache_write_tokens: z
    .int()
    .optional()
    .describe("The input tokens that were written to that cache, if any were."),
  model_calls: z.int(),
  tool_calls: z.int(),
  /** In dollars. */
  cost: z.number(),
});
export type Usage = z.infer<typeof Usage>;

/** What a tenant's ledger adds up. The cache shows there only in the cost. */
export const Totals = Usage.omit({ cached_input_tokens: true, cache_write_tokens: true });
export type Totals = z.infer<typeof Totals>;

export const NO_USAGE: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  model_calls: 0,
  tool_calls: 0,
  cost: 0,
};

export function addUsage(a: Usage, b: Partial<Usage>): Usage {
  const read = (a.cached_input_tokens ?? 0) + (b.cached_input_tokens ?? 0);
  const written = (a.cache_write_tokens ?? 0) + (b.cache_write_tokens ?? 0);
  return {
    input_tokens: a.input_tokens + (b.input_tokens ?? 0),
    output_tokens: a.output_tokens + (b.output_tokens ?? 0),
    ...(read > 0 && { cached_input_tokens: read }),
    ...(written > 0 && { cache_write_tokens: written }),
    model_calls: a.model_calls + (b.model_calls ?? 0),
    tool_calls: a.tool_calls + (b.tool_calls ?? 0),
    cost: a.cost + (b.cost ?? 0),
  };
}

export function totalTokens(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens;
}
