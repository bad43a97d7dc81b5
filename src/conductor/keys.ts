import type { ErrorBody } from "../api/errors.ts";
import type { Step } from "../api/workflow-events.ts";
import type { Message } from "../models/chat.ts";
import { type FinishedChild, keyOf } from "../runs/journal/keys.ts";
import type { OutputReading } from "../runs/output/typed-output.ts";

// The keys of a conductor's steps, and the details that are stored under them. Both are stored formats.

/** What came of asking the policy. It is stored, so that no later version parses the past again. */
export type Proposal = { message?: Message } & ({ steps: Step[] } | { error: ErrorBody });

/** Who has a try at a step. */
export interface Assignment {
  worker: number;
  /** Fewer tokens than the worker was thought to have room for. */
  room?: number;
}

export interface FailedTry {
  worker: number;
  error: ErrorBody;
  /** The size of what the worker was sent. */
  tokens: number;
  /** Whether it had called tools by then. */
  acted: boolean;
}

export type Failure = { failed: FailedTry; next: Assignment | null };

export function roundKeys(round: number) {
  const name = `round ${round}`;
  return {
    started: keyOf<undefined, "round.started">(name),
    planned: keyOf<undefined, "workflow.planned">(`${name} planned`),
    proposal: (repairs: number) => keyOf<Proposal>(`${name}, plan ${repairs}`),
    rejected: (repairs: number) =>
      keyOf<undefined, "workflow.rejected">(`${name}, plan ${repairs} rejected`),
  };
}

/** A model's try at making the answer fit `output_schema`. From 0. */
export const rewriteKey = (nth: number) => keyOf<OutputReading>(`rewrite ${nth}`);

type StepPlace = { round: number; step: number };

export const stepKey = ({ round, step }: StepPlace) =>
  keyOf<undefined, "step.finished">(`round ${round}, step ${step}`);

/** One worker's try at a step. Tries count from 0. */
export function tryKeys(place: StepPlace, nth: number) {
  const name = `${stepKey(place)}, try ${nth}`;
  return {
    briefed: keyOf<undefined, "step.started">(`${name} briefed`),
    /** A model's reply, or the end of an agent's run. */
    outcome: keyOf<FinishedChild>(name),
    failed: keyOf<Failure, "step.failed">(`${name} failed`),
  };
}
