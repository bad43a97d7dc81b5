import { isBatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import { hasEnded } from "../../api/runs.ts";
import type { Chat } from "./chat.ts";
import type { Chunk } from "./chunks.ts";
import { filePart } from "./files.ts";
import { RunView } from "./run-view.ts";

const RECONNECT_MS = 250;
/** Breaks in a row, with no new event between them. */
const MOST_BREAKS = 20;

const HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-cache, no-transform",
  // Compression would hold chunks back until it had a block's worth.
  "content-encoding": "identity",
  "x-vercel-ai-ui-message-stream": "v1",
};

/** A run's message as a UI message stream, for a browser that has it up to the event `after`. */
export function streamMessage(chat: Chat, run: string, after = 0): Response {
  const frames = framesOf(chat, run, after);
  const encoder = new TextEncoder();
  const body = new ReadableStream({
    async pull(controller) {
      const { done, value } = await frames.next();
      if (done) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
    // A browser that leaves may only be reloading, so the run goes on.
    cancel: () => void frames.return(undefined).catch(() => {}),
  });
  return new Response(body, { headers: HEADERS });
}

async function* framesOf(chat: Chat, run: string, after: number): AsyncGenerator<string> {
  const frame = (chunk: Chunk) => `data: ${JSON.stringify(chunk)}\n\n`;
  yield frame({ type: "start", messageId: run });
  try {
    for await (const chunks of follow(chat, run, after))
      yield chunks.map(frame).join("") || ":\n\n";
  } catch (error) {
    const { requestId } = chat.context.var;
    if (!isBatonError(error)) logFault("stream", error, { request_id: requestId });
    const errorText = isBatonError(error)
      ? error.message
      : `Baton lost track of the run, which may be going on. This request's id in the logs is ${requestId}.`;
    yield frame({ type: "error", errorText });
  }
  yield "data: [DONE]\n\n";
}

/** Goes on across restarts, until the run ends or needs an answer. */
async function* follow(chat: Chat, run: string, after: number): AsyncGenerator<Chunk[]> {
  const view = new RunView((name) => filePart(chat, name));
  let [seen, breaks] = [0, 0];
  while (!hasEnded(view.status)) {
    try {
      for await (const event of chat.events(run, true)) {
        if (!event) yield [];
        if (!event || ("seq" in event && event.seq <= seen)) continue;
        if ("seq" in event) [seen, breaks] = [event.seq, 0];
        const chunks = view.take(event);
        if (chunks.length > 0 && (seen > after || !("seq" in event))) yield chunks;
      }
      if (view.status === "waiting" || view.status === "queued" || hasEnded(view.status)) break;
    } catch (error) {
      // The stream breaks when its object is reset, and the journal has whatever it missed.
      if (isBatonError(error) || ++breaks > MOST_BREAKS) throw error;
    }
    await scheduler.wait(RECONNECT_MS);
  }
  const { status, error } = view;
  if (status === "failed") yield [{ type: "error", errorText: error?.message ?? "" }];
  else if (status === "completed") yield [{ type: "finish", finishReason: "stop" }];
  else yield [{ type: "finish", finishReason: status === "waiting" ? "tool-calls" : "other" }];
}
