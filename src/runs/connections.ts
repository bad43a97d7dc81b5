import pLimit from "p-limit";
import { LIMITS } from "../api/limits.ts";

/** Some MCP servers send no headers on their own stream until they have something to say. */
const STREAMS_OPENING = 3;

/**
 * Workers let six requests await their headers at once, and queue the rest. Queueing them here
 * makes a local Baton behave the same, and keeps silent streams from taking every place.
 */
export function withinConnectionLimit(send: typeof fetch): typeof fetch {
  const all = pLimit(LIMITS.callsAtOnce);
  const streams = pLimit(STREAMS_OPENING);
  return (input, init) => {
    const queued = () => all(() => send(input, init));
    return (init?.method ?? "GET") === "GET" ? streams(queued) : queued();
  };
}
