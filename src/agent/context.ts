import type { ToolAgent } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import type { Variable } from "../api/runs.ts";
import type { Loader } from "../loader/loader.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import type { SealedEndpoint } from "../tenants/admission/admission.ts";
import { CallLog } from "./checks/call-log.ts";
import { Repeats } from "./checks/repeats.ts";
import { Reruns } from "./checks/reruns.ts";
import { AgentLibrary } from "./library/agent-library.ts";
import { type Mode, modeOf } from "./mode.ts";
import type { Prompts } from "./prompts.ts";
import { PROMPTS_1 } from "./prompts-1.ts";
import { DATED_PROMPTS_1, PROMPTS_2 } from "./prompts-2.ts";

const VERSIONS: Prompts[] = [PROMPTS_1, PROMPTS_2];

/** What every part of a tool agent's run works with. */
export interface AgentContext {
  effects: Effects;
  agent: ToolAgent;
  /** The endpoint that would take over if the model got stuck. */
  larger?: string;
  mode: Mode;
  prompts: Prompts;
  /** Ask anew each time: a server's tools may change in the middle of a run. */
  loader(): Promise<Loader>;
  library: AgentLibrary;
  calls: CallLog;
  repeats: Repeats;
  reruns: Reruns;
  /** Infinite until the endpoint refuses a request that `context_tokens` says should fit. */
  provenWindow: { tokens: number };
}

export function contextOf(effects: Effects, agent: ToolAgent, larger?: string): AgentContext {
  const mode = modeOf(agent);
  const isDated = agent.prompt_version === 1 && effects.settings.timezone !== undefined;
  const prompts = isDated ? DATED_PROMPTS_1 : promptsOf(agent);
  const calls = new CallLog(effects.record);
  return {
    effects,
    agent,
    larger,
    mode,
    prompts,
    loader: async () =>
      (await effects.loader(agent.servers ?? null, mode.calling, prompts.loader)).forTask(
        effects.input,
      ),
    library: new AgentLibrary(effects, agent),
    calls,
    repeats: new Repeats(effects.record, calls),
    reruns: new Reruns(effects.record),
    provenWindow: { tokens: Infinity },
  };
}

function promptsOf(agent: ToolAgent): Prompts {
  const prompts = VERSIONS[agent.prompt_version - 1];
  if (prompts) return prompts;
  const message = `This Baton has no prompt_version ${agent.prompt_version}. Save the agent with ${VERSIONS.length}.`;
  throw new BatonError("not_configured", message);
}

/** What the model is told at the end of a turn, with a warning if the next is the run's last. */
export function withTurnsLeft(
  { agent, larger, prompts }: AgentContext,
  turn: number,
  text: string,
): string {
  return turn === agent.max_turns - 1 && !larger ? `${text}\n\n${prompts.lastTurn}` : text;
}

const LISTED_VARIABLES = 40;

/** The latest variables, for a model that cannot see the cells that made them. */
export function listedVariables({ variables }: Effects): Variable[] {
  return variables.index.summaries.slice(-LISTED_VARIABLES);
}

export function policyEndpoint({ effects, agent }: AgentContext): SealedEndpoint {
  return endpointOf(effects.settings, agent.model);
}
