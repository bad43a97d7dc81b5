import { isDeepStrictEqual } from "node:util";
import { BatonError } from "../api/errors.ts";
import type { Place } from "../api/event-type.ts";
import { NO_USAGE, type Usage } from "../api/usage.ts";
import type { ChatRequest, Delta, Message, Reply } from "../models/chat.ts";
import { complete, MAX_ATTEMPTS, type Sending } from "../models/complete.ts";
import { splitReasoning } from "../models/reasoning.ts";
import { replyCap } from "../models/request.ts";
import { costOf, estimatePrompt } from "../models/tokens.ts";
import type { Conversation } from "./conversation.ts";
import type { EffectScope } from "./effect-scope.ts";
import type { Recorded } from "./journal.ts";
import { callerReplyKey, type Key } from "./keys.ts";
import { endpointOf } from "./run-store.ts";
import { wait } from "./wait.ts";

export interface Asking<Decision> {
  /** The name of an endpoint, or "policy" for the agent's own model, which may be the caller. */
  model: { endpoint: string } | "policy";
  place: Place;
  /** How often this place was asked before, under other keys. Their text is replaced. */
  earlier?: number;
  /** A judge is no part of the agent: its text is not streamed, and the run's caps do not bind it. */
  judging?: true;
  /** Not called on a replay. */
  request(): ChatRequest;
  /** What the reply means, and what it adds to the conversation. Not called on a replay. */
  interpret(reply: Reply): Meaning<Decision> | Promise<Meaning<Decision>>;
}

export interface Meaning<Decision> {
  decision: Decision;
  add?: Message[];
}

/** Asks a model. A failure throws and leaves `key` free, so the same key may be asked again. */
export function ask<Decision>(
  scope: EffectScope,
  conversation: Conversation,
  key: Key<Decision>,
  asking: Asking<Decision>,
): Promise<Recorded<Decision>> {
  return scope.attempt.compositeStep(key, async () => {
    await askAndStore(scope, conversation, key, asking);
    return scope.attempt.record.get(key);
  });
}

/** A reply is stored before its call ends, so that the meter finds it paid for. */
async function askAndStore<Decision>(
  scope: EffectScope,
  conversation: Conversation,
  key: Key<Decision>,
  asking: Asking<Decision>,
): Promise<void> {
  const { attempt } = scope;
  const { record } = attempt;

  const keep = async (
    reply: Reply,
    spent: { usage: Usage; endpoint?: string },
    offered?: ChatRequest["functions"],
  ) => {
    const { decision, add } = await asking.interpret(reply);
    const functions = isDeepStrictEqual(offered, conversation.functions) ? undefined : offered;
    attempt.append(key, {
      event: {
        type: "model.replied",
        ...asking.place,
        text: reply.text,
        reasoning: reply.reasoning || undefined,
        finish_reason: reply.finish,
        attempt: attemptNumber(scope, asking, reply.attempt),
        ...spent,
      },
      detail: decision,
      conversation: add && { add, functions },
    });
  };

  if (asking.model === "policy" && record.settings.policy === "external") {
    const reply = await askCaller(scope, key, asking.request);
    return attempt.work(() => keep(reply, { usage: NO_USAGE }));
  }
  const name =
    asking.model === "policy" ? record.settings.config.agent.model : asking.model.endpoint;
  await attempt.work(() =>
    askEndpoint(scope, key, name, asking, async (reply, usage, { functions }) => {
      const spent = { usage, endpoint: name };
      if (asking.judging) {
        const { decision } = await asking.interpret(reply);
        attempt.append(key, { event: { type: "judge.replied", ...spent }, detail: decision });
      } else await keep(reply, spent, functions);
    }),
  );
}

/** Text that streamed before a crash is replaced too, so the count goes on across crashes. */
function attemptNumber(scope: EffectScope, asking: Asking<unknown>, attempt: number): number {
  return (scope.attempt.recoveries + (asking.earlier ?? 0)) * MAX_ATTEMPTS + attempt;
}

/** Each request is metered by itself. `keep` records the reply under `key`, with its usage. */
async function askEndpoint(
  scope: EffectScope,
  key: Key,
  name: string,
  asking: Asking<unknown>,
  keep: (reply: Reply, usage: Usage, request: ChatRequest) => Promise<void>,
): Promise<void> {
  const { attempt, meter, world } = scope;
  const request = asking.request();
  const sealed = endpointOf(attempt.record.settings, name);
  const endpoint = {
    ...sealed,
    api_key: sealed.api_key && (await world.vault.open(sealed.api_key)),
  };
  const onDelta = (delta: Delta) =>
    scope.publish({
      type: "model.delta",
      run: attempt.record.id,
      at: new Date().toISOString(),
      ...asking.place,
      ...(delta.kind === "text" ? { text: delta.text } : { text: "", reasoning: delta.text }),
      attempt: attemptNumber(scope, asking, delta.attempt),
    });
  const priced = (tokens: Reply["usage"], model_calls = 1): Usage => ({
    ...NO_USAGE,
    ...tokens,
    model_calls,
    cost: costOf(endpoint, tokens),
  });
  const input_tokens = estimatePrompt(request);
  const call = {
    key,
    about: { ...asking.place, endpoint: name, judge: asking.judging },
    prompt: priced({ input_tokens, output_tokens: 0 }, 0),
    most: priced({ input_tokens, output_tokens: replyCap(endpoint, request) }),
  };
  const through = ({ send, used }: Sending) => {
    const spent = () => {
      const tokens = used();
      return tokens && priced(tokens);
    };
    return meter.spend({ ...call, spent }, async () => {
      const reply = await send();
      await keep(reply, priced(reply.usage), request);
      return reply;
    });
  };
  await complete(endpoint, request, {
    fetch: world.fetch,
    signal: attempt.signal,
    onDelta: asking.judging ? undefined : onDelta,
    through,
  });
}

async function askCaller(scope: EffectScope, key: Key, request: () => ChatRequest): Promise<Reply> {
  const answer = await wait(scope.attempt, callerReplyKey(key), () => ({
    kind: "reply",
    messages: request().messages.map(({ role, content }) => ({ role, content })),
  }));
  if (answer.outcome !== "replied") {
    throw new BatonError("wait_expired", "No reply came in time. Raise wait_seconds on the agent.");
  }
  return {
    message: { role: "assistant", content: answer.reply },
    ...splitReasoning(answer.reply),
    finish: answer.finish_reason === "length" ? "length" : "stop",
    usage: { input_tokens: 0, output_tokens: 0 },
    attempt: 1,
  };
}
