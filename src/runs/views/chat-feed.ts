import { Buffer } from "node:buffer";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { isBuiltIn } from "../../api/agents.ts";
import type { Event, ModelDelta } from "../../api/events.ts";
import { parseExact } from "../../api/exact-json.ts";
import type { FileRef } from "../../api/files.ts";
import type { Json } from "../../api/json.ts";
import { hasEnded } from "../../api/runs.ts";
import { CHAT_LIMITS } from "../../api/ui-messages.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { wholeEvent } from "./export.ts";
import { frame } from "./feed.ts";

/** What a chat shows and events leave out. */
interface Extras {
  /** Of a call whose preview was clipped, while there is room. */
  arguments?: Json;
  value?: Json;
  /** In a run's first event. */
  attached?: Omit<FileRef, "id" | "size">[];
  /** In its last. */
  written?: string[];
}

export type ChatEvent = (Event & Extras) | ModelDelta;

/** One run's feed, from its first event, with those extras. */
export function chatFeed(store: SessionStore, feed: ReadableStream<Uint8Array>) {
  let room: number = CHAT_LIMITS.wholeValueBytes;
  function widen(event: Event | ModelDelta): ChatEvent {
    switch (event.type) {
      case "run.queued": {
        const { files } = store.runs.settings(event.run);
        return {
          ...event,
          attached: files?.map(({ name, content_type }) => ({ name, content_type })),
        };
      }
      case "run.completed":
      case "run.failed":
      case "run.cancelled":
        return { ...event, written: store.files.writtenBy(event.run) };
      case "tool.called":
      case "tool.returned": {
        if (room < 0 || !event.preview?.endsWith("…")) return event;
        const whole = wholeEvent(store, event.seq);
        room -= Buffer.byteLength(JSON.stringify(whole));
        return room < 0 ? event : whole;
      }
      default:
        return event;
    }
  }
  let send: (text: string) => void;
  const widened = new TransformStream<{ data: string }, string>({
    start(controller) {
      send = (text) => controller.enqueue(text);
    },
    transform: ({ data }) => send(frame(widen(parseExact(data)))),
  });
  return feed
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream({ onComment: () => send(":\n\n") }))
    .pipeThrough(widened)
    .pipeThrough(new TextEncoderStream());
}

/** A user authorizes a server in another window, so a chat stays open to show what follows. */
export function chatPauses(store: SessionStore, run: string): boolean {
  const { head } = store;
  if (hasEnded(store.row(run).status)) return true;
  if (head?.status !== "waiting") return false;
  return head.id !== run || store.record(head).waits.some(({ kind }) => kind !== "authorization");
}

/** The ids of the last runs, or of those before the run `before`, latest first. A grading is no message. */
export function latestRuns(store: SessionStore, limit: number, before?: string): string[] {
  const ids: string[] = [];
  let row = store.runs.before(before ? store.row(before).firstSeq : Number.MAX_SAFE_INTEGER);
  for (; row && ids.length < limit; row = store.runs.before(row.firstSeq)) {
    if (!isBuiltIn(row.agent)) ids.push(row.id);
  }
  return ids;
}
