import type { EscalationReason } from "../api/agents.ts";
import { BatonError, type ErrorCode, isBatonError } from "../api/errors.ts";
import type { Message } from "../models/chat.ts";
import { changeText } from "../runs/views/change-text.ts";
import { type AgentContext, contextOf, listedVariables } from "./context.ts";
import { missingResults } from "./earlier-runs.ts";
import { ESCALATION_KEY, turnOf } from "./keys.ts";

/** A model has got as far as it will. The run escalates if it can, and fails with this if not. */
export class Stuck extends BatonError {
  readonly reason: EscalationReason;

  constructor(reason: EscalationReason, message: string, code: ErrorCode = "stuck") {
    super(code, message);
    this.reason = reason;
  }
}

/** Stores the hand-over to the larger model, or throws `error` on if that is not due. */
export async function escalate(context: AgentContext, error: unknown): Promise<void> {
  const { effects, larger } = context;
  const reason = reasonOf(error);
  if (!larger || !reason) throw error;
  await effects.step(ESCALATION_KEY, async () => {
    const reply = effects.record.entries.findLast(({ type }) => type === "model.replied");
    const turn = turnOf(reply?.key ?? null) + 1;
    return {
      event: { type: "run.escalated", reason, model: larger, turn },
      conversation: { add: await handOver(context) },
    };
  });
}

/** The same run with the larger model, which has `max_turns` of its own, and its first turn. */
export function afterEscalation({ effects, agent }: AgentContext): [AgentContext, number] {
  const { model, turn } = effects.record.get(ESCALATION_KEY).event;
  const max_turns = turn - 1 + agent.max_turns;
  return [contextOf(effects, { ...agent, model, max_turns }), turn];
}

function reasonOf(error: unknown): EscalationReason | undefined {
  if (error instanceof Stuck) return error.reason;
  return isBatonError(error, "context_overflow") ? "context" : undefined;
}

/** Roles must alternate, and every native call must have a result. */
async function handOver(context: AgentContext): Promise<Message[]> {
  const { effects, prompts } = context;
  const calls = changeText(prompts.past, await effects.changes(effects.record));
  const variables = listedVariables(effects);
  const note: Message = { role: "user", content: prompts.escalation.takeOver(calls, variables) };
  const last = effects.conversation.messages.at(-1);
  if (last?.role === "assistant" && !last.tool_calls?.length) return [note];
  const givingUp: Message = { role: "assistant", content: prompts.escalation.givingUp };
  return [...missingResults(context, effects.record), givingUp, note];
}
