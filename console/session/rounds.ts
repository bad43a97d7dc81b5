import type { Event } from "../../src/api/events.ts";
import type { Round, RunView } from "./views.ts";

type WorkflowEvent = Extract<Event, { type: `${"round" | "workflow" | "step"}.${string}` }>;

export function isOfWorkflow(event: { type: string }): event is WorkflowEvent {
  return /^(round|workflow|step)\./.test(event.type);
}

/** A fixed workflow has no `round.started`, so any event may open a round. */
export function roundOf(run: RunView, number: number): Round {
  const known = run.items.findLast((item) => item.type === "round");
  if (known?.round === number) return known;
  const round: Round = { type: "round", round: number, rejections: [], steps: [] };
  run.items.push(round);
  return round;
}

export function addToRound(run: RunView, event: WorkflowEvent): void {
  const round = roundOf(run, event.round);
  if (event.type === "workflow.rejected") round.rejections.push(event.error);
  if (event.type === "workflow.planned") {
    round.steps = event.steps.map((step) => ({ ...step, failures: [] }));
  }
  const step = "step" in event && round.steps[event.step];
  if (!step) return;
  if (event.type === "step.started") Object.assign(step, { started: event, reply: undefined });
  if (event.type === "step.failed") step.failures.push(event);
  if (event.type === "step.finished") step.finished = event;
}
