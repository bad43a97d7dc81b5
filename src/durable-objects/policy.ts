import { runToolAgent } from "../agent/loop.ts";
import { runConductor } from "../conductor/loop.ts";
import type { Policy } from "../runs/effects.ts";

/** The one place that knows both kinds of agent. */
export const runPolicy: Policy = (effects) => {
  const { agent } = effects.settings.config;
  switch (agent.kind) {
    case "tools":
      return runToolAgent(effects, agent);
    case "conductor":
      return runConductor(effects, agent);
  }
};
