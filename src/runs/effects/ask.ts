import { isDeepStrictEqual } from "node:util";
import { BatonError } from "../../api/errors.ts";
import type { RunPosition } from "../../api/event-type.ts";
import { NO_USAGE, type Usage } from "../../api/usage.ts";
import type {
  ChatRequest,
  Endpoint,
  Message,
  Model,
  Reply,
  Sending,
  Tokens,
} from "../../models/chat.ts";
import { type CompleteOptions, complete, MAX_ATTEMPTS } from "../../models/complete.ts";
import { endpointModel } from "../../models/protocols.ts";
import { splitReasoning } from "../../models/reasoning.ts";
import { costOf, estimatePrompt, replyCap } from "../../models/tokens.ts";
import { openEndpoint } from "../../tenants/config/endpoints.ts";
import { withImages } from "../files/images.ts";
import type { Conversation } from "../journal/conversation.ts";
import type { Recorded } from "../journal/journal.ts";
import { callerReplyKey, type Key } from "../journal/keys.ts";
import type { ModelCall } from "../spending/meter.ts";
import type { Attempt } from "./attempt.ts";
import type { EffectScope } from "./effect-scope.ts";
import { askWithFallback, type Chain } from "./fallback.ts";
import { wait } from "./wait.ts";

export interface AskOptions<Decision> {
  /** The name of an endpoint, or the run's caller, who writes an external policy's replies. */
  model: { endpoint: string } | "caller";
  place: RunPosition;
  /** How often this place was asked before, under other keys. Their text is replaced. */
  earlier?: number;
  /** A judge is no part of the agent: its text is not streamed, and the run's caps do not bind it. */
  judging?: true;
  /** Not called on a replay. */
  request(): ChatRequest;
  /** What the reply means, and what it adds to the conversation. Not called on a replay. */
  interpret(reply: Reply): Interpretation<Decision> | Promise<Interpretation<Decision>>;
}

export interface Interpretation<Decision> {
  decision: Decision;
  add?: Message[];
}

/** Asks a model. A failure throws and leaves `key` free, so the same key may be asked again. */
export function ask<Decision>(
  scope: EffectScope,
  conversation: Conversation,
  key: Key<Decision>,
  asking: AskOptions<Decision>,
): Promise<Recorded<Decision>> {
  const { attempt, services } = scope;
  const askModel = (model: Model, chain = { tried: 0, length: 1 }) =>
    askAndStore(scope, conversation, key, asking, model, chain);
  return attempt.compositeStep(key, async () => {
    // Waiting for the caller is not work, so the attempt may end meanwhile.
    if (asking.model === "caller") {
      await askModel(callerModel(attempt, key));
    } else {
      const name = asking.model.endpoint;
      await attempt.work(() =>
        askWithFallback(scope, name, asking.place, async (sealed, chain) => {
          const endpoint = await openEndpoint(services.vault, sealed);
          const model = await endpointModel(endpoint, services.fetch, services.models);
          await askModel(withImages(model, scope.files), chain);
        }),
      );
    }
    return attempt.record.get(key);
  });
}

/** Each request is metered by itself. A reply is stored before its call ends, as the meter expects. */
async function askAndStore<Decision>(
  { attempt, meter, publish }: EffectScope,
  conversation: Conversation,
  key: Key<Decision>,
  asking: AskOptions<Decision>,
  model: Model,
  { tried, length }: Chain,
): Promise<void> {
  const { endpoint } = model;
  const { place, judging } = asking;
  const request = asking.request();
  const askedAt = Date.now();
  // Text that streamed before a crash is replaced too, so the count goes on across crashes.
  const earlierAttempts =
    ((attempt.recoveries + (asking.earlier ?? 0)) * length + tried) * MAX_ATTEMPTS;

  const store = async (reply: Reply, count: number) => {
    const { decision: detail, add } = await asking.interpret(reply);
    const usage = endpoint ? priced(endpoint, reply.usage) : NO_USAGE;
    if (judging && endpoint) {
      const ms = attempt.record.settings.trace && Date.now() - askedAt;
      const event = { type: "judge.replied", usage, ms, endpoint: endpoint.name } as const;
      return attempt.append(key, { event, detail });
    }
    const offered = endpoint && request.functions;
    const functions = isDeepStrictEqual(offered, conversation.functions) ? undefined : offered;
    return attempt.append(key, {
      event: {
        type: "model.replied",
        ...place,
        text: reply.text,
        reasoning: reply.reasoning || undefined,
        finish_reason: reply.finish,
        attempt: earlierAttempts + count,
        usage,
        endpoint: endpoint?.name,
      },
      detail,
      conversation: add && { add, functions },
    });
  };
  const through = (sending: Sending, count: number) => {
    const sendAndStore = async () => {
      const reply = await sending.send();
      await attempt.work(() => store(reply, count));
      return reply;
    };
    if (!endpoint) return sendAndStore();
    const about = { ...place, endpoint: endpoint.name, judge: judging };
    return meter.spend({ key, about, ...estimates(endpoint, request, sending) }, sendAndStore);
  };
  /** By attempt. */
  const streamed: number[] = [];
  const onDelta: CompleteOptions["onDelta"] = ({ kind, text, attempt: count }) => {
    const offset = streamed[count] ?? 0;
    streamed[count] = offset + text.length;
    publish({
      type: "model.delta",
      run: attempt.record.id,
      at: new Date().toISOString(),
      ...place,
      ...(kind === "text" ? { text } : { text: "", reasoning: text }),
      attempt: earlierAttempts + count,
      offset,
    });
  };
  const onRetry: CompleteOptions["onRetry"] = ({ waitMs, error: { code, message }, ...retry }) => {
    const about = { ...place, ...retry, judge: judging, wait_ms: waitMs };
    attempt.emit({ event: { type: "model.retrying", ...about, error: { code, message } } });
  };
  await complete(model, request, {
    signal: attempt.signal,
    impatient: tried < length - 1,
    onDelta: judging ? undefined : onDelta,
    onRetry,
    through,
  });
}

function priced(endpoint: Endpoint, tokens: Tokens, model_calls = 1): Usage {
  return { ...NO_USAGE, ...tokens, model_calls, cost: costOf(endpoint, tokens) };
}

function estimates(
  endpoint: Endpoint,
  request: ChatRequest,
  sending: Sending,
): Pick<ModelCall, "prompt" | "most" | "spent"> {
  const input_tokens = estimatePrompt(request);
  return {
    prompt: priced(endpoint, { input_tokens, output_tokens: 0 }, 0),
    most: priced(endpoint, { input_tokens, output_tokens: replyCap(endpoint, request) }),
    spent() {
      const tokens = sending.used();
      return tokens && priced(endpoint, tokens);
    },
  };
}

/** The run's caller as its model, for `policy: "external"`. A request is a wait for the reply. */
function callerModel(attempt: Attempt, key: Key): Model {
  const send = async ({ messages }: ChatRequest): Promise<Reply> => {
    const answer = await wait(attempt, callerReplyKey(key), () => ({
      kind: "reply",
      messages: messages.map(({ role, content }) => ({ role, content })),
    }));
    if (answer.outcome !== "replied") {
      throw new BatonError(
        "wait_expired",
        "No reply came in time. Raise wait_seconds on the agent.",
      );
    }
    return {
      message: { role: "assistant", content: answer.reply },
      ...splitReasoning(answer.reply),
      finish: answer.finish_reason === "length" ? "length" : "stop",
      usage: { input_tokens: 0, output_tokens: 0 },
    };
  };
  return { prepare: (request) => ({ send: () => send(request), used: () => null }) };
}
