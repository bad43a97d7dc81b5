import type { Conductor } from "../api/agents.ts";
import type { Json } from "../api/json.ts";
import type { Effects } from "../runs/effects.ts";
import type { ConductorContext } from "./context.ts";
import { fixedSteps } from "./fixed.ts";
import { Planner } from "./planner.ts";
import { poolOf } from "./pool.ts";
import { promptsOf } from "./prompts.ts";
import { Recollection } from "./recollection.ts";
import { runWorkflow } from "./workflow.ts";

/** The policy plans a workflow and workers carry it out, until the policy accepts their answer. */
export async function runConductor(effects: Effects, agent: Conductor): Promise<Json> {
  const context: ConductorContext = {
    effects,
    agent,
    prompts: promptsOf(agent),
    pool: poolOf(agent, effects.settings),
    recollection: new Recollection(effects),
    external: effects.settings.policy === "external",
  };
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
