import { isBatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import { unlessAborted, within } from "../../http/deadline.ts";
import type { Database } from "../../storage/database.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { type SessionServices, Unreachable } from "../session-services.ts";
import { postSpans } from "./collector.ts";
import { Content } from "./content.ts";
import { requestJson, spanJson } from "./otlp.ts";
import { endedSpansOf, type SpanOutline } from "./outline.ts";
import { serverOf, spanOf, type TracedRun } from "./spans.ts";

/** The id of a traced run's row in the outbox is this prefix and the run's id. */
export const SPAN_ROW = "otlp_";
const IS_SPAN_ROW = `id > '${SPAN_ROW}' AND id < '${SPAN_ROW}~'`;

export const MAX_UNSENT_RUNS = 1000;
/** The pause after each failure in a row: about a day in all. The spans are then dropped. */
export const RETRY_SECONDS = [1, 2, 5, 15, 60, 300, 1800, 7200, 18_000, 57_600];
const LONGEST_RETRY_AFTER_MS = 3_600_000;
/** A request ends with the span that reaches either limit. */
const REQUEST = { spans: 512, characters: 500_000 };
const CLOSING_MS = 2000;

interface Row {
  run: string;
  /** How many of the run's spans have been sent or dropped. */
  sent: number;
  attempts: number;
  dueAt: number;
}

/**
 * Sends a session's spans to its tenant's collector. A traced run has one row in the outbox, which
 * holds only a count: the spans are read from the journal as they are sent. One request is under
 * way at a time, apart from the outbox's other messages, so a slow collector holds up none of them.
 */
export class SpanExporter {
  readonly #database: Database;
  readonly #store: SessionStore;
  readonly #services: SessionServices;
  readonly #onChange: () => void;
  /** The row that is due first. Kept so that a session with no traces asks only once. */
  #next: Row | null | undefined;
  #sending: Promise<void> | null = null;
  /** The runs that had more to send after their export began. */
  readonly #enqueuedWhileSending = new Set<string>();
  /** A collector's `Retry-After` binds all the session's runs. */
  #pausedUntil = 0;
  #closed = false;

  constructor(
    database: Database,
    store: SessionStore,
    services: SessionServices,
    onChange: () => void,
  ) {
    this.#database = database;
    this.#store = store;
    this.#services = services;
    this.#onChange = onChange;
  }

  /** Call it in the transaction in which a traced run waits or ends. It keeps any retry's delay. */
  enqueue(run: string): void {
    this.#database.query(
      `INSERT INTO outbox (id, run, message, due_at) SELECT ?1, ?2, '{"kind":"spans","sent":0}', ?3
       WHERE (SELECT count(*) FROM outbox WHERE ${IS_SPAN_ROW} AND id <> ?1) < ${MAX_UNSENT_RUNS}
       ON CONFLICT (id) DO UPDATE SET due_at = ?3 WHERE due_at IS NULL`,
      ...[SPAN_ROW + run, run, Date.now()],
    );
    if (this.#sending) this.#enqueuedWhileSending.add(run);
    this.#next = undefined;
  }

  get sending(): boolean {
    return this.#sending !== null;
  }

  /** When `flush` can next start something, unless an export ends before then. */
  get dueAt(): number | null {
    const row = this.#sending ? null : this.#first;
    return row && Math.max(row.dueAt, this.#pausedUntil);
  }

  flush(): void {
    const row = !this.#closed && (this.dueAt ?? Infinity) <= Date.now() && this.#first;
    if (!row) return;
    this.#enqueuedWhileSending.clear();
    this.#sending = this.#attempt(row).then(() => {
      this.#sending = null;
      this.flush();
      if (!this.#closed) this.#onChange();
    });
  }

  /** A caller may delete a session as soon as its run ends, so what is due gets a moment to leave. */
  async close(): Promise<void> {
    this.flush();
    if (this.#sending) {
      await within(CLOSING_MS, undefined, async (signal) => {
        while (this.#sending) await unlessAborted(this.#sending, signal);
      }).catch(() => {});
    }
    this.#closed = true;
  }

  get #first(): Row | null {
    if (this.#next !== undefined) return this.#next;
    const [row = null] = this.#database.query<Row>(
      `SELECT run, message ->> 'sent' AS sent, attempts, due_at AS dueAt FROM outbox
       WHERE ${IS_SPAN_ROW} AND due_at IS NOT NULL ORDER BY due_at LIMIT 1`,
    );
    this.#next = row;
    return row;
  }

  async #attempt(row: Row): Promise<void> {
    // The run's reply goes first.
    await new Promise((resolve) => setTimeout(resolve, 0));
    const progress = { ...row, total: row.sent };
    const retryMs = await this.#export(progress).catch((error) => {
      const isBug = !(error instanceof Unreachable || isBatonError(error) || this.#closed);
      if (isBug) logFault("trace", error, { run: row.run });
      return 0;
    });
    if (this.#closed) return;
    const { run, sent, total, attempts } = progress;
    const now = Date.now();
    this.#pausedUntil = now + Math.min(retryMs ?? 0, LONGEST_RETRY_AFTER_MS);
    const backoff = retryMs === undefined ? undefined : RETRY_SECONDS[attempts];
    if (backoff) {
      const later = now + Math.round(backoff * (900 + 200 * Math.random()));
      this.#save(run, sent, attempts + 1, Math.max(later, this.#pausedUntil));
    } else if (this.#enqueuedWhileSending.has(run)) this.#save(run, total, 0, now);
    else if (this.#store.row(run).lastSeq === null) this.#save(run, total, 0, null);
    else this.#database.query("DELETE FROM outbox WHERE id = ?", SPAN_ROW + run);
    this.#next = undefined;
  }

  #save(run: string, sent: number, attempts: number, dueAt: number | null): void {
    this.#database.query(
      "UPDATE outbox SET message = ?, attempts = ?, due_at = ? WHERE id = ?",
      ...[JSON.stringify({ kind: "spans", sent }), attempts, dueAt, SPAN_ROW + run],
    );
  }

  /** Moves `progress` on. Gives the least pause before another try, if one is needed. */
  async #export(progress: Row & { total: number }): Promise<number | undefined> {
    if (this.#closed) return undefined;
    const { tenant, vault, session, collectorFetch } = this.#services;
    const record = this.#store.record(this.#store.row(progress.run));
    const { trace, user } = record.settings;
    // A span must not leave before its entries are stored.
    record.journal.writeDeferred();
    const unsent = endedSpansOf(record).slice(progress.sent);
    progress.total += unsent.length;
    if (!trace || unsent.length === 0) return undefined;

    const servers = [...new Set(unsent.flatMap(({ first }) => serverOf(first) ?? []))];
    const collector = await tenant.collector({ user, servers, content: trace.content });
    if (!collector || this.#closed) return undefined;
    const { secrets, mcpServers, tenantName } = collector;
    const traced = {
      session,
      record,
      trace,
      mcpServers,
      content: secrets && new Content(record, secrets),
    };
    const resource = { "service.name": "baton", "baton.tenant": tenantName };
    const address = JSON.parse(await vault.open(collector.address));
    let known = collector.state;
    if (this.#closed) return undefined;
    for (const spans of batchesOf(traced, unsent)) {
      const request = requestJson(resource, spans);
      const { retryMs, error, protobuf } = await postSpans(
        address,
        request,
        known.protobuf,
        collectorFetch,
      );
      if (retryMs === undefined)
        Object.assign(progress, { sent: progress.sent + spans.length, attempts: 0 });
      if (error !== known.error || protobuf !== known.protobuf) {
        known = { error, protobuf };
        await tenant.noteExport(collector.address, known);
      }
      if (retryMs !== undefined || this.#closed) return retryMs;
    }
    return undefined;
  }
}

function* batchesOf(traced: TracedRun, outlines: SpanOutline[]): Generator<object[]> {
  let [batch, characters]: [object[], number] = [[], 0];
  for (const outline of outlines) {
    const span = spanJson(spanOf(traced, outline));
    characters += JSON.stringify(span).length;
    if (batch.push(span) < REQUEST.spans && characters < REQUEST.characters) continue;
    yield batch;
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
