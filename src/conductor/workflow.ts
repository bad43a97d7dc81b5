import { BatonError } from "../api/errors.ts";
import type { Json } from "../api/json.ts";
import { textOf } from "../api/text.ts";
import type { Step } from "../api/workflow-events.ts";
import type { PastTask } from "../runs/views/history.ts";
import type { ConductorContext } from "./context.ts";
import { roundKeys } from "./keys.ts";
import { workerIn } from "./pool.ts";
import { type FinishedStep, runStep, settleByAgreement } from "./step.ts";

/** Starts each step as soon as those that it sees are done, and gives the last one's output. */
export async function runWorkflow(
  context: ConductorContext,
  round: number,
  plan: Step[],
  previousAnswer: Json = null,
): Promise<Json> {
  const { effects, pool, prompts, external } = context;
  const planned = await effects.step(roundKeys(round).planned, () => ({
    event: { type: "workflow.planned", round, steps: plan },
  }));
  const { steps } = planned.event;
  const previous: PastTask = { task: prompts.previousAnswer, reply: textOf(previousAnswer) };
  const bearsOnAnswer = new Set([steps.length - 1]);
  for (const step of bearsOnAnswer) {
    const { access = [], unless_agreed = [] } = steps[step] ?? {};
    for (const earlier of [...access, ...unless_agreed]) bearsOnAnswer.add(earlier);
  }
  const compared = new Set(steps.flatMap(({ unless_agreed = [] }) => unless_agreed));
  const results: Promise<PastTask & { finished: FinishedStep }>[] = [];
  const resultsOf = (some: number[]) => Promise.all(results.filter((_, at) => some.includes(at)));

  const carryOut = async (own: Step, step: number) => {
    const { worker, subtask, access, previous_answer, unless_agreed } = own;
    const visible = await resultsOf(access);
    const seen = previous_answer ? [previous, ...visible] : visible;
    const final = step === steps.length - 1;
    const place = { round, step };
    const others =
      unless_agreed && (await resultsOf(unless_agreed)).map(({ finished }) => finished);
    const finished =
      (others && (await settleByAgreement(context, place, others))) ??
      (await runStep(context, {
        place,
        worker,
        subtask,
        seen,
        final,
        compared: compared.has(step),
      }));
    const { output = null, error } = finished;
    // An agent's step that no later one sees is there for what it does, and nobody would report it.
    const isLost = "agent" in workerIn(pool, worker) && !bearsOnAnswer.has(step);
    if (error && (final || external || isLost)) {
      throw new BatonError(
        "step_failed",
        `Step ${step} of round ${round} failed. ${error.message}`,
      );
    }
    return { task: subtask, reply: error ? prompts.noReply : textOf(output), finished };
  };

  for (const [at, step] of steps.entries()) results.push(carryOut(step, at));
  return (await Promise.all(results)).at(-1)?.finished.output ?? null;
}
