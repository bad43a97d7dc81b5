import pLimit from "p-limit";
import { addUsage, NO_USAGE, totalTokens, type Usage } from "../../api/usage.ts";
import type { Lease, UsageReport } from "../../tenants/admission/admission.ts";
import type { Attempt } from "../effects/attempt.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentNameOf } from "../journal/run-store.ts";
import type { SessionServices } from "../session-services.ts";

export function usageReport(record: RunRecord, session: string, ended: boolean): UsageReport {
  // A replay is the tenant's to pay for, not its user's, and it sends no call.
  const { replay, user } = record.settings;
  return {
    session,
    run: record.id,
    agent: agentNameOf(record.settings),
    user: replay ? undefined : user,
    endpoints: Object.fromEntries(record.usageByEndpoint),
    toolCalls: replay ? 0 : record.toolCalls,
    ended,
  };
}

/** A run's lease on its tenant's budget, and the model calls in flight that it covers. */
export class BudgetLease {
  readonly #attempt: Attempt;
  readonly #services: SessionServices;
  #lease: Lease | null;
  readonly #covered = new Set<{ most: Usage }>();
  /** One exchange with the tenant at a time, so that none overtakes another. */
  readonly #inTurn = pLimit(1);

  constructor(attempt: Attempt, services: SessionServices, lease: Lease | null) {
    this.#attempt = attempt;
    this.#services = services;
    this.#lease = lease;
  }

  /** False while other calls have reserved all that is left. Throws once the budget is spent. */
  reserve(call: { most: Usage }): Promise<boolean> {
    return this.#inTurn(async () => {
      const covered = this.#hasRoom(call.most) || (await this.#renew(call.most));
      if (covered) this.#covered.add(call);
      return covered;
    });
  }

  /** The call has ended, and what it spent is in the run's record. */
  unreserve(call: { most: Usage }): void {
    if (this.#covered.delete(call) && this.#lease?.scarce) this.release();
  }

  /** Reports, and hands back all of the budget that no call in flight needs. */
  release(): void {
    if (this.#lease && (this.#lease.tokens !== null || this.#lease.cost !== null)) this.#report();
  }

  /** Keeps the reservation of a long call from lapsing, and learns of a budget that has changed. */
  refresh(): void {
    const due = this.#lease ? Date.now() >= this.#lease.expiresAt : this.#covered.size > 0;
    if (due) this.#report();
  }

  /** For when the run reports its usage through the outbox, since the tenant then frees the lease. */
  forget(): void {
    this.#lease = null;
  }

  /** If this fails, the run's next report says the same. */
  #report(): void {
    this.#inTurn(() => this.#renew()).catch(() => {});
  }

  get #reserved(): Usage {
    return [...this.#covered].reduce((sum, call) => addUsage(sum, call.most), NO_USAGE);
  }

  #hasRoom(wanted: Usage): boolean {
    if (!this.#lease || Date.now() >= this.#lease.expiresAt) return false;
    const most = [this.#reserved, wanted].reduce(addUsage, this.#attempt.record.ownUsage);
    const { tokens, cost } = this.#lease;
    return totalTokens(most) <= (tokens ?? Infinity) && most.cost <= (cost ?? Infinity);
  }

  async #renew(wanted?: Usage): Promise<boolean> {
    const { record, signal } = this.#attempt;
    signal.throwIfAborted();
    this.#lease = null;
    const report = usageReport(record, this.#services.session, false);
    this.#lease = await this.#services.tenant.renew({
      ...report,
      reserved: this.#reserved,
      wanted,
    });
    return this.#lease !== null;
  }
}
