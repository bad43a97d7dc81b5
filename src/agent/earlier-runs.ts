import { LIMITS } from "../api/limits.ts";
import { clipMiddle } from "../api/text.ts";
import type { Message } from "../models/chat.ts";
import { intentKey } from "../runs/journal/keys.ts";
import type { RunView } from "../runs/journal/run-record.ts";
import type { PastRun } from "../runs/journal/session-store.ts";
import { changeText } from "../runs/views/change-text.ts";
import { changesIn, digest, RUNS_RECALLED, textsOf } from "../runs/views/history.ts";
import { type AgentContext, policyEndpoint } from "./context.ts";
import { textOfResult } from "./functions.ts";
import { cellFinishedKey, cellKey, nativeCallKey, skillCellKey, turnOf } from "./keys.ts";

/** Of the context, what the runs of conductors may take. */
const UNSEEN_SHARE = 0.3;

/**
 * What the conversation lacks of the session, to go before a new task: how the last tool agent's
 * run ended if it gave no answer, and any runs of conductors since then.
 */
export async function catchUp(context: AgentContext): Promise<Message[]> {
  const unseen: PastRun[] = [];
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

async function closeUnfinished(context: AgentContext, { id }: PastRun): Promise<Message[]> {
  const { record } = context.effects.endedRun(id);
  const done = changeText(context.prompts.past, await context.effects.changes(record));
  const content = [context.prompts.past.unfinished, done].filter(Boolean).join("\n");
  return [...missingResults(context, record), { role: "assistant", content }];
}

/** Endpoints refuse tool calls with no results, and some refuse two replies in a row. */
export function missingResults({ effects, prompts }: AgentContext, record: RunView): Message[] {
  const last = effects.conversation.messages.at(-1);
  if (last?.role !== "assistant") return [];
  const turn = turnOf(record.entries.findLast(({ type }) => type === "model.replied")?.key ?? null);
  if (!last.tool_calls?.length) {
    const inCell = record.find(cellKey(turn)) && !record.find(cellFinishedKey(turn));
    return [{ role: "user", content: inCell ? prompts.stoppedCell : prompts.stopped }];
  }
  return last.tool_calls.map(({ id }, index) => {
    const key = nativeCallKey(turn, index);
    const end = record.find(key);
    const result = end && textOfResult(end.detail);
    const begun = record.find(intentKey(key)) ?? record.find(skillCellKey(key));
    const lack = begun ? prompts.interruptedCall : prompts.unsentCall;
    const content = clipMiddle(result ?? lack, LIMITS.cellOutputCharacters);
    return { role: "tool", tool_call_id: id, content };
  });
}

async function asMessages(context: AgentContext, exchanges: PastRun[]): Promise<Message[]> {
  const tokens = policyEndpoint(context).context_tokens * UNSEEN_SHARE;
  const done = changeText(context.prompts.past, await changesIn(context.effects, exchanges));
  return digest(context.prompts.past, textsOf(context.prompts.past, exchanges), tokens).flatMap(
    ({ task, reply }, at, all): Message[] => [
      { role: "user", content: task },
      { role: "assistant", content: done && at === all.length - 1 ? `${reply}\n\n${done}` : reply },
    ],
  );
}
