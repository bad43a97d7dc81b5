import type { ToolAgent } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import type { Variable } from "../api/runs.ts";
import type { FunctionDefinition, Message } from "../models/chat.ts";
import { PROMPTS_1 } from "./prompts-1.ts";

export type LoadingFunction = "search_tools" | "load_server" | "load_tools";

/** Every word that the loop itself says to a model. A trained policy depends on them. */
export interface Prompts {
  system(agent: ToolAgent, index: string): Message[];
  /** For an agent with `examples`. */
  taskWithMatch(task: string, server: string): string;
  /** A later task, when servers that bear on it are not in the index. */
  taskWithServers(task: string, index: string): string;
  /** For `calling: "json"`. */
  functions: Record<LoadingFunction, Omit<FunctionDefinition, "name">>;
  observation(agent: ToolAgent, output: string, task: string): string;
  cutReply: string;
  emptyReply: string;
  repeated(failed: boolean): string;
  lastTurn: string;
  /** Stands in for the model's reply to a run that was cancelled or failed. */
  unfinished: string;
  interruptedCall: string;
  diverged: string;
  tooManyActions: string;
  /** After a cell that failed or was stopped, so that the model repeats none of them. */
  callsMade(calls: string[], unknown: string[]): string;
  compacted(earlier: { input: string; output: string }[], variables: Variable[]): string;
}

const VERSIONS: Prompts[] = [PROMPTS_1];

export function promptsOf(agent: ToolAgent): Prompts {
  const prompts = VERSIONS[agent.prompt_version - 1];
  if (prompts) return prompts;
  const message = `This Baton has no prompt_version ${agent.prompt_version}. Save the agent with ${VERSIONS.length}.`;
  throw new BatonError("not_configured", message);
}
