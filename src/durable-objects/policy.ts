import { runLoneCell, runToolAgent } from "../agent/loop.ts";
import { GATEWAY_AGENT } from "../api/agents.ts";
import type { Json } from "../api/json.ts";
import { runConductor } from "../conductor/loop.ts";
import { playAndGrade } from "../rewards/grade.ts";
import { runJob } from "../rewards/jobs.ts";
import type { Effects, Policy } from "../runs/effects.ts";

export const runPolicy: Policy = (effects) => playAndGrade(effects, () => play(effects));

/** The one place that knows both kinds of agent. */
async function play(effects: Effects): Promise<Json> {
  const { job } = effects.settings;
  if (job) return runJob(effects, job);
  const { agent } = effects.settings.config;
  switch (agent.kind) {
    case "tools":
      return (agent.name === GATEWAY_AGENT ? runLoneCell : runToolAgent)(effects, agent);
    case "conductor":
      return runConductor(effects, agent);
  }
}
