import { BatonError } from "../../api/errors.ts";
import type { Page } from "../../api/json.ts";
import type { UsageQuery, UsageRow } from "../../api/tenants.ts";
import { addUsage, NO_USAGE, type Totals, type Usage } from "../../api/usage.ts";
import type { Database } from "../../storage/database.ts";
import { pageOf } from "../pages.ts";
import { digest } from "../security/credentials.ts";
import { readState, writeState } from "../state.ts";
import type { UsageReport } from "./admission.ts";

const DAY = 86_400_000;
/** How long a report is remembered, so that it counts once. A run may wait for up to a year. */
const REMEMBER_DAYS = { ended: 30, open: 400 };
/** Tool calls belong to no endpoint, and no endpoint has this name. */
const TOOLS = "";
const FIELDS = Object.keys(NO_USAGE) as (keyof Totals)[];
const SUMS = FIELDS.map((field) => `total(${field}) AS ${field}`).join(", ");

/** What was counted of one run: a stored format. */
interface Counted {
  spent: [endpoint: string, usage: Usage][];
  /** Settled at admission, so that a later endpoint of the same name changes nothing. */
  sharedEndpoints: string[];
  ended: boolean;
}

export interface UsagePage extends Page<UsageRow> {
  /** Of the whole period, not just this page. */
  total: Usage;
}

export interface Recorded {
  /** All that the run is known to have spent. */
  spent: Usage;
  ended: boolean;
  /** What the report held beyond those before it, if anything. */
  grown: Usage | null;
}

/** A hash, so that the name of a deleted session is kept nowhere. */
export function runKey({ session, run }: { session: string; run: string }): string {
  return digest(`${session}/${run}`).slice(0, 22);
}

const dayOf = (time: number) => new Date(time).toISOString().slice(0, 10);
const monthStart = (time: number) => `${dayOf(time).slice(0, 8)}01`;

/** Usage by day, agent and endpoint, made from runs' reports. */
export class Ledger {
  readonly #database: Database;
  /** Spares each admission a sum over the month's rows. */
  #month: { start: string; spent: Usage } | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  /** A run that had ended is a new one: its session was deleted, and its caller chose the id again. */
  open(run: string, sharedEndpoints: string[], now: number): void {
    if (this.#counted(run).ended) this.#database.query("DELETE FROM reports WHERE run = ?", run);
    if (sharedEndpoints.length > 0)
      this.#save(run, { ...this.#counted(run), sharedEndpoints }, now);
  }

  /** Counts what the report holds beyond the run's earlier ones. */
  record(report: UsageReport, now: number): Recorded {
    const run = runKey(report);
    const before = this.#counted(run);
    const spent = new Map(before.spent);
    const reported = new Map(
      Object.entries(report.endpoints).map(([name, usage]) => [name, { ...usage, tool_calls: 0 }]),
    );
    reported.set(TOOLS, { ...NO_USAGE, tool_calls: report.toolCalls });

    let grown: Usage | null = null;
    for (const [endpoint, usage] of reported) {
      const added = excess(usage, spent.get(endpoint));
      if (!added) continue;
      this.#add(report.agent, endpoint, before.sharedEndpoints.includes(endpoint), added, now);
      spent.set(endpoint, combine(usage, spent.get(endpoint), Math.max));
      grown = addUsage(grown ?? NO_USAGE, added);
    }
    const ended = before.ended || report.ended;
    if (grown || ended !== before.ended)
      this.#save(run, { ...before, spent: [...spent], ended }, now);
    return { spent: [...spent.values()].reduce(addUsage, NO_USAGE), ended, grown };
  }

  /** Counts what no run spent. */
  spend(spender: string, endpoint: string, shared: boolean, usage: Usage, now: number): void {
    this.#add(spender, endpoint, shared, usage, now);
  }

  spentThisMonth(now: number): Usage {
    const start = monthStart(now);
    if (this.#month?.start !== start)
      this.#month = { start, spent: this.#total(start, dayOf(now)) };
    return this.#month.spent;
  }

  usage(query: UsageQuery, now: number): UsagePage {
    const { from = monthStart(now), to = dayOf(now), limit } = query;
    if (from > to) {
      throw new BatonError(
        "invalid_request",
        `The period would end on ${to}, before it begins on ${from}. Give both from and to, in that order.`,
      );
    }
    const [day = "", agent = "", endpoint = "", shared = -1] = query.after?.split("/") ?? [];
    const rows = this.#database.query<UsageRow>(
      `SELECT * FROM usage WHERE day BETWEEN ? AND ? AND (day, agent, endpoint, shared) > (?, ?, ?, ?)
       ORDER BY day, agent, endpoint, shared LIMIT ?`,
      ...[from, to, day, agent, endpoint, Number(shared), limit + 1],
    );
    const page = pageOf(rows, limit, (row) =>
      [row.day, row.agent, row.endpoint, row.shared].join("/"),
    );
    const data = page.data.map((row) => ({
      ...row,
      endpoint: row.endpoint || null,
      shared: Boolean(row.shared),
    }));
    return { data, next: page.next, total: this.#total(from, to) };
  }

  #total(from: string, to: string): Usage {
    return (
      this.#database.query<Usage>(
        `SELECT ${SUMS} FROM usage WHERE day BETWEEN ? AND ?`,
        from,
        to,
      )[0] ?? NO_USAGE
    );
  }

  #add(agent: string, endpoint: string, shared: boolean, added: Usage, now: number): void {
    this.#database.query(
      `INSERT INTO usage (day, agent, endpoint, shared, ${FIELDS}) VALUES (?, ?, ?, ?, ${FIELDS.map(() => "?")})
       ON CONFLICT DO UPDATE SET ${FIELDS.map((field) => `${field} = ${field} + excluded.${field}`)}`,
      ...[dayOf(now), agent, endpoint, Number(shared), ...FIELDS.map((field) => added[field])],
    );
    if (this.#month?.start === monthStart(now))
      this.#month.spent = addUsage(this.#month.spent, added);
  }

  #counted(run: string): Counted {
    const [row] = this.#database.query<{ body: string }>(
      "SELECT body FROM reports WHERE run = ?",
      run,
    );
    return row ? JSON.parse(row.body) : { spent: [], sharedEndpoints: [], ended: false };
  }

  #save(run: string, counted: Counted, now: number): void {
    const forgetAt = now + REMEMBER_DAYS[counted.ended ? "ended" : "open"] * DAY;
    this.#database.query(
      "INSERT OR REPLACE INTO reports VALUES (?, ?, ?)",
      run,
      JSON.stringify(counted),
      forgetAt,
    );
    // Once a day and on the way, which needs neither an index nor an alarm.
    if (readState(this.#database, "pruned") === dayOf(now)) return;
    this.#database.query("DELETE FROM reports WHERE forget_at < ?", now);
    writeState(this.#database, "pruned", dayOf(now));
  }
}

function combine(a: Usage, b: Usage | undefined, by: (a: number, b: number) => number): Usage {
  return Object.fromEntries(FIELDS.map((field) => [field, by(a[field], b?.[field] ?? 0)])) as Usage;
}

/** What `a` holds beyond `b`, or null if nothing. */
function excess(a: Usage, b: Usage | undefined): Usage | null {
  const added = combine(a, b, (more, less) => Math.max(0, more - less));
  return FIELDS.some((field) => added[field] > 0) ? added : null;
}
