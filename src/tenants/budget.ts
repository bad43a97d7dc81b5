import { BatonError } from "../api/errors.ts";
import { NO_USAGE, totalTokens, type Usage } from "../api/usage.ts";
import type { Database } from "../storage/database.ts";
import type { Lease, UsageReport } from "./admission.ts";
import { type Ledger, runKey } from "./ledger.ts";
import { readState } from "./state.ts";

export const LEASE_MS = 60_000;
/** An expired lease stays set aside for this long, so that its holder can report first. */
export const GRACE_MS = 120_000;
/** A lease is one part in this many, plus one for each other holder, of what is free. */
const SHARES = 16;
/** A billionth of a dollar: sums of prices are not exact. */
const ROUNDING = 1e-9;
const SIZES = { tokens: { least: 1, most: 250_000 }, cost: { least: 1e-6, most: 1 } };
const UNLIMITED: Lease = { tokens: null, cost: null, expiresAt: Number.MAX_SAFE_INTEGER };

/** Null where there is no limit. */
type Amounts = Pick<Lease, "tokens" | "cost">;

/**
 * Shares a month's budget among runs. What was spent and what is leased never add up to more than
 * the budget, so only a call that began within a lease can pass it.
 */
export class Budget {
  readonly #database: Database;
  readonly #ledger: Ledger;

  constructor(database: Database, ledger: Ledger) {
    this.#database = database;
    this.#ledger = ledger;
  }

  /** What the month has left, leased or not. Throws once that is nothing. */
  remaining(now: number): Amounts {
    const { tokens_per_month, cost_per_month } = readState(this.#database, "settings").limits;
    if (tokens_per_month === null && cost_per_month === null) return { tokens: null, cost: null };
    const spent = this.#ledger.spentThisMonth(now);
    return {
      tokens: left(tokens_per_month, totalTokens(spent), "tokens_per_month"),
      cost: left(cost_per_month, spent.cost, "cost_per_month"),
    };
  }

  /** Null while all that remains is leased to other runs. `reported` comes with a renewal. */
  lease(run: string, now: number, reported?: Usage): Lease | null {
    this.#free(run, now);
    const remaining = this.remaining(now);
    if (remaining.tokens === null && remaining.cost === null) return UNLIMITED;

    const [held = { runs: 0, tokens: 0, cost: 0 }] = this.#database.query<{
      runs: number;
      tokens: number;
      cost: number;
    }>("SELECT count(*) AS runs, total(tokens) AS tokens, total(cost) AS cost FROM leases");
    const tokens =
      remaining.tokens &&
      Math.floor(share(remaining.tokens - held.tokens, held.runs, SIZES.tokens));
    const cost = remaining.cost && share(remaining.cost - held.cost, held.runs, SIZES.cost);
    if (tokens === 0 || cost === 0) return null;

    const expiresAt = now + LEASE_MS;
    this.#database.query(
      "INSERT INTO leases VALUES (?, ?, ?, ?, ?)",
      run,
      tokens ?? 0,
      cost ?? 0,
      expiresAt + GRACE_MS,
      Number(reported !== undefined),
    );
    const spent = reported ?? NO_USAGE;
    return {
      tokens: tokens && totalTokens(spent) + tokens,
      cost: cost && spent.cost + cost,
      expiresAt,
    };
  }

  /** The report is counted even when this throws. */
  renew(report: UsageReport, now: number): Lease | null {
    const { spent, ended } = this.#database.transaction(() => this.#ledger.record(report, now));
    if (!ended) return this.lease(runKey(report), now, spent);
    this.#free(runKey(report), now);
    return null;
  }

  /**
   * A run renews only to call a model, so a report that is about a renewed lease has grown since.
   * One that has not may be from an earlier wait, and come late.
   */
  settle(report: UsageReport, now: number): void {
    const run = runKey(report);
    const { ended, grew } = this.#database.transaction(() => this.#ledger.record(report, now));
    if (ended || grew) this.#free(run, now);
    else this.#database.query("DELETE FROM leases WHERE run = ? AND NOT renewed", run);
  }

  #free(run: string, now: number): void {
    this.#database.query("DELETE FROM leases WHERE run = ? OR free_at <= ?", run, now);
  }
}

function left(limit: number | null, spent: number, name: string): number | null {
  if (limit === null) return null;
  if (limit - spent > ROUNDING) return limit - spent;
  throw new BatonError(
    "budget_exceeded",
    `This month's budget is spent: ${name} is ${limit}. Ask the operator to raise it, or wait for the next month (UTC).`,
  );
}

/** Shares shrink as holders come, so that many runs go on at once on a small budget. */
function share(free: number, holders: number, size: { least: number; most: number }): number {
  if (free <= ROUNDING) return 0;
  return Math.min(free, size.most, Math.max(size.least, free / (SHARES + holders)));
}
