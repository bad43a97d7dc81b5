import pLimit from "p-limit";
import { LIMITS } from "../../api/limits.ts";

/** Some MCP servers send no headers on their own stream until they have something to say. */
const STREAMS_OPENING = 3;

/** A request may bring the clock of its timeout, which stands still while it is queued. */
type TimedInit = RequestInit & { clock?: { pause(): void; resume(): void } };

/**
 * Workers let six requests await their headers at once, and queue the rest. Queueing them here
 * makes a local Baton behave the same, and keeps silent streams from taking every place.
 */
export function withinConnectionLimit(send: typeof fetch): typeof fetch {
  const all = pLimit(LIMITS.callsAtOnce);
  const streams = pLimit(STREAMS_OPENING);
  return (input, { clock, ...init }: TimedInit = {}) => {
    const opensStream =
      (init.method ?? "GET") === "GET" &&
      new Headers(init.headers).get("accept") === "text/event-stream";
    // Stopping a clock costs a timer, so that of a request which goes at once is left alone.
    const stopped = opensStream || all.activeCount >= all.concurrency ? clock : undefined;
    stopped?.pause();
    const queued = () =>
      all(() => {
        stopped?.resume();
        return send(input, init);
      });
    return opensStream ? streams(queued) : queued();
  };
}
