import { BatonError } from "../api/errors.ts";
import { clipEnd } from "../api/text.ts";
import type { Step } from "../api/workflow-events.ts";
import { type Assigned, readAssignments } from "./assignments.ts";
import type { Literal } from "./literals.ts";
import type { PlanErrors } from "./prompts.ts";

const LISTS = ["model_id", "subtasks", "access_list"] as const;
export const MAX_REPLY_CHARACTERS = 1_000_000;

export interface PlanRules {
  /** The size of the pool. */
  workers: number;
  maxSteps: number;
  /** Whether there is an answer already: no steps accept it, and "all" includes it. */
  review: boolean;
}

/** The steps in a policy's reply. Throws `invalid_plan`, in words that the policy can act on. */
export function readPlan(reply: string, rules: PlanRules, errors: PlanErrors): Step[] {
  const assigned = listsIn(errors, reply);
  const workers = listOf(errors, assigned, "model_id");
  const subtasks = listOf(errors, assigned, "subtasks");
  const access = listOf(errors, assigned, "access_list");
  if (subtasks.length !== workers.length || access.length !== workers.length) {
    refuse(errors.unequal(workers.length, subtasks.length, access.length));
  }
  if (workers.length > rules.maxSteps) {
    refuse(errors.tooManySteps(workers.length, rules.maxSteps));
  }
  if (workers.length === 0 && !rules.review) refuse(errors.empty);
  return workers.map((worker, at) => ({
    worker: workerOf(errors, worker, rules.workers),
    subtask: subtaskOf(errors, subtasks[at], at),
    ...accessOf(errors, access[at], at, rules.review),
  }));
}

/** A router's reply names one worker, who gets the question as it is. */
export function readChoice(reply: string, workers: number, errors: PlanErrors): Step[] {
  const chosen = listOf(errors, listsIn(errors, reply), "model_id");
  if (chosen.length !== 1) refuse(errors.notOneWorker(chosen.length));
  return [{ worker: workerOf(errors, chosen[0], workers), subtask: "", access: [] }];
}

export function stepsBefore(step: number): number[] {
  return Array.from({ length: step }, (_, at) => at);
}

export function inOrder(steps: number[]): number[] {
  return [...new Set(steps)].sort((a, b) => a - b);
}

function listsIn(errors: PlanErrors, reply: string): Map<string, Assigned> {
  if (reply.length <= MAX_REPLY_CHARACTERS) return readAssignments(reply, LISTS, errors.syntax);
  refuse(errors.tooLong(MAX_REPLY_CHARACTERS));
}

function listOf(errors: PlanErrors, assigned: Map<string, Assigned>, name: string): Literal[] {
  const found = assigned.get(name);
  if (!found) refuse(errors.missing(name));
  if ("fault" in found) refuse(errors.unreadable(name, found.fault));
  if (!Array.isArray(found.value)) refuse(errors.notList(name, shown(found.value)));
  return found.value;
}

function workerOf(errors: PlanErrors, entry: Literal | undefined, workers: number): number {
  if (typeof entry === "number" && entry >= 0 && entry < workers) return entry;
  refuse(errors.unknownWorker(shown(entry), workers));
}

function subtaskOf(errors: PlanErrors, entry: Literal | undefined, step: number): string {
  if (typeof entry === "string") return entry;
  refuse(errors.badSubtask(step, shown(entry)));
}

function accessOf(
  errors: PlanErrors,
  entry: Literal | undefined,
  step: number,
  review: boolean,
): Pick<Step, "access" | "previous_answer"> {
  const items = entry === "all" ? [entry] : entry;
  if (!Array.isArray(items) || items.some((item) => item !== "all" && typeof item !== "number")) {
    refuse(errors.badAccess(step, shown(entry)));
  }
  const steps = items.filter((item) => typeof item === "number");
  const unseen = steps.find((seen) => seen < 0 || seen >= step);
  if (unseen !== undefined) refuse(errors.notEarlier(step, unseen));
  if (!items.includes("all")) return { access: inOrder(steps) };
  return { access: stepsBefore(step), ...(review && { previous_answer: true }) };
}

function shown(value: Literal | undefined): string {
  return clipEnd(JSON.stringify(value), 60);
}

function refuse(cause: string): never {
  throw new BatonError("invalid_plan", cause);
}
