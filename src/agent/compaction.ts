import { BatonError } from "../api/errors.ts";
import { clipMiddle } from "../api/text.ts";
import type { ChatRequest, Message } from "../models/chat.ts";
import { clipToTokens, FEWEST_TOKENS, leastTokens } from "../models/clipping.ts";
import { estimateTokens, outputCap } from "../models/tokens.ts";
import { imageParts } from "../runs/files/images.ts";
import { changeText, RECORD_CHARACTERS } from "../runs/views/change-text.ts";
import { changesIn, digest, RUNS_RECALLED, textsOf } from "../runs/views/history.ts";
import { type AgentContext, listedVariables, policyEndpoint } from "./context.ts";
import { offeredFunctions } from "./functions.ts";
import { TASK_KEY } from "./keys.ts";

/** Shares of the room for messages. A compaction leaves some free, so that the next is turns away. */
const SHARE = { all: 0.75, turns: 0.45, digest: 0.5, answers: 0.1, oneTask: 0.25, record: 0.05 };
/** JSON takes more tokens than prose. */
const RECORD_CHARACTERS_PER_TOKEN = 1.5;
const ANSWER_TOKENS = 200;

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
  const maxTokens = Math.min(outputCap(endpoint), Math.ceil(provenWindow.tokens / 4));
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
  const window = Math.min(endpoint.context_tokens, provenWindow.tokens);
  if (whole.tokens <= window || effects.settings.policy === "external") return whole;
  const lasting = context.mode.opensWith === "everything" ? whole.functionTokens : 0;
  const cannotFit = ({ request }: typeof whole) =>
    leastTokens(request.messages) > endpoint.context_tokens;
  await compact(context, turn, window - maxTokens - lasting, lastTry || cannotFit(whole));
  const compacted = await build();
  if (!cannotFit(compacted)) return compacted;
  throw new BatonError(
    "context_overflow",
    `Even compacted, the prompt has over ${leastTokens(compacted.request.messages)} tokens, and the endpoint "${agent.model}" has context_tokens ${endpoint.context_tokens}. Shorten the input or the instructions, or raise context_tokens if the model has the room.`,
  );
}

/**
 * Keeps the task and its latest turns, and puts a short note in place of all else. No model is
 * asked: that would cost a call which could itself overflow, and the data is in the variables.
 */
async function compact(
  context: AgentContext,
  turn: number,
  tokens: number,
  lastTry: boolean,
): Promise<void> {
  const { effects, prompts } = context;
  const { conversation, record } = effects;
  const { text = effects.input, told } = record.find(TASK_KEY)?.detail ?? {};
  const { today = "", system } = conversation;
  const isDated = today === system?.told?.today || text.includes(today);
  const input = isDated ? text : prompts.laterTask(text, { today });
  const fixed = estimateTokens(conversation.system?.messages ?? []) + estimateTokens(input);
  const room = tokens - fixed;
  // The estimate errs on the high side, so the endpoint may yet take the prompt as it is.
  if (room <= 0 && !lastTry) return;

  const note = await noteOf(context, Math.max(0, room));
  const turnTokens = Math.min(room * SHARE.turns, room * SHARE.all - estimateTokens(note));
  const turns = latestTurns(conversation.messages, turn - 1, turnTokens);
  const add: Message[] = [
    { role: "user", content: `${note}\n\n${input}`, ...imageParts(effects.files.attached) },
    ...turns,
  ];
  const before = conversation.tokens;
  const after = before - estimateTokens(conversation.messages) + estimateTokens(add);
  if (after >= before) return;
  effects.emit({
    event: { type: "context.compacted", tokens_before: before, tokens_after: after },
    // All that a later reader needs is here, since it starts from this event.
    conversation: { system: system ?? undefined, told: { tools: told?.tools ?? [], today }, add },
  });
}

/** Earlier tasks and answers, the calls that must not be made again, and the variables. */
async function noteOf({ effects, prompts }: AgentContext, room: number): Promise<string> {
  const exchanges = effects.history(RUNS_RECALLED).toArray();
  const past = textsOf(prompts.past, exchanges).map(({ task, reply }) => ({
    task: clipToTokens(task, Math.max(FEWEST_TOKENS, room * SHARE.oneTask)),
    reply: clipToTokens(reply, ANSWER_TOKENS),
  }));
  const earlier = digest(prompts.past, past, room * SHARE.digest, room * SHARE.answers);
  const characters = Math.min(
    2 * RECORD_CHARACTERS,
    room * SHARE.record * RECORD_CHARACTERS_PER_TOKEN,
  );
  const calls = [
    prompts.past.earlierTasks(
      changeText(prompts.past, await changesIn(effects, exchanges), characters),
    ),
    prompts.past.thisTask(
      changeText(prompts.past, await effects.changes(effects.record), characters),
    ),
  ];
  return prompts.compacted(
    earlier.map(({ task, reply }) => ({ input: task, output: reply })),
    listedVariables(effects),
    calls.filter(Boolean).join("\n"),
  );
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
