import type { Outage } from "../../api/replies.ts";
import type { RunConfig } from "./admission.ts";

/** How long an endpoint that was down is left alone before one run tries it again. */
export const RETRY_AFTER_MS = 30_000;

/**
 * Which of a tenant's endpoints are down, as its runs report: a circuit breaker. It is only in
 * memory, since forgetting it costs no more than one wait.
 */
export class Outages {
  readonly #down = new Map<string, { since: number; failedAt: number; retryAt: number }>();

  note(endpoint: string, up: boolean, now: number): void {
    const { since = now } = this.#down.get(endpoint) ?? {};
    if (up) this.forget(endpoint);
    else this.#down.set(endpoint, { since, failedAt: now, retryAt: now + RETRY_AFTER_MS });
  }

  forget(endpoint: string): void {
    this.#down.delete(endpoint);
  }

  of(endpoint: string): Outage | undefined {
    const known = this.#down.get(endpoint);
    const time = (at: number) => new Date(at).toISOString();
    return known && { since: time(known.since), last_failed_at: time(known.failedAt) };
  }

  /** What a new run is told. It alone tries a `recovering` endpoint, until that is due again. */
  admit(endpoints: string[], now: number): RunConfig["outages"] {
    let told: RunConfig["outages"];
    for (const name of endpoints) {
      const known = this.#down.get(name);
      if (!known) continue;
      told ??= { down: [], recovering: [] };
      const isDue = now >= known.retryAt;
      if (isDue) known.retryAt = now + RETRY_AFTER_MS;
      (isDue ? told.recovering : told.down).push(name);
    }
    return told;
  }
}
