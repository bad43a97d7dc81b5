import pLimit from "p-limit";
import { LIMITS } from "../api/limits.ts";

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
    clock?.pause();
    const queued = () =>
      all(() => {
        clock?.resume();
        return send(input, init);
      });
    return (init.method ?? "GET") === "GET" ? streams(queued) : queued();
  };
}
