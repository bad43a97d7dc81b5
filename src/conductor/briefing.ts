import { paragraphs } from "../api/text.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import { estimateTokens } from "../models/tokens.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import type { PastTask } from "../runs/views/history.ts";
import { attachmentTexts } from "./attachments.ts";
import type { ConductorContext } from "./context.ts";
import { fitted, roomOf } from "./fit.ts";
import type { Assignment } from "./keys.ts";
import { workerIn } from "./pool.ts";

/** A run does not know another agent's endpoint. If this is too much, the agent says so. */
const AGENT_ROOM = 16_000;

/**
 * All that a worker sees of a step, within its window. An agent gets it as one message. The
 * question is never clipped, since an answer to a part of it would pass for an answer to all.
 */
export async function brief(
  context: ConductorContext,
  assignment: Assignment,
  task: { place: { round: number }; worker: number; subtask: string; seen: PastTask[] },
): Promise<TextMessage[]> {
  const { effects, pool, prompts, history } = context;
  const worker = workerIn(pool, assignment.worker);
  const room =
    assignment.room ??
    ("model" in worker ? roomOf(endpointOf(effects.settings, worker.model)) : AGENT_ROOM);
  const earlier = await history.earlier(room);
  const lacksTools = "model" in worker && "agent" in workerIn(pool, task.worker);
  const text = paragraphs(
    effects.input,
    await history.callsOfEarlierRuns(room),
    await history.callsBefore(task.place.round, room),
    lacksTools ? prompts.noTools : "",
  );
  // The estimate is high, so a long question may fit after all, and must not crowd out the rest.
  const tokens = Math.max(room, estimateTokens(text) + room / 4);
  const attached = "model" in worker ? await attachmentTexts(context, room) : [];
  return fitted((clip) => {
    const briefing = {
      question: { earlier: earlier(clip), text: paragraphs(text, ...attached.map(clip)) },
      seen: task.seen.map((done) => ({ task: clip(done.task), reply: clip(done.reply) })),
      subtask: clip(task.subtask),
    };
    if ("agent" in worker) return [{ role: "user", content: prompts.forAgent(briefing) }];
    const { instructions } = worker;
    const system: TextMessage[] = instructions ? [{ role: "system", content: instructions }] : [];
    return [...system, ...prompts.forModel(briefing)];
  }, tokens);
}
