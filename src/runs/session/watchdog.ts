import type { SessionFiles } from "../files/session-files.ts";
import type { SessionStore } from "../journal/session-store.ts";
import type { SessionServices } from "../session-services.ts";

/** How soon after a crash a run resumes. Each period costs one row written. */
const PERIOD_MS = 3000;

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
  /** What the alarm is set to; undefined while that is not known. */
  #armedFor: number | null | undefined;

  constructor(
    store: SessionStore,
    senders: Sender[],
    files: SessionFiles,
    services: SessionServices,
  ) {
    this.#store = store;
    this.#senders = senders;
    this.#files = files;
    this.#services = services;
  }

  rang(): void {
    this.#armedFor = null;
  }

  arm(): void {
    const { soon, deadline } = this.#needs();
    const time = Math.min(soon ? Date.now() + PERIOD_MS : Infinity, deadline);
    const wanted = time === Infinity ? null : time;
    const armed = this.#armedFor;
    // An earlier alarm will do while there is work. An idle session must not be woken for nothing.
    if (wanted === armed || (soon && armed && armed <= time)) return;
    this.#armedFor = wanted;
    this.#services.setAlarm(wanted);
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
