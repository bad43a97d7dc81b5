import { setTimeout as sleep } from "node:timers/promises";
import type { BatonError } from "../api/errors.ts";
import type { ChatRequest, Model, Piece, Reply, Sending } from "./chat.ts";
import { Failure, finalError } from "./failures.ts";

/** The most requests that one completion makes. */
export const MAX_ATTEMPTS = 4;
const FIRST_BACKOFF_MS = 400;
/** Rate limits are counted by the minute, so the last request comes over a minute after the first. */
const RATE_LIMIT = { pausesMs: [2000, 15_000], windowMs: 61_000, spreadMs: 5000 };
/** Covers the first backoff, and not the second. */
const IMPATIENT_MS = 1.25 * FIRST_BACKOFF_MS;
const LONGEST_RETRY_AFTER_MS = 60_000;

export interface CompleteOptions {
  signal: AbortSignal;
  /** Another endpoint can be asked, so this one gets one quick retry and no long pause. */
  impatient?: boolean;
  /** `attempt` counts from 1. A higher one replaces what came before. */
  onDelta?: (delta: Piece & { attempt: number }) => void;
  /** Comes before the pause that follows a failure. `request` is the number of the next one. */
  onRetry?: (retry: {
    endpoint: string;
    request: number;
    waitMs: number;
    error: BatonError;
  }) => void;
  /** Goes around each request, to meter it. */
  through?: (sending: Sending, attempt: number) => Promise<Reply>;
}

/** Asks a model for one reply, and asks again after a failure that may pass. */
export async function complete(
  model: Model,
  request: ChatRequest,
  { signal, impatient, onDelta, onRetry, through = (sending) => sending.send() }: CompleteOptions,
): Promise<Reply & { attempt: number }> {
  let limitedAt: number | undefined;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    const sentAt = Date.now();
    try {
      const sending = model.prepare(request, signal, (piece) => onDelta?.({ ...piece, attempt }));
      return { ...(await through(sending, attempt)), attempt };
    } catch (failure) {
      const { endpoint } = model;
      if (!(failure instanceof Failure && endpoint)) throw failure;
      const adapted = failure.code === "endpoint_rejected" && model.adapt?.(failure.message);
      if (failure.status === 429) limitedAt ??= Date.now();
      const wait = adapted ? 0 : waitAfter(failure, attempt, limitedAt);
      const tooLong = wait === null || (impatient && wait > IMPATIENT_MS);
      const timedOut = impatient && Date.now() - sentAt > IMPATIENT_MS;
      if (attempt === MAX_ATTEMPTS || tooLong || (timedOut && !adapted))
        throw finalError(endpoint, failure, attempt);
      if (!adapted) {
        const error = finalError(endpoint, failure, 1);
        onRetry?.({
          endpoint: endpoint.name,
          request: attempt + 1,
          waitMs: Math.round(wait),
          error,
        });
      }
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
