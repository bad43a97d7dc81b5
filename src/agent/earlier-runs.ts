import { LIMITS } from "../api/limits.ts";
import { clipMiddle } from "../api/text.ts";
import type { Message } from "../models/chat.ts";
import { changeText } from "../runs/change-text.ts";
import {
  changesIn,
  digest,
  type Exchange,
  RUNS_RECALLED,
  textsOf,
  UNFINISHED,
} from "../runs/history.ts";
import type { RunRecord } from "../runs/run-record.ts";
import type { ActionResult } from "./actions.ts";
import { type AgentContext, policyEndpoint } from "./context.ts";
import { textOfResult } from "./functions.ts";
import { WORDING } from "./reading/wording.ts";

/** Of the context, what the runs of conductors may take. */
const UNSEEN_SHARE = 0.3;

/**
 * What the conversation lacks of the session, to go before a new task: how the last tool agent's
 * run ended if it gave no answer, and any runs of conductors since then.
 */
export async function catchUp(context: AgentContext): Promise<Message[]> {
  const unseen: Exchange[] = [];
  let closing: Message[] = [];
  for (const exchange of context.effects.history(RUNS_RECALLED)) {
    if (exchange.inConversation) {
      if (!exchange.completed) closing = await closeUnfinished(context, exchange);
      break;
    }
    unseen.push(exchange);
  }
  return [...closing, ...(await asMessages(context, unseen))];
}

async function closeUnfinished(context: AgentContext, { id }: Exchange): Promise<Message[]> {
  const { record } = context.effects.endedRun(id);
  const done = changeText(await context.effects.changes(record));
  const content = [UNFINISHED, done].filter(Boolean).join("\n");
  return [...missingResults(context, record), { role: "assistant", content }];
}

/** Endpoints refuse tool calls with no results, and some refuse two replies in a row. */
function missingResults({ effects, prompts }: AgentContext, record: RunRecord): Message[] {
  const last = effects.conversation.messages.at(-1);
  if (last?.role !== "assistant") return [];
  const turn = record.marks.findLast(({ type }) => type === "model.replied")?.key;
  if (!last.tool_calls?.length) {
    const inCell = record.find(`${turn} cell`) && !record.find(`${turn} cell finished`);
    return [{ role: "user", content: inCell ? WORDING.stoppedCell : WORDING.stopped }];
  }
  return last.tool_calls.map(({ id }, index) => {
    const key = `${turn} call ${index}`;
    const end = record.find(key);
    const result = end && textOfResult(record.journal.detail<ActionResult>(end.seq));
    const lack = record.find(`${key} sent 0`) ? prompts.interruptedCall : WORDING.unsentCall;
    const content = clipMiddle(result ?? lack, LIMITS.cellOutputCharacters);
    return { role: "tool", tool_call_id: id, content };
  });
}

async function asMessages(context: AgentContext, exchanges: Exchange[]): Promise<Message[]> {
  const tokens = policyEndpoint(context).context_tokens * UNSEEN_SHARE;
  const done = changeText(await changesIn(context.effects, exchanges));
  return digest(textsOf(exchanges), tokens).flatMap(({ task, reply }, at, all): Message[] => [
    { role: "user", content: task },
    { role: "assistant", content: done && at === all.length - 1 ? `${reply}\n\n${done}` : reply },
  ]);
}
