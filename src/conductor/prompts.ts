import type { Conductor } from "../api/agents.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import type { FileWords } from "../runs/files/wording.ts";
import type { OutputWords } from "../runs/output/wording.ts";
import type { SituationWords } from "../runs/situation/wording.ts";
import type { PastWords } from "../runs/views/change-text.ts";
import type { PastTask } from "../runs/views/history.ts";
import type { Worker } from "./pool.ts";
import type { SyntaxWords } from "./syntax-words.ts";

export interface Question {
  text: string;
  earlier: PastTask[];
}

/** All that a worker is told. */
export interface Briefing {
  question: Question;
  seen: PastTask[];
  subtask: string;
}

/** What is wrong with a plan, in words that the policy can act on. `shown` is a value as written. */
export interface PlanErrors {
  cut: string;
  tooLong(characters: number): string;
  missing(list: string): string;
  unreadable(list: string, fault: string): string;
  /** Gives `unreadable` its `fault`. */
  syntax: SyntaxWords;
  notList(list: string, shown: string): string;
  unequal(workers: number, subtasks: number, access: number): string;
  tooManySteps(steps: number, most: number): string;
  empty: string;
  notOneWorker(chosen: number): string;
  unknownWorker(shown: string, workers: number): string;
  badSubtask(step: number, shown: string): string;
  badAccess(step: number, shown: string): string;
  notEarlier(step: number, named: number): string;
}

/** The words that a conductor's models see at one prompt version. A trained policy depends on them. */
export interface Prompts {
  past: PastWords;
  situation: SituationWords;
  output: OutputWords;
  files: FileWords;
  planErrors: PlanErrors;
  planner(agent: Conductor, pool: Worker[]): string;
  router(agent: Conductor, pool: Worker[]): string;
  question(question: Question): string;
  repair(cause: string): string;
  review(answer: string): string;
  forModel(briefing: Briefing): TextMessage[];
  forAgent(briefing: Briefing): string;
  /** Stands in for the reply of a step that no worker could do. */
  noReply: string;
  /** For a model that stands in for an agent, and would otherwise report the agent's work as done. */
  noTools: string;
  /** Follows a reply of which a later step sees only the start. */
  cutNote: string;
  /** The subtask under which the answer of the round before is shown. */
  previousAnswer: string;
  /** The subtasks of the baselines. */
  critique: string;
  revise: string;
  aggregate: string;
  stateAnswer: string;
}
