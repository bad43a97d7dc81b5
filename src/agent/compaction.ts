import { clipMiddle, textOf } from "../api/text.ts";
import type { ChatRequest, Message } from "../models/chat.ts";
import { estimateTokens, outputCap } from "../models/tokens.ts";
import type { Exchange } from "../runs/effects.ts";
import { type AgentContext, policyEndpoint } from "./context.ts";
import { offeredFunctions } from "./functions.ts";
import type { OpenedTask } from "./opening.ts";

/** Of the room for messages, what a compaction keeps, so that the next is some turns away. */
const KEPT_TURNS_SHARE = 0.45;
const DIGEST_SHARE = 0.15;
const DIGEST_RUNS = 20;
const DIGEST_TEXT_CHARACTERS = 600;
const LISTED_VARIABLES = 40;

/**
 * The turn's request, after a compaction if it would not leave room for the reply. `tokens` is
 * the estimate for the two together. On a `lastTry`, whatever can go does.
 */
export async function fitRequest(
  context: AgentContext,
  turn: number,
  lastTry: boolean,
): Promise<{ request: ChatRequest; tokens: number }> {
  const { effects, agent, provenWindow } = context;
  const endpoint = policyEndpoint(context);
  const maxTokens = Math.min(outputCap(endpoint), Math.ceil(provenWindow / 4));
  const build = async () => {
    const functions = await offeredFunctions(context);
    const functionTokens = functions ? estimateTokens(JSON.stringify(functions)) : 0;
    const request = { messages: effects.conversation.prompt, functions, maxTokens };
    return {
      request,
      functionTokens,
      tokens: effects.conversation.tokens + functionTokens + maxTokens,
    };
  };
  const whole = await build();
  const window = Math.min(endpoint.context_tokens, provenWindow);
  if (whole.tokens <= window || effects.settings.policy === "external") return whole;
  const lasting = agent.loading === "eager" ? whole.functionTokens : 0;
  compact(context, turn, window - maxTokens - lasting, lastTry);
  return build();
}

/**
 * Keeps the task and its latest turns, and puts a short note in place of all else. No model is
 * asked: that would cost a call which could itself overflow, and the data is in the variables.
 */
function compact(
  { effects, prompts }: AgentContext,
  turn: number,
  tokens: number,
  lastTry: boolean,
): void {
  const { conversation, attempt } = effects;
  const { text = effects.input, told } = attempt.recorded<OpenedTask>("task") ?? {};
  const { today = "", system } = conversation;
  const isDated = today === system?.told?.today || text.includes(today);
  const input = isDated ? text : prompts.laterTask(text, { today });
  const fixed = estimateTokens(conversation.system?.messages ?? []) + estimateTokens(input);
  const room = tokens - fixed;
  // The estimate errs on the high side, so the endpoint may yet take the prompt as it is.
  if (room <= 0 && !lastTry) return;

  const variables = effects.variables.index.summaries.slice(-LISTED_VARIABLES);
  const note = prompts.compacted(
    digest(effects.history(DIGEST_RUNS), room * DIGEST_SHARE),
    variables,
  );
  const turns = latestTurns(conversation.messages, turn - 1, room * KEPT_TURNS_SHARE);
  const add: Message[] = [{ role: "user", content: `${note}\n\n${input}` }, ...turns];
  const before = conversation.tokens;
  const after = before - estimateTokens(conversation.messages) + estimateTokens(add);
  if (after >= before) return;
  effects.attempt.append(null, {
    event: { type: "context.compacted", tokens_before: before, tokens_after: after },
    // All that a later reader needs is here, since it starts from this event.
    conversation: { system: system ?? undefined, told: { tools: told?.tools ?? [], today }, add },
  });
}

/** Whole turns from the end, as many as fit. The very last is clipped to fit, not dropped. */
function latestTurns(messages: Message[], count: number, tokens: number): Message[] {
  const starts = messages.flatMap((message, at) => (message.role === "assistant" ? at : []));
  let from = messages.length;
  let spent = 0;
  for (const start of starts.reverse().slice(0, count)) {
    const turn = messages.slice(start, from);
    const cost = estimateTokens(turn);
    if (spent + cost > tokens) {
      if (spent > 0) break;
      return turn.map((message) => clipped(message, Math.max(0, tokens) / cost));
    }
    spent += cost;
    from = start;
  }
  return messages.slice(from);
}

function clipped(message: Message, share: number): Message {
  const limit = Math.max(200, Math.floor(message.content.length * share));
  return { ...message, content: clipMiddle(message.content, limit) };
}

/** Earlier tasks and their answers, the latest first to get a place. */
function digest(history: Exchange[], tokens: number) {
  const kept: { input: string; output: string }[] = [];
  let spent = 0;
  for (const exchange of history.reverse()) {
    const input = clipMiddle(exchange.input, DIGEST_TEXT_CHARACTERS);
    const output = clipMiddle(textOf(exchange.output), DIGEST_TEXT_CHARACTERS);
    spent += estimateTokens(input + output) + 10;
    if (spent > tokens) break;
    kept.unshift({ input, output });
  }
  return kept;
}
