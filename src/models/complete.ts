import { setTimeout as sleep } from "node:timers/promises";
import { attempt as send } from "./attempt.ts";
import type { ChatOptions, ChatRequest, Endpoint, Reply } from "./chat.ts";
import { Draft } from "./draft.ts";
import { Failure, finalError } from "./failures.ts";
import { correctDialect, guessDialect, requestBody } from "./request.ts";

/** The most requests that one completion makes. */
export const MAX_ATTEMPTS = 4;
const FIRST_BACKOFF_MS = 400;
/** Rate limits are counted by the minute, so they take longer to pass than a restart does. */
const FIRST_RATE_LIMIT_BACKOFF_MS = 2000;
const LONGEST_WAIT_MS = 60_000;

/** Asks a Chat Completions endpoint for one reply. */
export async function complete(
  endpoint: Endpoint,
  request: ChatRequest,
  options: ChatOptions,
): Promise<Reply> {
  const { signal, onDelta } = options;
  let dialect = guessDialect(endpoint);
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      const draft = new Draft(request, (piece) => onDelta?.({ ...piece, attempt }));
      await send(endpoint, requestBody(endpoint, request, dialect), draft, options);
      return { ...draft.finish(endpoint), attempt };
    } catch (failure) {
      if (!(failure instanceof Failure)) throw failure;
      const corrected =
        failure.code === "endpoint_rejected" && correctDialect(dialect, failure.message);
      const wait = corrected ? 0 : waitAfter(failure, attempt);
      if (attempt === MAX_ATTEMPTS || wait > LONGEST_WAIT_MS) {
        throw finalError(endpoint, failure, attempt);
      }
      dialect = corrected || dialect;
      await sleep(wait, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

function waitAfter(failure: Failure, attempt: number): number {
  if (failure.code !== "endpoint_unavailable") return Number.POSITIVE_INFINITY;
  if (failure.retryAfterMs !== undefined) return Math.max(0, failure.retryAfterMs);
  const first = failure.status === 429 ? FIRST_RATE_LIMIT_BACKOFF_MS : FIRST_BACKOFF_MS;
  return first * 2 ** (attempt - 1) * (0.75 + Math.random() / 2);
}
