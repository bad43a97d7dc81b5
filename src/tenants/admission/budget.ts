import { BatonError } from "../../api/errors.ts";
import { NO_USAGE, totalTokens, type Usage } from "../../api/usage.ts";
import type { Database } from "../../storage/database.ts";
import { readState } from "../state.ts";
import type { Lease, Renewal, UsageReport } from "./admission.ts";
import { type Ledger, runKey } from "./ledger.ts";

export const LEASE_MS = 60_000;
/** An expired lease stays set aside for this long, so that its holder can report first. */
export const GRACE_MS = 120_000;
/** A lease is one part in this many, plus one for each other holder, of what is free. */
const SHARES = 16;
/** A billionth of a dollar: sums of prices are not exact. */
const ROUNDING = 1e-9;
const LARGEST_SHARE = { tokens: 250_000, cost: 1 };
const MEASURES = { tokens: totalTokens, cost: (usage: Usage) => usage.cost };

/** Null where there is no limit. */
type Amounts = Pick<Lease, "tokens" | "cost">;
type Size = { tokens: number; cost: number; scarce: boolean };

/** It expires too, so that a budget which is set later reaches the runs under way. */
const unlimited = (now: number): Lease => ({ tokens: null, cost: null, expiresAt: now + LEASE_MS });

/**
 * Shares a month's budget among runs. A lease covers the most that each call under it can spend,
 * and is given only while some of the budget is neither spent nor leased. So only the last call to
 * be given one can pass the budget.
 */
export class Budget {
  readonly #database: Database;
  readonly #ledger: Ledger;

  constructor(database: Database, ledger: Ledger) {
    this.#database = database;
    this.#ledger = ledger;
  }

  /** Throws once the month has nothing left, leased or not, beside the caller's calls in flight. */
  remaining(now: number, inFlight = NO_USAGE): Amounts {
    const remaining = this.#remaining(now);
    for (const name of ["tokens", "cost"] as const) {
      if ((remaining[name] ?? Infinity) - MEASURES[name](inFlight) > ROUNDING) continue;
      throw new BatonError(
        "budget_exceeded",
        `This month's budget is spent: ${name}_per_month is ${this.#limits[name]}. Ask the operator to raise it, or wait for the next month (UTC).`,
      );
    }
    return remaining;
  }

  /** For a run that has just been admitted. Null while all that remains is leased to others. */
  lease(run: string, now: number): Lease | null {
    this.#free(run, now);
    if (this.#isUnlimited) return unlimited(now);
    const size = this.#offer(this.remaining(now), NO_USAGE, NO_USAGE);
    return size && this.#hold(run, size, null, now);
  }

  /** The report is counted even when this throws. With no budget it is left for the settling. */
  renew({ reserved, wanted, ...report }: Renewal, now: number): Lease | null {
    if (this.#isUnlimited) return unlimited(now);
    const run = runKey(report);
    const { spent, ended } = this.#database.transaction(() => this.#ledger.record(report, now));
    this.#free(run, now);
    if (ended) return null;
    const size = wanted && this.#offer(this.#remaining(now), reserved, wanted);
    if (size) return this.#hold(run, size, spent, now);

    const inFlight = { tokens: totalTokens(reserved), cost: reserved.cost, scarce: true };
    const kept = reserved.model_calls > 0 ? this.#hold(run, inFlight, spent, now) : null;
    if (!wanted) return kept;
    this.remaining(now);
    return null;
  }

  /**
   * A run renews a lease to call a model, so a report that is about a renewed one has grown since.
   * One that has not may be from an earlier wait, and come late.
   */
  settle(report: UsageReport, now: number): void {
    const run = runKey(report);
    const { ended, grew } = this.#database.transaction(() => this.#ledger.record(report, now));
    if (ended || grew) this.#free(run, now);
    else this.#database.query("DELETE FROM leases WHERE run = ? AND NOT renewed", run);
  }

  get #limits(): Amounts {
    const { tokens_per_month, cost_per_month } = readState(this.#database, "settings").limits;
    return { tokens: tokens_per_month, cost: cost_per_month };
  }

  get #isUnlimited(): boolean {
    const { tokens, cost } = this.#limits;
    return tokens === null && cost === null;
  }

  #remaining(now: number): Amounts {
    const limits = this.#limits;
    const left = (name: keyof Amounts) =>
      limits[name] === null
        ? null
        : limits[name] - MEASURES[name](this.#ledger.spentThisMonth(now));
    return { tokens: left("tokens"), cost: left("cost") };
  }

  /** Shares shrink as holders come, so that many runs go on at once. Null if nothing is free. */
  #offer(remaining: Amounts, reserved: Usage, wanted: Usage): Size | null {
    const [others = { runs: 0, tokens: 0, cost: 0 }] = this.#database.query<
      Record<"runs" | "tokens" | "cost", number>
    >("SELECT count(*) AS runs, total(tokens) AS tokens, total(cost) AS cost FROM leases");
    const size = { tokens: 0, cost: 0, scarce: false };
    for (const name of ["tokens", "cost"] as const) {
      const [left, measure] = [remaining[name], MEASURES[name]];
      if (left === null) continue;
      const free = left - others[name] - measure(reserved);
      if (free <= ROUNDING) return null;
      const share = Math.min(LARGEST_SHARE[name], free / (SHARES + others.runs));
      size[name] = measure(reserved) + Math.max(share, measure(wanted));
      size.scarce ||= share < measure(wanted);
    }
    return { ...size, tokens: Math.floor(size.tokens) };
  }

  /** `reported` comes with a renewal. */
  #hold(run: string, { scarce, ...size }: Size, reported: Usage | null, now: number): Lease {
    const expiresAt = now + LEASE_MS;
    this.#database.query(
      "INSERT INTO leases VALUES (?, ?, ?, ?, ?)",
      ...[run, size.tokens, size.cost, expiresAt + GRACE_MS, Number(reported !== null)],
    );
    const limits = this.#limits;
    const total = (name: keyof Amounts) =>
      limits[name] === null ? null : MEASURES[name](reported ?? NO_USAGE) + size[name];
    return { tokens: total("tokens"), cost: total("cost"), expiresAt, scarce };
  }

  #free(run: string, now: number): void {
    this.#database.query("DELETE FROM leases WHERE run = ? OR free_at <= ?", run, now);
  }
}
