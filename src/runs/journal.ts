import type { BodyOf, Event, EventBody, EventType } from "../api/events.ts";
import type { Page } from "../api/json.ts";
import { packJson, unpackJson } from "../storage/blobs.ts";
import type { Database } from "../storage/database.ts";
import type { ConversationChange } from "./conversation.ts";

const PAGE_BYTES = 2 ** 20;

/** One event, with what only Baton reads beside it. */
export interface Entry<Detail = unknown> {
  event: EventBody;
  /** What the effect returns, now and on every replay. */
  detail?: Detail;
  conversation?: ConversationChange;
}

/** An entry's place in the journal, without its contents. */
export interface Mark {
  seq: number;
  at: number;
  type: EventType;
  /** Names the effect by its place in the run. */
  key: string | null;
}

interface EventRow {
  seq: number;
  run: string;
  at: number;
  body: string;
}

type Listener = (event: Event, entry: Entry) => void;

/** A session's events, in order. It only ever grows. */
export class Journal {
  readonly #database: Database;
  readonly #listeners: Listener[] = [];
  /** With its `detail` column if it was just written, since a cell reads a result back at once. */
  #last: { seq: number; at: number; detail?: string | null };
  /** What to announce once the open transaction has committed. */
  #uncommitted: (() => void)[] | null = null;

  constructor(database: Database) {
    this.#database = database;
    const [last] = database.query<Mark>("SELECT seq, at FROM events ORDER BY seq DESC LIMIT 1");
    this.#last = last ?? { seq: 0, at: 0 };
  }

  get lastSeq(): number {
    return this.#last.seq;
  }

  get lastAt(): number {
    return this.#last.at;
  }

  listen(listener: Listener): void {
    this.#listeners.push(listener);
  }

  /** Stores events and whatever else `work` writes, all or nothing. Listeners hear afterwards. */
  atomically<Result>(work: () => Result): Result {
    if (this.#uncommitted) return work();
    const before = this.#last;
    const announcements: (() => void)[] = [];
    this.#uncommitted = announcements;
    let result: Result;
    try {
      result = this.#database.transaction(work);
    } catch (error) {
      this.#last = before;
      throw error;
    } finally {
      this.#uncommitted = null;
    }
    for (const announce of announcements) announce();
    return result;
  }

  /** It needs no transaction of its own: a blob means nothing until the event's row names it. */
  append(run: string, key: string | null, entry: Entry): Mark {
    const { type } = entry.event;
    const seq = this.#last.seq + 1;
    // Replay orders timers against replies by `at`, so it never runs backwards.
    const at = Math.max(Date.now(), this.#last.at);
    const pack = (column: string, value: unknown) =>
      value === undefined ? null : packJson(this.#database, `${column} ${seq}`, value);
    const detail = pack("detail", entry.detail);
    this.#database.query(
      "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      ...[seq, run, type, at, key],
      pack("body", entry.event),
      detail,
      pack("conversation", entry.conversation),
    );
    this.#last = { seq, at, detail };
    const event = eventOf({ seq, run, at }, entry.event);
    const announce = () => {
      for (const listener of this.#listeners) listener(event, entry);
    };
    if (this.#uncommitted) this.#uncommitted.push(announce);
    else announce();
    return { seq, at, type, key };
  }

  /** The events after `after`, of one run or of all. A page ends early if it grows large. */
  page(after: number, limit: number, run?: string): Page<Event> & { next: number | null } {
    // SQLite compiles a statement again each time that its LIMIT is a bare parameter.
    const rows = this.#database.query<{ seq: number }>(
      "SELECT seq FROM events WHERE seq > ? AND run = coalesce(?, run) ORDER BY seq LIMIT +?",
      ...[after, run ?? null, limit + 1],
    );
    const data: Event[] = [];
    let bytes = 0;
    for (const { seq } of rows.slice(0, limit)) {
      const row = this.#row<EventRow>(seq, "seq, run, at, body");
      data.push(eventOf(row, unpackJson(this.#database, row.body)));
      // A column that is not an object names a blob, which is large.
      bytes += row.body.startsWith("{") ? row.body.length : PAGE_BYTES;
      if (bytes >= PAGE_BYTES) break;
    }
    return { data, next: data.length < rows.length ? (data.at(-1)?.seq ?? null) : null };
  }

  /** The marks of one run, whose first event is `firstSeq`. */
  marks(run: string, firstSeq: number, lastSeq = this.lastSeq): Mark[] {
    return this.#database.query(
      "SELECT seq, at, type, key FROM events WHERE seq BETWEEN ? AND ? AND run = ? ORDER BY seq",
      ...[firstSeq, lastSeq, run],
    );
  }

  /** The places of all events of some types, from `firstSeq` on. */
  seqsOf(types: EventType[], firstSeq = 1): number[] {
    const rows = this.#database.query<{ seq: number }>(
      "SELECT seq FROM events WHERE seq >= ? AND type IN (SELECT value FROM json_each(?)) ORDER BY seq",
      ...[firstSeq, JSON.stringify(types)],
    );
    return rows.map((row) => row.seq);
  }

  /** From `firstSeq` on, in one read: what changed the conversation, and the bodies of some types. */
  changes(
    firstSeq: number,
    types: EventType[],
  ): { event?: EventBody; change?: ConversationChange }[] {
    const rows = this.#database.query<Record<"event" | "change", string | null>>(
      `SELECT conversation AS change, iif(type IN (SELECT value FROM json_each(?)), body, NULL) AS event
       FROM events WHERE seq >= ? AND coalesce(change, event) IS NOT NULL ORDER BY seq`,
      ...[JSON.stringify(types), firstSeq],
    );
    return rows.map((row) => ({
      event: this.#unpack(row.event),
      change: this.#unpack(row.change),
    }));
  }

  lastSeqOf(type: EventType): number | undefined {
    const sql = "SELECT seq FROM events WHERE type = ? ORDER BY seq DESC LIMIT 1";
    return this.#database.query<{ seq: number }>(sql, type)[0]?.seq;
  }

  body<Type extends EventType = EventType>(seq: number): BodyOf<Type> {
    return this.#column(seq, "body") as BodyOf<Type>;
  }

  detail<Detail>(seq: number): Detail {
    const column = seq === this.#last.seq && this.#last.detail;
    return column ? unpackJson(this.#database, column) : (this.#column(seq, "detail") as Detail);
  }

  conversationChange(seq: number): ConversationChange | undefined {
    return this.#column(seq, "conversation") as ConversationChange | undefined;
  }

  #column(seq: number, column: "body" | "detail" | "conversation"): unknown {
    const { value } = this.#row<{ value: string | null }>(seq, `${column} AS value`);
    return this.#unpack(value);
  }

  #unpack<Value>(column: string | null): Value | undefined {
    return column === null ? undefined : unpackJson(this.#database, column);
  }

  #row<Row>(seq: number, columns: string): Row {
    const [row] = this.#database.query<Row>(`SELECT ${columns} FROM events WHERE seq = ?`, seq);
    if (!row) throw new Error(`The journal has no event ${seq}.`);
    return row;
  }
}

function eventOf({ seq, run, at }: Omit<EventRow, "body">, body: EventBody): Event {
  return Object.assign({ seq, type: body.type, run, at: new Date(at).toISOString() }, body);
}
