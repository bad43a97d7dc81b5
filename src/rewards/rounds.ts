import type { ErrorBody } from "../api/errors.ts";
import type { Reward } from "../api/grades.ts";
import type { Json } from "../api/json.ts";
import type { StoredEntry } from "../runs/journal/journal.ts";
import type { RunView } from "../runs/journal/run-record.ts";
import { agentOf } from "../runs/journal/run-store.ts";
import { isOwnFault, type Verdict, verdictOnFailure } from "./verdict.ts";

/** The paper scales the first round's reward by this when it trains for recursion. */
const FIRST_ROUND_DISCOUNT = 0.25;
/** A judge's score from which a conductor's answer counts as right. */
const PASS = 0.5;

interface Round {
  planned: boolean;
  /** Why the round has no plan or no answer, or what was down while it ran. */
  error?: ErrorBody;
  answer?: { output: Json };
}

/** The Conductor's reward: 0 for no valid plan, 0.5 for a wrong answer and 1 for a right one. */
export async function rewardRounds(
  record: RunView,
  failure: ErrorBody | null,
  assess: (output: Json, round: number) => Promise<Verdict>,
): Promise<Reward> {
  const agent = agentOf(record.settings);
  const recursive = agent?.kind === "conductor" && agent.max_rounds > 1;
  const rounds: NonNullable<Reward["rounds"]> = [];
  let standing: Reward = { value: null, score: null, error: failure ?? undefined };
  for (const [round, { planned, error, answer }] of roundsOf(record, failure)) {
    let own = standing;
    if (error) own = rewardOf(verdictOnFailure(error), planned);
    else if (answer) own = rewardOf(await assess(answer.output, round), true);
    const discount = recursive && round === 1 ? FIRST_ROUND_DISCOUNT : 1;
    rounds.push({ round, value: own.value, discounted: own.value && own.value * discount });
    // In serving, a review that cannot be read leaves the answer as it was.
    if (failure || error?.code !== "invalid_plan") standing = own;
  }
  return { ...standing, rounds };
}

/** For a verdict on the run as a whole, which says nothing of its rounds. */
export function rewardWhole({ entries }: RunView, verdict: Verdict): Reward {
  return rewardOf(
    verdict,
    entries.some(({ type }) => type === "workflow.planned"),
  );
}

function rewardOf(verdict: Verdict, planned: boolean): Reward {
  if (verdict.score === null) return { value: null, ...verdict };
  return { value: planned ? (verdict.score >= PASS ? 1 : 0.5) : 0, ...verdict };
}

const ROUND_EVENTS = [
  "round.started",
  "workflow.planned",
  "workflow.rejected",
  "step.finished",
] as const;

const isOfRound = (entry: StoredEntry): entry is StoredEntry<(typeof ROUND_EVENTS)[number]> =>
  ROUND_EVENTS.some((type) => type === entry.type);

/** A round with neither an error nor an answer accepted the answer before it. */
function roundsOf({ entries }: RunView, failure: ErrorBody | null): Map<number, Round> {
  const rounds = new Map<number, Round>();
  let current: Round = { planned: false };
  let finalStep = -1;
  for (const entry of entries) {
    // A repaired review that accepts the answer leaves no event but the reply.
    if (entry.type === "model.replied" && !current.planned) current.error = undefined;
    if (!isOfRound(entry)) continue;
    const { event } = entry;
    current = rounds.get(event.round) ?? { planned: false };
    rounds.set(event.round, current);
    if (event.type === "workflow.rejected") current.error = event.error;
    if (event.type === "workflow.planned") {
      current.planned = true;
      finalStep = event.steps.length - 1;
    }
    if (event.type !== "step.finished") continue;
    if (!event.error && event.step === finalStep) current.answer = { output: event.output ?? null };
    const decides = event.error && (!isOwnFault(event.error) || (failure && !current.error));
    if (decides) current.error = event.error;
  }
  // A step's own error says more than the run's `step_failed`.
  if (failure && failure.code !== "step_failed" && (!current.error || !isOwnFault(failure))) {
    current.error = failure;
  }
  return rounds;
}
