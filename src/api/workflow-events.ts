import * as z from "zod";
import { ErrorBody } from "./errors.ts";
import { event } from "./event-type.ts";
import { Json } from "./json.ts";

export const Step = z.object({
  /** By its number in the run's pool. */
  worker: z.int(),
  subtask: z.string(),
  /** The earlier steps that it sees, in order. */
  access: z.array(z.int()),
  /** Set when it also sees the answer of the round before. */
  previous_answer: z.literal(true).optional(),
  /** Earlier steps whose answer, if they agree on it, takes the place of this step's. */
  unless_agreed: z.array(z.int()).optional(),
});
export type Step = z.infer<typeof Step>;

export const TextMessage = z.object({
  role: z.enum(["system", "user", "assistant"]),
  content: z.string(),
});
export type TextMessage = z.infer<typeof TextMessage>;

/** Rounds count from 1, and steps from 0. */
const round = z.int();
const step = { round, step: z.int(), worker: z.int() };
const messages = z.array(TextMessage);

export const WORKFLOW_EVENTS = [
  event("round.started", { round, messages }).describe(
    "A conductor asks its model for a plan. `messages` are what the model's conversation gains.",
  ),
  event("workflow.rejected", { round, error: ErrorBody, messages }).describe(
    "No valid plan came. `messages` ask for a repair, or are empty if none is left.",
  ),
  event("workflow.planned", { round, steps: z.array(Step) }).describe(
    "The plan, as steps of `{worker, subtask, access, previous_answer?, unless_agreed?}`. A review that accepts the answer has no such event.",
  ),
  event("step.started", {
    ...step,
    model: z.string().optional(),
    agent: z.string().optional(),
    final: z.boolean(),
    messages,
  }).describe(
    "One try at a step began. `messages` are all that the worker sees, and `final` marks the step that gives the round's answer.",
  ),
  event("step.failed", { ...step, error: ErrorBody, next_worker: z.int().nullable() }).describe(
    "That try failed. `next_worker` gets the next, unless it is null.",
  ),
  event("step.finished", {
    ...step,
    output: Json.optional(),
    error: ErrorBody.optional(),
    agreed: z.literal(true).optional(),
  }).describe(
    "The step ended, with `error` if every try failed. With `agreed` it never started, and `worker` and `output` are those of the first of the steps that agreed.",
  ),
] as const;
