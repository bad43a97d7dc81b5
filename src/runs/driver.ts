import pLimit from "p-limit";
import { isBatonError } from "../api/errors.ts";
import type { ModelDelta } from "../api/events.ts";
import { LIMITS } from "../api/limits.ts";
import type { Answer, AnsweredBy } from "../api/waits.ts";
import type { Shelf } from "../interpreter/cell.ts";
import type { Lease } from "../tenants/admission.ts";
import { logFault } from "../tenants/log.ts";
import { Attempt } from "./attempt.ts";
import { effectsOf, type Policy } from "./effects.ts";
import type { Lifecycle, Outcome } from "./lifecycle.ts";
import { Meter } from "./meter.ts";
import type { RunRecord } from "./run-record.ts";
import type { RunRow } from "./run-store.ts";
import { Servers } from "./servers.ts";
import type { SessionStore } from "./session-store.ts";
import { answerEntry, answerKey } from "./wait.ts";
import type { World } from "./world.ts";

/** How often in a row a run may be picked up after a crash without getting any further. */
const MAX_STALLS = 4;

export interface DriverParts {
  store: SessionStore;
  shelf: Shelf;
  lifecycle: Lifecycle;
  world: World;
  policy: Policy;
  publish(delta: ModelDelta): void;
  /** Called after any change of status, in the same turn as its write. */
  changed(): void;
}

/** Runs the policy of the run whose turn it is: one attempt at a time. */
export class Driver {
  readonly #parts: DriverParts;
  readonly #servers: Servers;
  #live: { attempt: Attempt; meter: Meter; waiting: boolean } | null = null;

  constructor(parts: DriverParts) {
    this.#parts = parts;
    this.#servers = new Servers(parts.world);
  }

  get meter(): Meter | undefined {
    return this.#live?.meter;
  }

  /** Starts or recovers the head of the queue, unless it is under way or waits. */
  drive(lease: Lease | null = null): void {
    const { store, lifecycle } = this.#parts;
    const head = this.#live ? undefined : store.head;
    if (head?.status === "queued") {
      lifecycle.proceed(store.record(head), "run.started");
      this.#launch(head, head.recoveries, lease);
    } else if (head?.status === "running") this.#recover(head);
    this.#parts.changed();
  }

  /** Ends an open wait of the head, and lets the run go on. */
  answer(head: RunRow, id: string, answer: Answer, by?: AnsweredBy): void {
    const { store, lifecycle } = this.#parts;
    const entry = answerEntry(id, answer, by);
    if (this.#live) this.#live.attempt.append(answerKey(id), entry);
    else {
      const record = store.record(head);
      store.journal.atomically(() => {
        if (head.status === "waiting") lifecycle.proceed(record, "run.resumed");
        record.append(answerKey(id), entry);
      });
      if (head.status === "waiting") this.#launch(head, head.recoveries, null);
    }
    this.drive();
  }

  /** Ends a run that has not ended, and leaves it to the caller to `drive` the next. */
  end(record: RunRecord, outcome: Outcome): void {
    if (this.#live?.attempt.record.id === record.id) this.#stop();
    this.#parts.lifecycle.end(record, outcome);
  }

  /** The count is stored before the work starts, since the work may be what crashes. */
  #recover(head: RunRow): void {
    const record = this.#parts.store.record(head);
    const progressSeq = record.marks.at(-1)?.seq ?? 0;
    const stalls = progressSeq > head.progressSeq ? 1 : head.stalls + 1;
    if (stalls > MAX_STALLS) {
      const message = `The run was interrupted ${stalls} times at the same point, so it was given up. It may need more memory or time than a Worker has: try a smaller task.`;
      this.end(record, { status: "failed", error: { code: "too_many_attempts", message } });
      this.drive();
      return;
    }
    this.#parts.store.runs.countRecovery(head.id, stalls, progressSeq);
    this.#launch(head, head.recoveries + 1, null);
  }

  #launch(head: RunRow, recoveries: number, lease: Lease | null): void {
    const { store, world } = this.#parts;
    const record = store.record(head);
    const attempt = new Attempt(record, recoveries, {
      idle: (holding) => this.#idle(record, holding),
      active: () => this.#active(record),
    });
    const meter = new Meter(record, world, lease);
    this.#live = { attempt, meter, waiting: false };
    this.#servers.expectVersion(record.settings.catalogVersion);
    void this.#execute(attempt, meter);
  }

  async #execute(attempt: Attempt, meter: Meter): Promise<void> {
    const { store, world, policy, publish, shelf } = this.#parts;
    const { record } = attempt;
    let outcome: Outcome;
    try {
      if (attempt.recoveries > 0) await attempt.work(world.stored);
      const limit = pLimit(LIMITS.callsAtOnce);
      const effects = effectsOf(
        { attempt, meter, world, publish, limit, servers: this.#servers },
        {
          conversation: store.conversation,
          variables: store.variables,
          shelf,
          history: (count, before = record.firstSeq) => store.history(before, count),
          endedRun: (id) => store.ended(id),
        },
      );
      outcome = await policy(effects);
    } catch (error) {
      if (attempt.signal.aborted) return;
      if (!isBatonError(error)) {
        // Perhaps a deploy, or another object's reset. The watchdog takes it for a crash.
        logFault("run", error, { run: record.id });
        this.#stop();
        return;
      }
      outcome = { status: "failed", error: { code: error.code, message: error.message } };
    }
    if (attempt.signal.aborted) return;
    this.end(record, outcome);
    this.drive();
  }

  #idle(record: RunRecord, holding: boolean): void {
    if (!this.#live || this.#live.waiting) return;
    this.#live.waiting = true;
    this.#live.meter.forgetLease();
    if (!holding) this.#stop();
    this.#parts.lifecycle.wait(record);
    this.#parts.changed();
  }

  /** Only an attempt that holds a call open outlives the start of a wait. */
  #active(record: RunRecord): void {
    if (!this.#live?.waiting) return;
    this.#live.waiting = false;
    this.#parts.lifecycle.proceed(record, "run.resumed");
    this.#parts.changed();
  }

  #stop(): void {
    this.#live?.attempt.stop();
    this.#live = null;
    this.#servers.release();
  }
}
