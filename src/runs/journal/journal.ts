import type { BodyOf, Event, EventBody, EventType } from "../../api/events.ts";
import type { Page } from "../../api/json.ts";
import type { OfferedTool } from "../../loader/text/offer.ts";
import type { FunctionDefinition, Message } from "../../models/chat.ts";
import { packJson, unpackJson } from "../../storage/blobs.ts";
import type { Database } from "../../storage/database.ts";
import { WriteBehind } from "../../storage/write-behind.ts";
import type { Call, CallResult } from "./keys.ts";

const PAGE_BYTES = 2 ** 20;
/** A turn's steps and checks read its entries again and again, so the latest short ones are kept. */
const RECENT = { entries: 32, characters: 2000 };
/** A tool that is a function may answer with no I/O, so that one turn makes any number of calls. */
const MOST_DEFERRED = 16;
const INSERT = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)";

/** One event, with what only Baton reads beside it. */
export interface Entry<Detail = unknown, Type extends EventType = EventType> {
  event: EventBody & { type: Type };
  /** What the step returns, now and on every replay. */
  detail?: Detail;
  conversation?: ConversationChange;
  /** Other writes, to be made in the entry's transaction. */
  alongside?(): void;
  /** A read-only call's intent or result. The next read-only call may leave before it is on disk. */
  deferrable?: boolean;
}

/** What an event does to the conversation. */
export interface ConversationChange {
  system?: SystemPrompt;
  /** Servers whose index entry the added messages show. */
  shown?: string[];
  /** What the added messages tell of tools and of the date. */
  told?: ToolsAndDate;
  add?: Message[];
  /** The last of `add` is a run's task. */
  opensTask?: true;
  /** What native calls could name, kept for transcripts each time that it changes. */
  functions?: FunctionDefinition[];
}

export interface ToolsAndDate {
  tools: OfferedTool[];
  today: string;
}

export interface SystemPrompt {
  /** The system message, and any worked examples after it. */
  messages: Message[];
  /** Of what it was rendered from. While that is the same, the text stays. */
  fingerprint: string;
  /** The servers in its index. */
  shown: string[];
  /** Whether its index lists every server. */
  complete: boolean;
  told?: ToolsAndDate;
}

/** An entry that is stored. Its contents may be large, so each use reads them from storage. */
export interface Recorded<Detail = unknown, Type extends EventType = EventType> {
  seq: number;
  run: string;
  at: number;
  type: Type;
  key: string | null;
  readonly event: EventBody & { type: Type };
  readonly detail: Detail;
  readonly conversation: ConversationChange | undefined;
}

/** The events whose details are read without their keys. */
interface Details {
  "tool.called": Call;
  "tool.returned": CallResult;
  "tool.rejected": CallResult & {
    /** The `seq` of an earlier result that was given in place of sending the call. */
    repeats?: number;
    /** Of a replay's call, for which the past run has no result. */
    unrecorded?: { kind: "read" | "change"; needsApproval: boolean };
  };
  /** Only a conductor's policy keeps its message here. */
  "model.replied": { message?: Message };
}

/** A stored entry of any type. Checking `type` gives its event and detail their types. */
export type StoredEntry<Type extends EventType = EventType> = {
  [Each in Type]: Recorded<Each extends keyof Details ? Details[Each] : unknown, Each>;
}[Type];

type EntryRow = Pick<Recorded, "seq" | "run" | "at" | "type" | "key">;
type Column = "body" | "detail" | "conversation";

class LazyEntry {
  readonly #read: (seq: number, column: Column) => unknown;
  readonly seq: number;
  readonly run: string;
  readonly at: number;
  readonly type: EventType;
  readonly key: string | null;

  constructor(row: EntryRow, read: (seq: number, column: Column) => unknown) {
    this.#read = read;
    ({ seq: this.seq, run: this.run, at: this.at, type: this.type, key: this.key } = row);
  }

  get event() {
    return this.#read(this.seq, "body");
  }

  get detail() {
    return this.#read(this.seq, "detail");
  }

  get conversation() {
    return this.#read(this.seq, "conversation");
  }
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
  readonly #database: WriteBehind;
  readonly #listeners: Listener[] = [];
  readonly #recent = new Map<number, Partial<Record<Column, string | null>>>();
  /** Appended, but neither written nor announced yet. */
  readonly #deferred = new Map<number, Partial<Record<Column, string | null>>>();
  #last: { seq: number; at: number };
  /** What to announce once the open transaction has committed. */
  #uncommitted: (() => void)[] | null = null;

  constructor(database: Database) {
    this.#database = new WriteBehind(database);
    const [last] = database.query<EntryRow>("SELECT seq, at FROM events ORDER BY seq DESC LIMIT 1");
    this.#last = last ?? { seq: 0, at: 0 };
  }

