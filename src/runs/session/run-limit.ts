/**
 * The most runs of each depth that are under way in one isolate: callers' own, their workers, and
 * those workers' workers. A run only ever waits for deeper ones, so no two can wait for each other.
 */
export const RUNS_AT_ONCE = [200, 100, 50];
/** An aborted object never gives up its place, and nothing says so. A live one renews every 3 s. */
export const LAPSE_MS = 30_000;
/** A queue that has stood still this long lets one more in, since a run's tool may start a run. */
export const STANDSTILL_MS = 5000;
const POLL_MS = { least: 25, perRunAhead: 10, most: 1000 };

interface Ticket {
  tenant: string;
  seenAt: number;
}

/**
 * Keeps the runs of one depth within the isolate's memory. It holds only values, and those who wait
 * ask again on their own timers: a promise would belong to the object that made it.
 */
export class RunLimit {
  readonly #places: number;
  /** Both by session. A session that was reset finds the ticket that it had. */
  readonly #running = new Map<string, Ticket>();
  readonly #waiting = new Map<string, Ticket & { number: number }>();
  readonly #runsOfTenant = new Map<string, number>();
  #queued = 0;
  #movedAt = 0;
  #sweptAt = 0;

  constructor(places: number) {
    this.#places = places;
  }

  /** Takes a place and returns 0, or stays in the queue and returns how soon to ask again, in ms. */
  enter(tenant: string, session: string): number {
    const now = Date.now();
    if (!this.#running.has(session) && !this.#waiting.has(session)) {
      if (this.#waiting.size === 0) this.#movedAt = now;
      this.#waiting.set(session, { tenant, seenAt: now, number: ++this.#queued });
    }
    this.renew(session);
    this.#sweep(now);
    this.#advance(now);
    const ticket = this.#waiting.get(session);
    if (!ticket) return 0;
    const ahead = Math.max(0, this.#waiting.size - 1 - (this.#queued - ticket.number));
    return Math.min(POLL_MS.least + ahead * POLL_MS.perRunAhead, POLL_MS.most);
  }

  /** Counts a run that is already in memory, even if there is no place for it. */
  hold(tenant: string, session: string): void {
    if (this.#running.has(session)) return;
    this.#waiting.delete(session);
    this.#running.set(session, { tenant, seenAt: Date.now() });
    this.#runsOfTenant.set(tenant, (this.#runsOfTenant.get(tenant) ?? 0) + 1);
  }

  renew(session: string): void {
    const ticket = this.#running.get(session) ?? this.#waiting.get(session);
    if (ticket) ticket.seenAt = Date.now();
  }

  leave(session: string): void {
    this.#remove(session);
    this.#advance(Date.now());
  }

  #remove(session: string): void {
    this.#waiting.delete(session);
    const { tenant } = this.#running.get(session) ?? {};
    if (tenant === undefined) return;
    this.#running.delete(session);
    const left = (this.#runsOfTenant.get(tenant) ?? 1) - 1;
    if (left > 0) this.#runsOfTenant.set(tenant, left);
    else this.#runsOfTenant.delete(tenant);
  }

  #sweep(now: number): void {
    if (now - this.#sweptAt < POLL_MS.most) return;
    this.#sweptAt = now;
    for (const [session, { seenAt }] of [...this.#running, ...this.#waiting]) {
      if (now - seenAt > LAPSE_MS) this.#remove(session);
    }
  }

  /** The next is the oldest run of the tenant that has the fewest under way. */
  #advance(now: number): void {
    const held = ([, { tenant }]: [string, Ticket]) => this.#runsOfTenant.get(tenant) ?? 0;
    while (this.#waiting.size > 0) {
      if (this.#running.size >= this.#places && now - this.#movedAt < STANDSTILL_MS) return;
      const [session, { tenant }] = this.#waiting
        .entries()
        .reduce((first, other) => (held(other) < held(first) ? other : first));
      this.hold(tenant, session);
      this.#movedAt = now;
    }
  }
}

const limits = RUNS_AT_ONCE.map((places) => new RunLimit(places));

/** One attempt's place among the runs of its isolate. */
export class Place {
  readonly #limit: RunLimit;
  readonly #tenant: string;
  readonly #session: string;
  #waitingSince: number | undefined;

  constructor(tenant: string, session: string, depth = 1) {
    this.#limit = limits[Math.min(depth, limits.length) - 1] as RunLimit;
    this.#tenant = tenant;
    this.#session = `${tenant}/${session}`;
  }

  get waitedMs(): number {
    return this.#waitingSince === undefined ? 0 : Date.now() - this.#waitingSince;
  }

  /** False if it has joined the queue instead. */
  take(): boolean {
    return this.#limit.enter(this.#tenant, this.#session) === 0;
  }

  /** Resolves when it has the place, or at once when `signal` aborts. */
  wait(signal: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const end = () => {
      if (timer !== undefined) clearTimeout(timer);
      signal.removeEventListener("abort", end);
      this.#waitingSince = undefined;
      resolve();
    };
    const ask = () => {
      const pause = this.#limit.enter(this.#tenant, this.#session);
      if (pause === 0) end();
      else timer = setTimeout(ask, pause);
    };
    signal.addEventListener("abort", end);
    this.#waitingSince = Date.now();
    ask();
    return promise;
  }

  hold(): void {
    this.#limit.hold(this.#tenant, this.#session);
  }

  renew(): void {
    this.#limit.renew(this.#session);
  }

  leave(): void {
    this.#limit.leave(this.#session);
  }
}
