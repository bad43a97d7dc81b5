import type { Baseline, FixedStep } from "../api/conductors.ts";
import type { Step } from "../api/workflow-events.ts";
import type { ConductorContext } from "./context.ts";
import { inOrder, stepsBefore } from "./plan.ts";

/** The workflow of a conductor that does not plan. The pool's first worker leads a baseline. */
export function fixedSteps(
  { pool, prompts }: ConductorContext,
  workflow: Exclude<Baseline, "router"> | FixedStep[],
): Step[] {
  const answer = (worker: number): Step => ({ worker, subtask: "", access: [] });
  const after = (steps: number, subtask: string): Step => ({
    worker: 0,
    subtask,
    access: stepsBefore(steps),
  });
  switch (workflow) {
    case "single":
      return [answer(0)];
    case "self_reflection":
      return [answer(0), after(1, prompts.critique), after(2, prompts.revise)];
    case "mixture_of_agents":
      return [...[...pool.keys()].map(answer), after(pool.length, prompts.aggregate)];
    default:
      return workflow.map(({ worker, subtask, access }, step) => {
        const number = pool.findIndex(({ position }) => position === worker);
        return {
          // The first worker stands in for one that this run's pool lacks.
          worker: Math.max(0, number),
          subtask,
          access: access === "all" ? stepsBefore(step) : inOrder(access),
        };
      });
  }
}
