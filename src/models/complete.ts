import { setTimeout as sleep } from "node:timers/promises";
import { attempt as send } from "./attempt.ts";
import type { ChatOptions, ChatRequest, Endpoint, Reply } from "./chat.ts";
import { Draft } from "./draft.ts";
import { Failure, finalError } from "./failures.ts";
import { correctDialect, guessDialect, requestBody } from "./request.ts";

/** The most requests that one completion makes. */
export const MAX_ATTEMPTS = 4;
const FIRST_BACKOFF_MS = 400;
/** Rate limits are counted by the minute, so the last request comes over a minute after the first. */
const RATE_LIMIT = { pausesMs: [2000, 15_000], windowMs: 61_000, spreadMs: 5000 };
const LONGEST_RETRY_AFTER_MS = 60_000;

/** One of a completion's requests, before it is sent. */
export interface Sending {
  send(): Promise<Reply>;
  /** The tokens that it has used so far, by estimate. Null if the endpoint did no work for it. */
  used(): Reply["usage"] | null;
}

export interface CompleteOptions extends ChatOptions {
  /** Goes around each request, to meter it. */
  through?: (sending: Sending) => Promise<Reply>;
}

/** Asks a Chat Completions endpoint for one reply. */
export async function complete(
  endpoint: Endpoint,
  request: ChatRequest,
  options: CompleteOptions,
): Promise<Reply> {
  const { signal, onDelta, through = (sending) => sending.send() } = options;
  let dialect = guessDialect(endpoint);
  let limitedAt: number | undefined;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      const draft = new Draft(request, (piece) => onDelta?.({ ...piece, attempt }));
      const wire = { taken: false };
      return await through({
        async send() {
          await send(endpoint, requestBody(endpoint, request, dialect), draft, options, wire);
          return { ...draft.finish(endpoint), attempt };
        },
        used: () => (wire.taken || draft.begun ? draft.usage : null),
      });
    } catch (failure) {
      if (!(failure instanceof Failure)) throw failure;
      const corrected =
        failure.code === "endpoint_rejected" && correctDialect(dialect, failure.message);
      if (failure.status === 429) limitedAt ??= Date.now();
      const wait = corrected ? 0 : waitAfter(failure, attempt, limitedAt);
      if (attempt === MAX_ATTEMPTS || wait === null) throw finalError(endpoint, failure, attempt);
      dialect = corrected || dialect;
      await sleep(wait, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** Null if the request is not to be sent again. `limitedAt` is the time of the first 429. */
function waitAfter(failure: Failure, attempt: number, limitedAt = Date.now()): number | null {
  const { code, status, retryAfterMs } = failure;
  if (code !== "endpoint_unavailable") return null;
  if (retryAfterMs !== undefined) {
    return retryAfterMs > LONGEST_RETRY_AFTER_MS ? null : Math.max(0, retryAfterMs);
  }
  const jitter = 0.75 + Math.random() / 2;
  if (status !== 429) return FIRST_BACKOFF_MS * 2 ** (attempt - 1) * jitter;
  const pause = RATE_LIMIT.pausesMs[attempt - 1];
  if (pause !== undefined) return pause * jitter;
  const rest = Math.max(0, limitedAt + RATE_LIMIT.windowMs - Date.now());
  return rest + Math.random() * RATE_LIMIT.spreadMs;
}
