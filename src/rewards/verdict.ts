import type { ErrorBody } from "../api/errors.ts";
import type { Reward } from "../api/grades.ts";

/** What a check, the tests or a judge made of one answer. */
export type Verdict = Omit<Reward, "value" | "rounds" | "usage">;

/** The failures that an agent brings on itself. Any other says nothing about the policy. */
const OWN_FAULTS = new Set([
  "max_turns",
  "stuck",
  "cut_reply",
  "empty_reply",
  "invalid_plan",
  "context_overflow",
  "run_limit_exceeded",
  "max_depth",
]);

export function isOwnFault({ code }: ErrorBody): boolean {
  return OWN_FAULTS.has(code);
}

/** Of a run or a round that came to no answer. */
export function verdictOnFailure(error: ErrorBody): Verdict {
  return isOwnFault(error) ? { score: 0, reason: error.message } : { score: null, error };
}
