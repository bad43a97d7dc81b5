import { runToolAgent } from "../agent/loop.ts";
import { BatonError } from "../api/errors.ts";
import type { Policy } from "../runs/effects.ts";

/** The one place that knows both kinds of agent. */
export const runPolicy: Policy = (effects) => {
  const { agent } = effects.settings.config;
  switch (agent.kind) {
    case "tools":
      return runToolAgent(effects, agent);
    case "conductor":
      throw new BatonError("invalid_request", "Conductors cannot run yet.");
  }
};
