import type { SessionFiles } from "../files/session-files.ts";
import type { SessionStore } from "../journal/session-store.ts";
import type { SessionServices } from "../session-services.ts";

/** How soon after a crash a run resumes. Each period costs one row written. */
const PERIOD_MS = 3000;
/**
 * The period of a run that waits for a place grows to this. Otherwise a long queue's alarms would
 * take the time of the runs that it waits for.
 */
const LONGEST_PERIOD_MS = 30_000;

/** Something that delivers what the session owes. */
interface Sender {
  sending: boolean;
  dueAt: number | null;
}

/**
 * Keeps the session's one alarm set for as long as anything is unfinished, and no longer. It is
 * armed in the same turn as the write that makes it necessary, so the two are stored together.
 */
export class Watchdog {
  readonly #store: SessionStore;
  readonly #senders: Sender[];
  readonly #files: SessionFiles;
  readonly #services: SessionServices;
  readonly #waitedMs: () => number;
  /** What the alarm is set to; undefined while that is not known. */
  #armedFor: number | null | undefined;

  constructor(
    store: SessionStore,
    senders: Sender[],
    files: SessionFiles,
    services: SessionServices,
    waitedMs: () => number,
  ) {
    this.#store = store;
    this.#senders = senders;
    this.#files = files;
    this.#services = services;
    this.#waitedMs = waitedMs;
  }

  rang(): void {
    this.#armedFor = null;
  }

  arm(): void {
    const { soon, deadline } = this.#needs();
    const time = Math.min(soon ? Date.now() + this.#period() : Infinity, deadline);
    const wanted = time === Infinity ? null : time;
    const armed = this.#armedFor;
    // An earlier alarm will do while there is work. An idle session must not be woken for nothing.
    if (wanted === armed || (soon && armed && armed <= time)) return;
    this.#armedFor = wanted;
    this.#services.setAlarm(wanted);
  }

  #period(): number {
    if (this.#senders.some(({ sending }) => sending)) return PERIOD_MS;
    return Math.min(Math.max(PERIOD_MS, 2 * this.#waitedMs()), LONGEST_PERIOD_MS);
  }

  #needs(): { soon: boolean; deadline: number } {
    const { head } = this.#store;
    const waits = head ? this.#store.record(head).waits : [];
    const deadline = waits.reduce(
      (earliest, { expires_at }) =>
        Math.min(earliest, expires_at ? Date.parse(expires_at) : Infinity),
      Math.min(...[...this.#senders, this.#files].map(({ dueAt }) => dueAt ?? Infinity)),
    );
    return {
      soon:
        this.#senders.some(({ sending }) => sending) ||
        (head !== undefined && head.status !== "waiting"),
      deadline,
    };
  }
}
