import type { Conductor } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import type { Done } from "../runs/history.ts";
import type { Worker } from "./pool.ts";
import { PROMPTS_1 } from "./prompts-1.ts";

/** An earlier question with its answer, or a subtask with its worker's reply. */
export type { Done };

export interface Question {
  text: string;
  earlier: Done[];
}

/** All that a worker is told. */
export interface Briefing {
  question: Question;
  seen: Done[];
  subtask: string;
}

/** Every word that a conductor says to a model. A trained policy depends on them. */
export interface Prompts {
  planner(agent: Conductor, pool: Worker[]): string;
  router(agent: Conductor, pool: Worker[]): string;
  question(question: Question): string;
  repair(cause: string): string;
  review(answer: string): string;
  forModel(briefing: Briefing): TextMessage[];
  forAgent(briefing: Briefing): string;
  /** Stands in for the reply of a step that no worker could do. */
  noReply: string;
  /** The subtask under which the answer of the round before is shown. */
  previousAnswer: string;
  /** The subtasks of the baselines. */
  critique: string;
  revise: string;
  aggregate: string;
}

const VERSIONS: Prompts[] = [PROMPTS_1];

export function promptsOf(agent: Conductor): Prompts {
  const prompts = VERSIONS[agent.prompt_version - 1];
  if (prompts) return prompts;
  const message = `This Baton has no prompt_version ${agent.prompt_version}. Save the agent with ${VERSIONS.length}.`;
  throw new BatonError("not_configured", message);
}
