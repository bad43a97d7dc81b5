import type { LlamaContextSequence, SequenceEvaluateOptions, Token } from "node-llama-cpp";
import { tokenReader } from "./token-text.ts";

/** What OpenAI gives for a token that has no chance, since JSON has no infinity. */
const IMPOSSIBLE = -9999;

interface Candidate {
  token: string;
  logprob: number;
}

export interface TokenLogprobs extends Candidate {
  top_logprobs: Candidate[];
}

/**
 * Generates as `sequence.evaluate` does, and adds an entry to `into` for each token. At temperature
 * 0 the probabilities are the model's own. Above it they are those of the tokens that sampling kept.
 */
export async function* withLogprobs(
  sequence: LlamaContextSequence,
  input: Token[],
  options: SequenceEvaluateOptions,
  { top, into }: { top: number; into: TokenLogprobs[] },
): AsyncGenerator<Token> {
  const candidate = (token: Token, probability = 0): Candidate => ({
    token: tokenReader(sequence.model)(token),
    logprob: Math.max(IMPOSSIBLE, Math.log(probability)),
  });
  const steps = sequence.evaluateWithMetadata(input, { probabilities: true }, options);
  for await (const { token, probabilities } of steps) {
    // The map is in order, with the likeliest first.
    const likeliest = probabilities.entries().take(top);
    into.push({
      ...candidate(token, probabilities.get(token)),
      top_logprobs: Array.from(likeliest, (entry) => candidate(...entry)),
    });
    yield token;
  }
}
