import { runLoneCell, runToolAgent } from "../agent/loop.ts";
import { GATEWAY_AGENT } from "../api/agents.ts";
import { runConductor } from "../conductor/loop.ts";
import type { Policy } from "../runs/effects.ts";

/** The one place that knows both kinds of agent. */
export const runPolicy: Policy = (effects) => {
  const { agent } = effects.settings.config;
  switch (agent.kind) {
    case "tools":
      return (agent.name === GATEWAY_AGENT ? runLoneCell : runToolAgent)(effects, agent);
    case "conductor":
      return runConductor(effects, agent);
  }
};
