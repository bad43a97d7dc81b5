import { BatonError } from "../api/errors.ts";
import type { Json } from "../api/json.ts";
import { textOf } from "../api/text.ts";
import type { Step } from "../api/workflow-events.ts";
import { announce, type ConductorContext } from "./context.ts";
import type { Done } from "./prompts.ts";
import { runStep } from "./step.ts";

/** Starts each step as soon as those that it sees are done, and gives the last one's output. */
export async function runWorkflow(
  context: ConductorContext,
  round: number,
  plan: Step[],
  previousAnswer: Json = null,
): Promise<Json> {
  const { prompts, external } = context;
  const { steps } = await announce(context, `round ${round} planned`, () => ({
    type: "workflow.planned",
    round,
    steps: plan,
  }));
  const previous: Done = { task: prompts.previousAnswer, reply: textOf(previousAnswer) };
  const results: Promise<Done & { output: Json }>[] = [];

  const carryOut = async ({ worker, subtask, access, previous_answer }: Step, step: number) => {
    const visible = await Promise.all(results.filter((_, earlier) => access.includes(earlier)));
    const seen = previous_answer ? [previous, ...visible] : visible;
    const final = step === steps.length - 1;
    const place = { round, step };
    const { output = null, error } = await runStep(context, {
      place,
      worker,
      subtask,
      seen,
      final,
    });
    if (error && (final || external)) {
      throw new BatonError(
        "step_failed",
        `Step ${step} of round ${round} failed. ${error.message}`,
      );
    }
    return { task: subtask, reply: error ? prompts.noReply : textOf(output), output };
  };

  for (const [at, step] of steps.entries()) results.push(carryOut(step, at));
  return (await Promise.all(results)).at(-1)?.output ?? null;
}
