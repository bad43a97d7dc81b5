import type { TextMessage } from "../api/workflow-events.ts";
import { endpointOf } from "../runs/run-store.ts";
import { type ConductorContext, questionOf } from "./context.ts";
import type { Assignment } from "./faults.ts";
import { fitted, roomOf } from "./fit.ts";
import { workerIn } from "./pool.ts";
import type { Done } from "./prompts.ts";

/** A run does not know another agent's endpoint. If this is too much, the agent says so. */
const AGENT_ROOM = 16_000;

/** All that a worker sees of a step, within its window. An agent gets it as one message. */
export function brief(
  context: ConductorContext,
  assignment: Assignment,
  task: { subtask: string; seen: Done[] },
): TextMessage[] {
  const { effects, pool, prompts } = context;
  const worker = workerIn(pool, assignment.worker);
  const room =
    assignment.room ??
    ("model" in worker ? roomOf(endpointOf(effects.settings, worker.model)) : AGENT_ROOM);
  const question = questionOf(context, room);
  return fitted((clip) => {
    const briefing = {
      question: question(clip),
      seen: task.seen.map((done) => ({ task: clip(done.task), reply: clip(done.reply) })),
      subtask: clip(task.subtask),
    };
    if ("agent" in worker) return [{ role: "user", content: prompts.forAgent(briefing) }];
    const { instructions } = worker;
    const system: TextMessage[] = instructions ? [{ role: "system", content: instructions }] : [];
    return [...system, ...prompts.forModel(briefing)];
  }, room);
}
