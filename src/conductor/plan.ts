import { BatonError } from "../api/errors.ts";
import { clipEnd } from "../api/text.ts";
import type { Step } from "../api/workflow-events.ts";
import { type Assigned, readAssignments } from "./assignments.ts";
import type { Literal } from "./literals.ts";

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
export function readPlan(reply: string, rules: PlanRules): Step[] {
  const assigned = listsIn(reply);
  const workers = listOf(assigned, "model_id");
  const subtasks = listOf(assigned, "subtasks");
  const access = listOf(assigned, "access_list");
  if (subtasks.length !== workers.length || access.length !== workers.length) {
    const lengths = `model_id has ${workers.length}, subtasks ${subtasks.length} and access_list ${access.length}`;
    refuse(`The lists must have the same length, one entry for each step, but ${lengths}.`);
  }
  if (workers.length > rules.maxSteps) {
    refuse(`The plan has too many steps: ${workers.length}. Use at most ${rules.maxSteps}.`);
  }
  if (workers.length === 0 && !rules.review) refuse("The lists are empty. Plan at least one step.");
  return workers.map((worker, at) => ({
    worker: workerOf(worker, rules.workers),
    subtask: subtaskOf(subtasks[at], at),
    ...accessOf(access[at], at, rules.review),
  }));
}

/** A router's reply names one worker, who gets the question as it is. */
export function readChoice(reply: string, workers: number): Step[] {
  const chosen = listOf(listsIn(reply), "model_id");
  if (chosen.length !== 1) refuse(`model_id must hold one worker, but it has ${chosen.length}.`);
  return [{ worker: workerOf(chosen[0], workers), subtask: "", access: [] }];
}

export function stepsBefore(step: number): number[] {
  return Array.from({ length: step }, (_, at) => at);
}

export function inOrder(steps: number[]): number[] {
  return [...new Set(steps)].sort((a, b) => a - b);
}

function listsIn(reply: string): Map<string, Assigned> {
  if (reply.length <= MAX_REPLY_CHARACTERS) return readAssignments(reply, LISTS);
  refuse(`The reply is longer than ${MAX_REPLY_CHARACTERS} characters. Reason more briefly.`);
}

function listOf(assigned: Map<string, Assigned>, name: string): Literal[] {
  const found = assigned.get(name);
  if (!found) refuse(`${name} is missing. Write it as ${name} = [...].`);
  if ("fault" in found) refuse(`${name} cannot be read: ${found.fault}.`);
  if (!Array.isArray(found.value)) refuse(`${name} must be a list, not ${shown(found.value)}.`);
  return found.value;
}

function workerOf(entry: Literal | undefined, workers: number): number {
  if (typeof entry === "number" && entry >= 0 && entry < workers) return entry;
  const known = workers === 1 ? "the number 0" : `numbers from 0 to ${workers - 1}`;
  refuse(`model_id names the unknown worker ${shown(entry)}. Use ${known}.`);
}

function subtaskOf(entry: Literal | undefined, step: number): string {
  if (typeof entry === "string") return entry;
  refuse(`subtasks[${step}] must be a string, not ${shown(entry)}.`);
}

function accessOf(
  entry: Literal | undefined,
  step: number,
  review: boolean,
): Pick<Step, "access" | "previous_answer"> {
  const items = entry === "all" ? [entry] : entry;
  if (!Array.isArray(items) || items.some((item) => item !== "all" && typeof item !== "number")) {
    const forms = '[], ["all"] or a list of earlier steps';
    refuse(`access_list[${step}] must be ${forms}, not ${shown(entry)}.`);
  }
  const steps = items.filter((item) => typeof item === "number");
  const unseen = steps.find((seen) => seen < 0 || seen >= step);
  if (unseen !== undefined) {
    const fix = step === 0 ? "The first step's entry is []" : "Steps count from 0";
    refuse(`access_list[${step}] names step ${unseen}, which is not an earlier step. ${fix}.`);
  }
  if (!items.includes("all")) return { access: inOrder(steps) };
  return { access: stepsBefore(step), ...(review && { previous_answer: true }) };
}

function shown(value: Literal | undefined): string {
  return clipEnd(JSON.stringify(value), 60);
}

function refuse(cause: string): never {
  throw new BatonError("invalid_plan", cause);
}
