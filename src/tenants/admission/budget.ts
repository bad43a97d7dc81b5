import { BatonError } from "../../api/errors.ts";
import { MONEY_ROUNDING } from "../../api/limits.ts";
import { NO_USAGE, totalTokens, type Usage } from "../../api/usage.ts";
import type { Database } from "../../storage/database.ts";
import { readState } from "../state.ts";
import type { Users } from "../users/users.ts";
import type { Lease, Renewal, UsageReport } from "./admission.ts";
import { type Ledger, type Recorded, runKey } from "./ledger.ts";

export const LEASE_MS = 60_000;
/** An expired lease stays set aside for this long, so that its holder can report first. */
export const GRACE_MS = 120_000;
/** A lease is one part in this many, plus one for each other holder, of what is free. */
const SHARES = 16;
const LARGEST_SHARE = { tokens: 250_000, cost: 1 };
const MEASURES = { tokens: totalTokens, cost: (usage: Usage) => usage.cost };

type Size = { tokens: number; cost: number; scarce: boolean };

/** One limit that a run is under: its tenant's, or if `user` is set, that user's. */
interface Cap {
  name: keyof typeof MEASURES;
  limit: number;
  left: number;
  user?: string;
}

/** It expires too, so that a budget which is set later reaches the runs under way. */
const unlimited = (now: number): Lease => ({ tokens: null, cost: null, expiresAt: now + LEASE_MS });

/**
 * Shares a month's budget among runs: the tenant's, and each user's among their own runs. A lease
 * covers the most that each call under it can spend, and is given only while some of each budget is
 * neither spent nor leased. So only the last call to be given one can pass a budget.
 */
export class Budget {
  readonly #database: Database;
  readonly #ledger: Ledger;
  readonly #users: Users;

  constructor(database: Database, ledger: Ledger, users: Users) {
    this.#database = database;
    this.#ledger = ledger;
    this.#users = users;
  }

  /** Throws once the month has nothing left, leased or not, beside the caller's calls in flight. */
  check(now: number, user?: string, inFlight = NO_USAGE): void {
    refuseSpent(this.#caps(now, user), inFlight);
  }

  /** For a run that has just been admitted. Null while all that remains is leased to others. */
  lease(run: string, now: number, user?: string): Lease | null {
    this.#free(run, now);
    const caps = this.#caps(now, user);
    if (caps.length === 0) return unlimited(now);
    refuseSpent(caps);
    const size = this.#offer(caps, NO_USAGE, NO_USAGE);
    return size && this.#hold({ run, user }, caps, size, null, now);
  }

  /** The report is counted even when this throws. With no budget it is left for the settling. */
  renew({ reserved, wanted, ...report }: Renewal, now: number): Lease | null {
    const { user } = report;
    if (this.#caps(now, user).length === 0) return unlimited(now);
    const run = runKey(report);
    const { spent, ended } = this.#record(report, now);
    this.#free(run, now);
    if (ended) return null;
    const caps = this.#caps(now, user);
    const hold = (size: Size) => this.#hold({ run, user }, caps, size, spent, now);
    const size = wanted && this.#offer(caps, reserved, wanted);
    if (size) return hold(size);

    const inFlight = { tokens: totalTokens(reserved), cost: reserved.cost, scarce: true };
    const kept = reserved.model_calls > 0 ? hold(inFlight) : null;
    if (!wanted) return kept;
    refuseSpent(caps);
    return null;
  }

  /**
   * A run renews a lease to call a model, so a report that is about a renewed one has grown since.
   * One that has not may be from an earlier wait, and come late.
   */
  settle(report: UsageReport, now: number): void {
    const run = runKey(report);
    const { ended, grown } = this.#record(report, now);
    if (ended || grown) this.#free(run, now);
    else this.#database.query("DELETE FROM leases WHERE run = ? AND NOT renewed", run);
  }

  #record(report: UsageReport, now: number): Recorded {
    return this.#database.transaction(() => {
      const recorded = this.#ledger.record(report, now);
      const { user } = report;
      if (user !== undefined && recorded.grown) this.#users.spend(user, recorded.grown, now);
      return recorded;
    });
  }

  #caps(now: number, user: string | undefined): Cap[] {
    const { limits } = readState(this.#database, "settings");
    const own = user === undefined ? undefined : this.#users.view(user, now);
    const caps: Cap[] = [];
    for (const name of ["tokens", "cost"] as const) {
      const limit = limits[`${name}_per_month`];
      if (limit !== null) {
        caps.push({ name, limit, left: limit - MEASURES[name](this.#ledger.spentThisMonth(now)) });
      }
      const most = own?.limits[`${name}_per_month`] ?? null;
      if (own && most !== null)
        caps.push({ name, limit: most, left: most - own.spent[name], user });
    }
    return caps;
  }

  /** Shares shrink as holders come, so that many runs go on at once. Null if nothing is free. */
  #offer(caps: Cap[], reserved: Usage, wanted: Usage): Size | null {
    const shares: Partial<typeof LARGEST_SHARE> = {};
    for (const { name, left, user = null } of caps) {
      const [others = { runs: 0, held: 0 }] = this.#database.query<{ runs: number; held: number }>(
        `SELECT count(*) AS runs, total(${name}) AS held FROM leases WHERE ?1 IS NULL OR user = ?1`,
        user,
      );
      const free = left - others.held - MEASURES[name](reserved);
      if (free <= MONEY_ROUNDING) return null;
      shares[name] = Math.min(shares[name] ?? LARGEST_SHARE[name], free / (SHARES + others.runs));
    }
    const size = { tokens: 0, cost: 0, scarce: false };
    for (const { name } of caps) {
      const [share = 0, measure] = [shares[name], MEASURES[name]];
      size[name] = measure(reserved) + Math.max(share, measure(wanted));
      size.scarce ||= share < measure(wanted);
    }
    return { ...size, tokens: Math.floor(size.tokens) };
  }

  /** `reported` comes with a renewal. */
  #hold(
    { run, user }: { run: string; user?: string },
    caps: Cap[],
    { scarce, ...size }: Size,
    reported: Usage | null,
    now: number,
  ): Lease {
    const expiresAt = now + LEASE_MS;
    this.#database.query(
      "INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?)",
      ...[run, size.tokens, size.cost, expiresAt + GRACE_MS, Number(reported !== null)],
      user ?? null,
    );
    const total = (name: Cap["name"]) =>
      caps.some((cap) => cap.name === name)
        ? MEASURES[name](reported ?? NO_USAGE) + size[name]
        : null;
    return { tokens: total("tokens"), cost: total("cost"), expiresAt, scarce };
  }

  #free(run: string, now: number): void {
    this.#database.query("DELETE FROM leases WHERE run = ? OR free_at <= ?", run, now);
  }
}

function refuseSpent(caps: Cap[], inFlight = NO_USAGE): void {
  const spent = caps.find(({ name, left }) => left - MEASURES[name](inFlight) <= MONEY_ROUNDING);
  if (!spent) return;
  const [whose, who] =
    spent.user === undefined
      ? ["This month's", "operator"]
      : ["This user's monthly", "app's owner"];
  throw new BatonError(
    "budget_exceeded",
    `${whose} budget is spent: ${spent.name}_per_month is ${spent.limit}. Ask the ${who} to raise it, or wait for the next month (UTC).`,
  );
}
