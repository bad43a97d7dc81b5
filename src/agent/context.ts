import type { ToolAgent } from "../api/agents.ts";
import type { Loader } from "../loader/loader.ts";
import type { Effects } from "../runs/effects.ts";
import { endpointOf } from "../runs/run-store.ts";
import type { SealedEndpoint } from "../tenants/admission.ts";
import { type Prompts, promptsOf } from "./prompts.ts";

/** What every part of a tool agent's run works with. */
export interface AgentContext {
  effects: Effects;
  agent: ToolAgent;
  prompts: Prompts;
  /** Ask anew each time: a server's tools may change in the middle of a run. */
  loader(): Promise<Loader>;
  /** Infinite until the endpoint refuses a request that `context_tokens` says should fit. */
  provenWindow: number;
}

export function contextOf(effects: Effects, agent: ToolAgent): AgentContext {
  return {
    effects,
    agent,
    prompts: promptsOf(agent),
    loader: () => effects.loader(agent.servers ?? null, agent.calling),
    provenWindow: Infinity,
  };
}

/** What the model is told at the end of a turn, with a warning if the next is its last. */
export function withTurnsLeft(
  { agent, prompts }: AgentContext,
  turn: number,
  text: string,
): string {
  return turn === agent.max_turns - 1 ? `${text}\n\n${prompts.lastTurn}` : text;
}

export function policyEndpoint({ effects, agent }: AgentContext): SealedEndpoint {
  return endpointOf(effects.settings, agent.model);
}
