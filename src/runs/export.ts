import { Buffer } from "node:buffer";
import type { Event } from "../api/events.ts";
import type { Call, CallResult } from "./call.ts";
import type { Journal } from "./journal.ts";
import type { SessionStore } from "./session-store.ts";

const PAGE = 100;

/** All of a session as JSON Lines, read from storage only as fast as the client takes it. */
export function exportSession(store: SessionStore): ReadableStream<Uint8Array> {
  const lines = records(store);
  return new ReadableStream({
    type: "bytes",
    pull(controller) {
      const { done, value } = lines.next();
      if (done) controller.close();
      else controller.enqueue(new TextEncoder().encode(`${JSON.stringify(value)}\n`));
    },
  });
}

function* records(store: SessionStore): Generator<object> {
  yield { session: { name: store.name } };
  for (let rows = store.runs.after(0, PAGE); rows.length > 0; ) {
    for (const row of rows) yield { run: store.view(row) };
    rows = store.runs.after(rows.at(-1)?.firstSeq ?? Infinity, PAGE);
  }
  for (let after: number | null = 0; after !== null; ) {
    const { data, next }: ReturnType<Journal["page"]> = store.journal.page(after, PAGE);
    for (const event of data) yield { event: { ...event, ...wholeValues(store, event) } };
    after = next;
  }
  const { bytes, index } = store.variables;
  const saved = bytes && Buffer.from(bytes).toString("base64");
  yield { variables: { data: index.summaries, saved } };
}

/** What a tool's events show only as a preview. */
function wholeValues({ journal }: SessionStore, event: Event): object {
  if (event.type === "tool.called") return { arguments: journal.detail<Call>(event.seq).arguments };
  if (event.type !== "tool.returned") return {};
  const result = journal.detail<CallResult>(event.seq);
  return "value" in result ? { value: result.value, content: result.content } : {};
}
