import { paragraphs } from "../api/text.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import { estimateTokens } from "../models/tokens.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import { outputSchemaOf } from "../runs/output/typed-output.ts";
import { situationOf, todayOf } from "../runs/situation/situation.ts";
import type { PastTask } from "../runs/views/history.ts";
import { attachmentTexts } from "./attachments.ts";
import type { ConductorContext } from "./context.ts";
import { fitted, roomOf } from "./fit.ts";
import type { Assignment } from "./keys.ts";
import { workerIn } from "./pool.ts";

/** A run does not know another agent's endpoint. If this is too much, the agent says so. */
const AGENT_ROOM = 16_000;

/** The user, the app's context and the time, for a model. An agent is told them by its own run. */
export function situationText({
  effects: { settings, record },
  prompts,
}: ConductorContext): string {
  const today = settings.timezone && prompts.situation.today(todayOf(record));
  return paragraphs(situationOf(prompts.situation, settings), today);
}

/**
 * All that a worker sees of a step, within its window. An agent gets it as one message. The
 * question is never clipped, since an answer to a part of it would pass for an answer to all.
 */
export async function brief(
  context: ConductorContext,
  assignment: Assignment,
  task: {
    place: { round: number };
    worker: number;
    subtask: string;
    seen: PastTask[];
    final: boolean;
  },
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
  const schema = task.final && outputSchemaOf(effects.settings);
  const format = schema ? prompts.output.format(schema) : "";
  const instructions = "model" in worker && paragraphs(worker.instructions, situationText(context));
  // The estimate is high, so a long question may fit after all, and must not crowd out the rest.
  const tokens = Math.max(room, estimateTokens(text) + room / 4);
  const attached = "model" in worker ? await attachmentTexts(context, room) : [];
  return fitted((clip) => {
    const briefing = {
      question: { earlier: earlier(clip), text: paragraphs(text, ...attached.map(clip)) },
      seen: task.seen.map((done) => ({ task: clip(done.task), reply: clip(done.reply) })),
      subtask: clip(task.subtask),
    };
    const system: TextMessage[] = instructions ? [{ role: "system", content: instructions }] : [];
    const messages: TextMessage[] =
      "agent" in worker
        ? [{ role: "user", content: prompts.forAgent(briefing) }]
        : [...system, ...prompts.forModel(briefing)];
    const last = messages.at(-1) as TextMessage;
    return messages.with(-1, { ...last, content: paragraphs(last.content, format) });
  }, tokens);
}
