import { BatonError, isBatonError } from "../api/errors.ts";
import type { Message, Reply, ToolCall } from "../models/chat.ts";
import { fitRequest } from "./compaction.ts";
import { type AgentContext, withTurnsLeft } from "./context.ts";
import { cellOf } from "./fences.ts";

/** What a reply asks for. It is stored, so that no later version parses the past again. */
export type Decision =
  | { kind: "answer"; text: string }
  | { kind: "cell"; code: string }
  | { kind: "calls"; calls: ToolCall[] }
  /** The reply was of no use, and the model has been told why. */
  | { kind: "again" };

const MAX_OVERFLOWS = 5;
/** How much smaller the next try is, after an endpoint has said that a request did not fit. */
const SHRINK = 0.7;

/** Asks the policy for its next move. */
export async function decide(context: AgentContext, turn: number): Promise<Decision> {
  const { effects } = context;
  const key = `turn ${turn}`;
  const recorded = effects.attempt.recorded<Decision>(key);
  if (recorded) return recorded;

  for (let overflows = 0; ; overflows++) {
    const lastTry = overflows === MAX_OVERFLOWS;
    const { request, tokens } = await effects.attempt.work(() =>
      fitRequest(context, turn, lastTry),
    );
    try {
      return await effects.ask(key, {
        model: "policy",
        place: { turn },
        request: () => request,
        interpret: (reply) => interpret(context, turn, reply),
      });
    } catch (error) {
      if (!isBatonError(error, "context_overflow")) throw error;
      if (lastTry) throw stillTooLong(error);
      context.provenWindow = Math.floor(SHRINK * Math.min(tokens, context.provenWindow));
    }
  }
}

function stillTooLong(cause: BatonError): BatonError {
  const fix =
    "Shorten the input or the instructions, load tools on demand, or use a larger context";
  return new BatonError(
    "context_overflow",
    `Even compacted, the prompt does not fit. ${fix}. ${cause.message}`,
  );
}

function interpret(
  context: AgentContext,
  turn: number,
  reply: Reply,
): { decision: Decision; add: Message[] } {
  const { agent, prompts } = context;
  // Calls that will get no results must stay out of the conversation.
  const { tool_calls: calls = [], ...message } = reply.message;
  const again = (why: string) => {
    const add: Message[] = [message, { role: "user", content: withTurnsLeft(context, turn, why) }];
    return { decision: { kind: "again" as const }, add };
  };
  if (reply.finish === "length") return again(prompts.cutReply);
  if (agent.calling === "json" && calls.length > 0) {
    return { decision: { kind: "calls", calls }, add: [reply.message] };
  }
  const code = agent.calling === "code" ? cellOf(reply.text) : null;
  if (code !== null) return { decision: { kind: "cell", code }, add: [message] };
  const text = reply.text.trim();
  return text ? { decision: { kind: "answer", text }, add: [message] } : again(prompts.emptyReply);
}
