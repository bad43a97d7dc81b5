import { isBatonError } from "../../api/errors.ts";
import { deleteBlob, packJson, unpackJson } from "../../storage/blobs.ts";
import type { Database } from "../../storage/database.ts";
import type { Sealed, UsageReport } from "../../tenants/admission/admission.ts";
import type { RunEntry } from "../../tenants/runs/run-entry.ts";
import type { Post } from "../../webhooks/slack/posts.ts";
import type { SlackOrigin } from "../journal/run-store.ts";
import { SPAN_ROW } from "../tracing/exporter.ts";

export type OutboxMessage =
  | { kind: "settle"; report: UsageReport; entry?: RunEntry }
  | { kind: "index"; entry: RunEntry }
  | { kind: "cancel_child"; session: string }
  | { kind: "callback"; callback: Sealed; type: string; body: string }
  | { kind: "post"; to: SlackOrigin; type: string; post: Post };

export interface OutboxItem {
  id: string;
  message: OutboxMessage;
  attempts: number;
  /** Null once it is given up. */
  dueAt: number | null;
  error: string | null;
}

/**
 * Resolves when the message has arrived. A `forbidden` error means that it never will. Unless it is
 * `untried`, an earlier attempt may have arrived unheard.
 */
export type Deliver = (id: string, message: OutboxMessage, untried?: boolean) => Promise<void>;

/** The pause after each failure: about two days in all. Only a callback or a post is then given up. */
const RETRY_SECONDS = [1, 2, 5, 15, 60, 300, 1800, 7200, 18_000, 36_000, 86_400];
const AT_ONCE = 6;
/** The ids of posts sort after all others, and in the order in which the posts must arrive. */
const POST = "post_";
/** The rows of spans sort between the others and the posts, and their exporter sends them. */
const IN_TURN = `(id < '${SPAN_ROW}' OR id = (SELECT min(id) FROM outbox WHERE id > '${POST}' AND due_at IS NOT NULL))`;

/** What a session owes to others. A message is stored with its cause, and may arrive twice. */
export class Outbox {
  readonly #database: Database;
  readonly #deliver: Deliver;
  readonly #onChange: () => void;
  readonly #sending = new Set<string>();
  /** Only in memory, so after a crash every message may have been tried. */
  readonly #untried = new Set<string>();
  #closed = false;

  constructor(database: Database, deliver: Deliver, onChange: () => void) {
    this.#database = database;
    this.#deliver = deliver;
    this.#onChange = onChange;
  }

  /** Posts are sent one at a time, in the order of the event that caused them, and then of the list. */
  addPosts(run: string, seq: number, posts: Extract<OutboxMessage, { kind: "post" }>[]): void {
    const padded = (count: number) => String(count).padStart(10, "0");
    for (const [at, post] of posts.entries()) {
      this.add(run, post, `${POST}${padded(seq)}_${padded(at)}_${run}`);
    }
  }

  add(run: string, message: OutboxMessage, id = `msg_${crypto.randomUUID()}`): void {
    this.#untried.add(id);
    this.#database.query(
      "INSERT INTO outbox (id, run, message, due_at) VALUES (?, ?, ?, ?)",
      ...[id, run, packJson(this.#database, id, message), Date.now()],
    );
  }

  get sending(): boolean {
    return this.#sending.size > 0;
  }

  /** When `flush` can next start something, unless a delivery ends before then. */
  get dueAt(): number | null {
    const room = Math.min(1, AT_ONCE - this.#sending.size);
    return this.#notSending(Number.MAX_SAFE_INTEGER, room)[0]?.dueAt ?? null;
  }

  /** Starts sending what is due. */
  flush(): void {
    for (const { id } of this.#notSending(Date.now(), AT_ONCE - this.#sending.size)) {
      this.#sending.add(id);
      void this.#send(this.#item(id)).then(() => {
        this.#sending.delete(id);
        if (this.#closed) return;
        this.flush();
        this.#onChange();
      });
    }
  }

  /** Before a session is erased: usage is still owed, and callbacks no longer are. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const { id } of this.#database.query<{ id: string }>(
      `SELECT id FROM outbox WHERE id < '${SPAN_ROW}'`,
    )) {
      const { message } = this.#item(id);
      if (message.kind === "settle") await this.#deliver(id, message);
    }
  }

  of(run: string): OutboxItem[] {
    const rows = this.#database.query<{ id: string }>(
      `SELECT id FROM outbox WHERE run = ? AND id <> '${SPAN_ROW}' || run`,
      run,
    );
    return rows.map(({ id }) => this.#item(id));
  }

  async #send({ id, message, attempts }: OutboxItem): Promise<void> {
    try {
      await this.#deliver(id, message, this.#untried.delete(id));
    } catch (error) {
      if (this.#closed) return;
      const asked = isBatonError(error, "rate_limited") ? error.retryAfterSeconds : undefined;
      const final = isBatonError(error, "forbidden") || attempts >= RETRY_SECONDS.length;
      const backoff = (RETRY_SECONDS[attempts] ?? 86_400) * (900 + 200 * Math.random());
      const pause = Math.max(backoff, 1000 * (asked ?? 0));
      const isOutside = message.kind === "callback" || message.kind === "post";
      this.#database.query(
        "UPDATE outbox SET attempts = attempts + 1, due_at = ?, error = ? WHERE id = ?",
        final && isOutside ? null : Math.round(Date.now() + pause),
        isBatonError(error) ? error.message : "An internal error interrupted the delivery.",
        id,
      );
      return;
    }
    if (this.#closed) return;
    this.#database.query("DELETE FROM outbox WHERE id = ?", id);
    deleteBlob(this.#database, id);
  }

  #notSending(dueBy: number, limit: number): { id: string; dueAt: number }[] {
    // SQLite compiles a statement again each time that its LIMIT is a parameter.
    const rows = this.#database.query<{ id: string; dueAt: number }>(
      `SELECT id, due_at AS dueAt FROM outbox WHERE due_at <= ? AND ${IN_TURN}
       ORDER BY due_at LIMIT ${AT_ONCE}`,
      dueBy,
    );
    return rows.filter(({ id }) => !this.#sending.has(id)).slice(0, limit);
  }

  #item(id: string): OutboxItem {
    const [row] = this.#database.query<Omit<OutboxItem, "message"> & { message: string }>(
      "SELECT id, message, attempts, due_at AS dueAt, error FROM outbox WHERE id = ?",
      id,
    );
    if (!row) throw new Error(`The outbox has no message ${id}.`);
    return { ...row, message: unpackJson(this.#database, row.message) };
  }
}
