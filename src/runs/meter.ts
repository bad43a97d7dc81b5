import pLimit from "p-limit";
import type { RunLimits } from "../api/agent-fields.ts";
import { BatonError } from "../api/errors.ts";
import { addUsage, totalTokens, type Usage } from "../api/usage.ts";
import type { Lease, UsageReport } from "../tenants/admission.ts";
import type { RunRecord } from "./run-record.ts";
import type { World } from "./world.ts";

const LEASE_POLL_MS = 200;

export function usageReport(record: RunRecord, session: string, ended: boolean): UsageReport {
  return {
    session,
    run: record.id,
    agent: record.settings.config.agent.name,
    endpoints: Object.fromEntries(record.usageByEndpoint),
    toolCalls: record.toolCalls,
    ended,
  };
}

/** Holds a run to its own caps, to those of the runs above it, and to its tenant's budget. */
export class Meter {
  readonly #record: RunRecord;
  readonly #world: World;
  #lease: Lease | null;
  #callsInFlight = 0;
  /** One exchange with the tenant at a time, so that none overtakes another. */
  readonly #exchange = pLimit(1);
  /** One child's report at a time, since each is measured against the last. */
  readonly #charging = pLimit(1);
  /** What that report adds, until the runs above have agreed to it. */
  #asked: Partial<Usage> = {};

  constructor(record: RunRecord, world: World, lease: Lease | null) {
    this.#lease = lease;
    this.#record = record;
    this.#world = world;
  }

  get leaseExpired(): boolean {
    return this.#lease !== null && Date.now() >= this.#lease.expiresAt;
  }

  /** Goes with every settling, which frees the lease. */
  forgetLease(): void {
    this.#lease = null;
  }

  /** Hands back a part of the budget that this run is not about to use, and reports the rest. */
  async release(): Promise<void> {
    if (!this.#lease || (this.#lease.tokens === null && this.#lease.cost === null)) return;
    this.forgetLease();
    await this.#exchange(() => this.#world.tenant.settle(this.#report));
  }

  /** Runs one model call, if there is room for it. `call` must record its usage before it ends. */
  async spend<Result>(
    signal: AbortSignal,
    call: () => Promise<Result>,
    capped = true,
  ): Promise<Result> {
    // Counted from here, so that calls which start together cannot all take the last place.
    if (capped) this.#checkCaps(addUsage(this.#committed, { model_calls: 1 }));
    this.#callsInFlight++;
    try {
      await this.#chargeParent();
      while (!this.#leaseHasRoom()) {
        signal.throwIfAborted();
        await this.#exchange(() => this.#renew());
      }
      return await call();
    } finally {
      this.#callsInFlight--;
    }
  }

  /** A child is about to call a model. `usage` is its total, with that call counted. */
  chargeForChild(child: string, usage: Usage): Promise<void> {
    return this.#charging(async () => {
      const asked = difference(usage, this.#usageOfOpen(child));
      this.#checkCaps(addUsage(this.#committed, asked));
      this.#asked = asked;
      try {
        // A call that a run above refuses is never made, so it must not be recorded.
        if (this.#record.settings.parent) await this.#chargeParent();
      } finally {
        this.#asked = {};
      }
      this.#usageOfOpen(child);
      this.#record.append(null, { event: { type: "child.progressed", child, usage } });
    });
  }

  /** Refuses a child that has finished, or whose parent has. */
  #usageOfOpen(child: string): Usage {
    const known = this.#record.children.get(child);
    if (known && !known.finished && !this.#record.ended) return known.usage;
    throw new BatonError("conflict", "This step has already ended.");
  }

  get #report(): UsageReport {
    return usageReport(this.#record, this.#world.session, false);
  }

  get #committed(): Usage {
    const recorded = addUsage(this.#record.usage, this.#asked);
    return addUsage(recorded, { model_calls: this.#callsInFlight });
  }

  #checkCaps(usage: Usage): void {
    const { config, limits } = this.#record.settings;
    const cap = (name: keyof RunLimits) =>
      Math.min(limits?.[name] ?? Infinity, config.agent.limits?.[name] ?? Infinity);
    const refuse = (name: keyof RunLimits) =>
      new BatonError(
        "run_limit_exceeded",
        `The run reached its cap of ${cap(name)} on ${name}. Raise limits.${name} on the agent or the run.`,
      );
    if (usage.model_calls > cap("model_calls")) throw refuse("model_calls");
    if (totalTokens(usage) >= cap("tokens")) throw refuse("tokens");
    if (usage.cost >= cap("cost")) throw refuse("cost");
  }

  async #chargeParent(): Promise<void> {
    const { parent } = this.#record.settings;
    if (parent) await this.#world.relative(parent.session).chargeParent(parent, this.#committed);
  }

  #leaseHasRoom(): boolean {
    if (!this.#lease || this.leaseExpired) return false;
    const spent = this.#record.ownUsage;
    const { tokens, cost } = this.#lease;
    return totalTokens(spent) < (tokens ?? Infinity) && spent.cost < (cost ?? Infinity);
  }

  async #renew(): Promise<void> {
    if (this.#leaseHasRoom()) return;
    this.#lease = await this.#world.tenant.renew(this.#report);
    if (!this.#leaseHasRoom()) await new Promise((resolve) => setTimeout(resolve, LEASE_POLL_MS));
  }
}

function difference(after: Usage, before: Usage): Partial<Usage> {
  return {
    input_tokens: after.input_tokens - before.input_tokens,
    output_tokens: after.output_tokens - before.output_tokens,
    model_calls: after.model_calls - before.model_calls,
    cost: after.cost - before.cost,
  };
}
