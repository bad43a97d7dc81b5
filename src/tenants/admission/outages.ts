import type { RunConfig } from "./admission.ts";

/** How long an endpoint that was down is left alone before one run tries it again. */
export const RETRY_AFTER_MS = 30_000;

/**
 * Which of a tenant's endpoints are down, as its runs report: a circuit breaker. It is only in
 * memory, since forgetting it costs no more than one wait.
 */
export class Outages {
  readonly #retryAt = new Map<string, number>();

  note(endpoint: string, up: boolean, now: number): void {
    if (up) this.#retryAt.delete(endpoint);
    else this.#retryAt.set(endpoint, now + RETRY_AFTER_MS);
  }

  /** What a new run is told. It alone tries a `recovering` endpoint, until that is due again. */
  admit(endpoints: string[], now: number): RunConfig["outages"] {
    const known = endpoints.filter((name) => this.#retryAt.has(name));
    if (known.length === 0) return undefined;
    const recovering = known.filter((name) => now >= (this.#retryAt.get(name) ?? 0));
    for (const name of recovering) this.note(name, false, now);
    return { down: known.filter((name) => !recovering.includes(name)), recovering };
  }
}
