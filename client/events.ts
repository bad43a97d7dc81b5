import { createParser } from "eventsource-parser";
import { badReply, isPassing } from "./errors.ts";
import { backOff, type Call, parseReply, type Transport } from "./transport.ts";
import type { LiveEvent, Run } from "./types.ts";

/** Baton sends something every 15 seconds, so a connection that is silent for longer is dead. */
const SILENCE_MS = 45_000;
/** About five minutes of failures in a row. */
const RECONNECTS = 64;

/** Where a reader stands in a session. It outlives connections. */
export interface Cursor {
  /** The last event that was seen. */
  after?: number;
  /** The one run whose events are wanted. The reading ends with it. */
  run?: string;
}

function endsRun({ type }: LiveEvent): boolean {
  return type === "run.completed" || type === "run.failed" || type === "run.cancelled";
}

/** Each event once and in order, over as many connections as it takes. `next` makes each call. */
export async function* readEvents(
  transport: Transport,
  cursor: Cursor,
  next: () => Call,
): AsyncGenerator<LiveEvent, void> {
  let allowed = transport.retries;
  for (let failures = 0; ; ) {
    const call = next();
    try {
      for await (const events of connect(transport, call, cursor)) {
        failures = 0;
        allowed = RECONNECTS;
        for (const event of events) {
          call.signal?.throwIfAborted();
          if (call.method === "POST") cursor.run ??= event.run;
          if ("seq" in event) {
            if (event.seq <= (cursor.after ?? 0)) continue;
            cursor.after = event.seq;
          }
          if (cursor.run && event.run !== cursor.run) continue;
          yield event;
          if (cursor.run && endsRun(event)) return;
        }
      }
      // A run's own stream ends whenever the run waits, and the session's then takes over.
      if (call.method === "POST" && cursor.run) continue;
    } catch (error) {
      if (!isPassing(error) || failures >= allowed) throw error;
    }
    await backOff(failures++, call.signal);
  }
}

/** The whole events in each chunk of one connection. */
async function* connect(
  transport: Transport,
  call: Call,
  cursor: Cursor,
): AsyncGenerator<LiveEvent[], void> {
  const hangUp = new AbortController();
  const unlessSilent = <Value>(step: Promise<Value>): Promise<Value> => {
    const timer = setTimeout(() => hangUp.abort(new Error("it fell silent")), SILENCE_MS);
    return step
      .catch((cause) => (cause?.name === "BatonError" ? Promise.reject(cause) : lost(cause)))
      .finally(() => clearTimeout(timer));
  };
  const lost = (cause: unknown) => transport.lost(cause, call.signal);
  const signal = call.signal ? AbortSignal.any([call.signal, hangUp.signal]) : hangUp.signal;
  const headers = {
    ...call.headers,
    accept: "text/event-stream",
    ...(cursor.after !== undefined && { "last-event-id": String(cursor.after) }),
  };
  try {
    const response = await unlessSilent(transport.send({ ...call, headers, signal }));
    if (response.status === 202 && call.method === "POST") {
      // It is queued behind a run that waits.
      cursor.run = ((await unlessSilent(response.json())) as Run).id;
      return;
    }
    const isStream = response.headers.get("content-type")?.startsWith("text/event-stream");
    if (!isStream || !response.body) throw badReply(response);

    const frames: string[] = [];
    const parser = createParser({ onEvent: ({ data }) => frames.push(data) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (;;) {
      const { done, value } = await unlessSilent(reader.read());
      if (done) return;
      parser.feed(value);
      yield frames.splice(0).map((frame) => parseReply<LiveEvent>(frame));
    }
  } finally {
    hangUp.abort();
  }
}
