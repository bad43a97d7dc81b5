import type { Conductor } from "../api/agents.ts";
import type { Baseline, FixedStep } from "../api/conductors.ts";
import { BatonError } from "../api/errors.ts";
import type { Json } from "../api/json.ts";
import type { Step } from "../api/workflow-events.ts";
import type { Effects } from "../runs/effects/effects.ts";
import type { ConductorContext } from "./context.ts";
import { ConductorHistory } from "./history.ts";
import { outputOf } from "./output.ts";
import { inOrder, stepsBefore } from "./plan.ts";
import { Planner } from "./planner.ts";
import { poolOf } from "./pool.ts";
import type { Prompts } from "./prompts.ts";
import { PROMPTS_1 } from "./prompts-1.ts";
import { runWorkflow } from "./workflow.ts";

/** The policy plans a workflow and workers carry it out, until the policy accepts their answer. */
export async function runConductor(effects: Effects, agent: Conductor): Promise<Json> {
  const prompts = promptsOf(agent);
  const context: ConductorContext = {
    effects,
    agent,
    prompts,
    pool: poolOf(agent, effects.settings),
    history: new ConductorHistory(effects, prompts.past),
    external: effects.settings.policy === "external",
  };
  return outputOf(context, await answerOf(context));
}

async function answerOf(context: ConductorContext): Promise<Json> {
  const { agent } = context;
  if (agent.workflow && agent.workflow !== "router") {
    return runWorkflow(context, 1, fixedSteps(context, agent.workflow));
  }
  const planner = new Planner(context);
  let answer = await runWorkflow(context, 1, await planner.plan());
  for (let round = 2; round <= agent.max_rounds; round++) {
    const steps = await planner.review(round, answer);
    if (steps.length === 0) break;
    answer = await runWorkflow(context, round, steps, answer);
  }
  return answer;
}

const VERSIONS: Prompts[] = [PROMPTS_1];

function promptsOf(agent: Conductor): Prompts {
  const prompts = VERSIONS[agent.prompt_version - 1];
  if (prompts) return prompts;
  const message = `This Baton has no prompt_version ${agent.prompt_version}. Save the agent with ${VERSIONS.length}.`;
  throw new BatonError("not_configured", message);
}

/** The workflow of a conductor that does not plan. The pool's first worker leads a baseline. */
function fixedSteps(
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
    case "cascade": {
      const cheap = stepsBefore(pool.length - 1);
      const strong = answer(cheap.length);
      if (cheap.length < 2) return [strong];
      return [
        ...cheap.map((worker) => ({ ...answer(worker), subtask: prompts.stateAnswer })),
        { ...strong, unless_agreed: cheap },
      ];
    }
    default: {
      const numbers = workflow.map(({ worker }) =>
        pool.findIndex(({ position }) => position === worker),
      );
      return workflow.map(({ subtask, access, unless_agreed }, step) => {
        // A stand-in might only agree with itself.
        const compares = unless_agreed?.every((earlier) => numbers[earlier] !== -1);
        return {
          // The first worker stands in for one that this run's pool lacks.
          worker: Math.max(0, numbers[step] ?? 0),
          subtask,
          access: access === "all" ? stepsBefore(step) : inOrder(access),
          ...(unless_agreed && compares && { unless_agreed: inOrder(unless_agreed) }),
        };
      });
    }
  }
}
