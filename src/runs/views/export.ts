import { Buffer } from "node:buffer";
import { BatonError } from "../../api/errors.ts";
import type { Event } from "../../api/events.ts";
import type { SessionFiles } from "../files/session-files.ts";
import type { Journal } from "../journal/journal.ts";
import type { SessionStore } from "../journal/session-store.ts";

const PAGE = 100;
/** A multiple of three, so that the parts' base64 can be joined before it is decoded. */
const PART_BYTES = 3 * 2 ** 18;

/** An agent worker's session, by the run that a caller knows and the path from it, as in `child_5.child_3`. */
export interface ChildAddress {
  run: string;
  child: string;
}

export interface Export {
  /** JSON Lines, read from storage only as fast as the client takes them. */
  lines: ReadableStream<Uint8Array>;
  children: ChildAddress[];
}

/** All of a session. A child's lines are wrapped, so that no reader takes them for its parent's. */
export function exportSession(
  { store, files }: { store: SessionStore; files: SessionFiles },
  address?: ChildAddress,
): Export {
  const all = records(store, files);
  const lines = new ReadableStream({
    type: "bytes",
    async pull(controller) {
      const { done, value } = await all.next();
      if (done) return controller.close();
      const line = address ? { child: { of: address.run, name: address.child, ...value } } : value;
      controller.enqueue(new TextEncoder().encode(`${JSON.stringify(line)}\n`));
    },
  });
  const children = store.journal.entriesOf(["child.started"]).map(({ run, event: { child } }) => {
    return address ? { run: address.run, child: `${address.child}.${child}` } : { run, child };
  });
  return { lines, children };
}

export function wholeEvent(store: SessionStore, seq: number): Event {
  const event = eventAt(store, seq);
  return { ...event, ...wholeValues(store, event) };
}

function eventAt({ journal }: SessionStore, seq: number): Event {
  const [event] = journal.page(seq - 1, 1).data;
  if (event?.seq === seq) return event;
  const message = `The session has no event ${seq}. Its events are 1 to ${journal.lastSeq}.`;
  throw new BatonError("not_found", message);
}

async function* records(store: SessionStore, files: SessionFiles): AsyncGenerator<object> {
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
  for (const file of store.files.all()) {
    const { id: _, ...about } = file;
    yield { file: about };
    for (let offset = 0; offset < file.size; offset += PART_BYTES) {
      const part = await files.read(file, offset, PART_BYTES);
      const base64 = part && Buffer.from(part).toString("base64");
      yield { file_part: { name: file.name, offset, base64 } };
    }
  }
}

/** What a tool's events show only as a preview. */
function wholeValues({ journal }: SessionStore, { seq, type }: Event): object {
  if (type !== "tool.called" && type !== "tool.returned") return {};
  const [entry] = journal.entriesOf([type], seq, seq);
  if (entry?.type === "tool.called") return { arguments: entry.detail.arguments };
  const result = entry?.detail;
  return result && "value" in result ? { value: result.value, content: result.content } : {};
}
