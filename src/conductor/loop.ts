import type { Conductor } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import type { Json } from "../api/json.ts";
import type { Effects } from "../runs/effects.ts";
import type { ConductorContext } from "./context.ts";
import { fixedSteps } from "./fixed.ts";
import { Planner } from "./planner.ts";
import { poolOf } from "./pool.ts";
import type { Prompts } from "./prompts.ts";
import { PROMPTS_1 } from "./prompts-1.ts";
import { Recollection } from "./recollection.ts";
import { runWorkflow } from "./workflow.ts";

/** The policy plans a workflow and workers carry it out, until the policy accepts their answer. */
export async function runConductor(effects: Effects, agent: Conductor): Promise<Json> {
  const prompts = promptsOf(agent);
  const context: ConductorContext = {
    effects,
    agent,
    prompts,
    pool: poolOf(agent, effects.settings),
    recollection: new Recollection(effects, prompts.past),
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

const VERSIONS: Prompts[] = [PROMPTS_1];

function promptsOf(agent: Conductor): Prompts {
  const prompts = VERSIONS[agent.prompt_version - 1];
  if (prompts) return prompts;
  const message = `This Baton has no prompt_version ${agent.prompt_version}. Save the agent with ${VERSIONS.length}.`;
  throw new BatonError("not_configured", message);
}
