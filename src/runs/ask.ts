import { isDeepStrictEqual } from "node:util";
import { BatonError } from "../api/errors.ts";
import type { Place } from "../api/event-type.ts";
import { NO_USAGE, type Usage } from "../api/usage.ts";
import type { ChatRequest, Delta, Message, Reply } from "../models/chat.ts";
import { complete, MAX_ATTEMPTS } from "../models/complete.ts";
import { splitReasoning } from "../models/reasoning.ts";
import { costOf } from "../models/tokens.ts";
import type { Conversation } from "./conversation.ts";
import type { EffectScope } from "./effect-scope.ts";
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

/** Asks a model. A failure throws and is not recorded, so the same key may be asked again. */
export async function ask<Decision>(
  scope: EffectScope,
  conversation: Conversation,
  key: string,
  asking: Asking<Decision>,
): Promise<Decision> {
  const { attempt, meter } = scope;
  const { record } = attempt;
  const recorded = record.find(key);
  if (recorded) return record.journal.detail(recorded.seq);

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
    return decision;
  };

  if (asking.model === "policy" && record.settings.policy === "external") {
    const reply = await askCaller(scope, key, asking.request);
    return attempt.work(() => keep(reply, { usage: NO_USAGE }));
  }
  const name =
    asking.model === "policy" ? record.settings.config.agent.model : asking.model.endpoint;
  const call = async () => {
    const request = asking.request();
    const { reply, usage } = await askEndpoint(scope, name, asking, request);
    if (!asking.judging) return keep(reply, { usage, endpoint: name }, request.functions);
    const { decision } = await asking.interpret(reply);
    attempt.append(key, {
      event: { type: "judge.replied", endpoint: name, usage },
      detail: decision,
    });
    return decision;
  };
  return attempt.work(() => meter.spend(attempt.signal, call, !asking.judging));
}

/** Text that streamed before a crash is replaced too, so the count goes on across crashes. */
function attemptNumber(scope: EffectScope, asking: Asking<unknown>, attempt: number): number {
  return (scope.attempt.recoveries + (asking.earlier ?? 0)) * MAX_ATTEMPTS + attempt;
}

async function askEndpoint(
  scope: EffectScope,
  name: string,
  asking: Asking<unknown>,
  request: ChatRequest,
) {
  const { attempt, world } = scope;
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
  const reply = await complete(endpoint, request, {
    fetch: world.fetch,
    signal: attempt.signal,
    onDelta: asking.judging ? undefined : onDelta,
  });
  const cost = costOf(endpoint, reply.usage);
  return { reply, usage: { ...NO_USAGE, ...reply.usage, model_calls: 1, cost } };
}

async function askCaller(
  scope: EffectScope,
  key: string,
  request: () => ChatRequest,
): Promise<Reply> {
  const answer = await wait(scope.attempt, `${key} wait`, () => ({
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