  get lastSeq(): number {
    return this.#last.seq;
  }

  get lastAt(): number {
    return this.#last.at;
  }

  /** Writes the deferrable entries now, so that whatever is sent next waits for them. */
  writeDeferred(): void {
    this.#database.write();
  }

  listen(listener: Listener): void {
    this.#listeners.push(listener);
  }

  /** Stores events and whatever else `work` writes, all or nothing. Listeners hear afterwards. */
  atomically<Result>(work: () => Result): Result {
    if (this.#uncommitted) return work();
    const before = this.#last;
    const announcements: (() => void)[] = [];
    // Their listeners must hear of them even if this transaction fails.
    this.writeDeferred();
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
  append(run: string, key: string | null, entry: Entry, now = Date.now()): StoredEntry {
    const { type } = entry.event;
    const seq = this.#last.seq + 1;
    // Replay orders timers against replies by `at`, so it never runs backwards.
    const at = Math.max(now, this.#last.at);
    const pack = (column: string, value: unknown) =>
      value === undefined ? null : packJson(this.#database, `${column} ${seq}`, value);
    const body = pack("body", entry.event);
    const detail = pack("detail", entry.detail);
    const row = [seq, run, type, at, key, body, detail, pack("conversation", entry.conversation)];
    const event = eventOf({ seq, run, at }, entry.event);
    const announce = () => {
      for (const listener of this.#listeners) listener(event, entry);
    };
    const written = () => {
      this.#deferred.delete(seq);
      const short = (text: string | null) =>
        text && text.length > RECENT.characters ? undefined : text;
      this.#recent
        .set(seq, { body: short(body), detail: short(detail) })
        .delete(seq - RECENT.entries);
      if (this.#uncommitted) this.#uncommitted.push(announce);
      else announce();
    };
    const defers = entry.deferrable && !this.#uncommitted && this.#deferred.size < MOST_DEFERRED;
    if (!defers) this.#database.query(INSERT, ...row);
    this.#last = { seq, at };
    if (defers) {
      this.#deferred.set(seq, { body, detail });
      this.#database.later(INSERT, row, written);
    } else written();
    return this.#stored({ seq, run, at, type, key });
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

  /** The entries of one run, whose first event is `firstSeq`. */
  entries(run: string, firstSeq: number, lastSeq = this.lastSeq): StoredEntry[] {
    return this.#entries("seq BETWEEN ? AND ? AND run = ?", firstSeq, lastSeq, run);
  }

  /** The entries of some types, of every run, from `firstSeq` to `lastSeq`. */
  entriesOf<Type extends EventType>(types: Type[], firstSeq = 1, lastSeq = this.lastSeq) {
    const clause = "seq BETWEEN ? AND ? AND type IN (SELECT value FROM json_each(?))";
    return this.#entries<Type>(clause, firstSeq, lastSeq, JSON.stringify(types));
  }

  /**
   * What makes up the prompts of a tool agent's run: every reply, compaction and change to the
   * conversation. What earlier runs said is part of them, back to the last compaction.
   */
  promptEntries(firstSeq: number, lastSeq = this.lastSeq): StoredEntry[] {
    const from = this.entriesOf(["context.compacted"], 1, firstSeq).at(-1)?.seq ?? 1;
    const clause = `seq BETWEEN ? AND ?
      AND (type IN ('model.replied', 'context.compacted') OR conversation IS NOT NULL)`;
    return this.#entries(clause, from, lastSeq);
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

  timeOf(seq: number): number {
    return seq === this.#last.seq ? this.#last.at : this.#row<{ at: number }>(seq, "at").at;
  }

  /** The event at `seq`, which must be of one of `types`. */
  body<Type extends EventType>(seq: number, ...types: Type[]): BodyOf<Type> {
    const event = this.#read(seq, "body") as BodyOf<Type>;
    if (types.some((type) => type === event.type)) return event;
    throw new Error(`The event ${seq} is a ${event.type}, not a ${types.join(" or ")}.`);
  }

  #entries<Type extends EventType>(clause: string, ...parameters: (string | number)[]) {
    const sql = `SELECT seq, run, at, type, key FROM events WHERE ${clause} ORDER BY seq`;
    return this.#database.query<EntryRow>(sql, ...parameters).map((row) => this.#stored<Type>(row));
  }

  #stored<Type extends EventType = EventType>(row: EntryRow) {
    return new LazyEntry(row, this.#read) as unknown as StoredEntry<Type>;
  }

  readonly #read = (seq: number, column: Column): unknown => {
    const kept = (this.#deferred.get(seq) ?? this.#recent.get(seq))?.[column];
    if (kept !== undefined) return this.#unpack(kept);
    return this.#unpack(this.#row<{ value: string | null }>(seq, `${column} AS value`).value);
  };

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
