import pLimit from "p-limit";
import { type ErrorBody, errorBodyOf, isBatonError } from "../../api/errors.ts";
import type { ModelDelta } from "../../api/events.ts";
import { LIMITS } from "../../api/limits.ts";
import { logFault } from "../../api/log.ts";
import type { Answer, AnsweredBy } from "../../api/waits.ts";
import type { SwapSpace } from "../../interpreter/cell.ts";
import type { Lease } from "../../tenants/admission/admission.ts";
import { Attempt } from "../effects/attempt.ts";
import { effectsOf, type Policy } from "../effects/effects.ts";
import { ServerConnections } from "../effects/servers.ts";
import { answerEntry } from "../effects/wait.ts";
import { RunFiles } from "../files/run-files.ts";
import type { SessionFiles } from "../files/session-files.ts";
import { answerKey, type Outcome } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";
import type { RunRow } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { replayEffects } from "../replay/effects.ts";
import { childOf, type SessionServices, Unreachable } from "../session-services.ts";
import { BudgetLease } from "../spending/budget-lease.ts";
import { countLostAgain, Meter } from "../spending/meter.ts";
import type { ParentLink } from "../spending/parent-link.ts";
import type { ChildRun } from "../views/served.ts";
import { isStopping, type Lifecycle } from "./lifecycle.ts";
import { Place } from "./run-limit.ts";

/** How often in a row a run may be picked up after a crash without getting any further. */
const MAX_STALLS = 4;
/** Every recovery may write these again, so they are no progress. */
const FAILED_TRIES = ["model.abandoned", "model.retrying"];
/** While several waits are open, an attempt is kept this long, so that each answer is no replay. */
const LINGER_MS = 3000;
/** Most runs come to rest sooner after a wait starts, and their tenant then hears of it anyway. */
const NOTE_WAITS_MS = 500;
/** A worker that takes longer to stop is left to the outbox, and to report for itself. */
const STOPPING_MS = 10_000;

export interface DriverParts {
  store: SessionStore;
  files: SessionFiles;
  swapSpace: SwapSpace;
  lifecycle: Lifecycle;
  services: SessionServices;
  parent: ParentLink;
  policy: Policy;
  publish(delta: ModelDelta): void;
  /** Called after any change of status, in the same turn as its write. */
  changed(): void;
}

/** Runs the policy of the run whose turn it is: one attempt at a time. */
export class Driver {
  readonly #parts: DriverParts;
  readonly #servers: ServerConnections;
  #live: { attempt: Attempt; meter: Meter; place: Place; waiting: boolean } | null = null;
  #lingering: ReturnType<typeof setTimeout> | undefined;
  #notingWaits: ReturnType<typeof setTimeout> | undefined;
  /** The run whose workers are being stopped. */
  #stopping: string | null = null;
  /** The run whose attempt was last stopped without a crash, so that no model call of it was lost. */
  #counted: string | null = null;

  constructor(parts: DriverParts) {
    this.#parts = parts;
    this.#servers = new ServerConnections(parts.services);
  }

  get meter(): Meter | undefined {
    return this.#live?.meter;
  }

  /** How long the run has been waiting for a place, or 0 if it is not. */
  get waitedMs(): number {
    return this.#live?.place.waitedMs ?? 0;
  }

  /** Starts or recovers the head of the queue, unless it is under way or waits. */
  drive(lease: Lease | null = null): void {
    const { store, lifecycle } = this.#parts;
    this.#live?.place.renew();
    const head = this.#live ? undefined : store.head;
    if (head?.status === "queued") {
      lifecycle.proceed(store.record(head), "run.started");
      this.#launch(head, head.recoveries, lease);
    } else if (head?.status === "running") {
      const record = store.record(head);
      if (isStopping(record)) void this.#stopChildren(record);
      else this.#recover(head, record);
    }
    this.#parts.changed();
  }

  /** Ends an open wait of the head, and lets the run go on. */
  answer(head: RunRow, id: string, answer: Answer, by?: AnsweredBy): void {
    const { store, lifecycle } = this.#parts;
    const entry = answerEntry(id, answer, by);
    if (this.#live) this.#live.attempt.append(answerKey(id), entry);
    else {
      const record = store.record(head);
      const append = () => record.append(answerKey(id), entry);
      if (head.status === "waiting") {
        lifecycle.proceed(record, "run.resumed", append);
        this.#launch(head, head.recoveries, null);
      } else store.journal.atomically(append);
    }
    this.drive();
  }

  /**
   * Ends a run that has not ended, and leaves it to the caller to `drive` what comes next. If it
   * has workers under way, that is to stop them.
   */
  end(record: RunRecord, outcome: Outcome): void {
    if (record.unfinishedChildren.length === 0) this.endNow(record, outcome);
    else if (!isStopping(record)) {
      this.#stop();
      this.#parts.lifecycle.stop(record, outcome);
    }
  }

  endNow(record: RunRecord, outcome: Outcome): void {
    if (this.#live?.attempt.record.id === record.id) this.#stop();
    this.#parts.lifecycle.end(record, outcome);
  }

  async #stopChildren(record: RunRecord): Promise<void> {
    if (this.#stopping === record.id) return;
    this.#stopping = record.id;
    const { services, lifecycle } = this.#parts;
    const ended = new Map<string, ChildRun | null>();
    const cancel = async (child: string) => {
      ended.set(child, await childOf(services, record.id, child).cancelChild());
    };
    const { promise: late, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, STOPPING_MS);
    await Promise.race([late, Promise.allSettled(record.unfinishedChildren.map(cancel))]);
    clearTimeout(timer);
    this.#stopping = null;
    if (record.ended) return;
    lifecycle.stopped(record, ended);
    this.drive();
  }

  /** The count is stored before the work starts, since the work may be what crashes. */
  #recover(head: RunRow, record: RunRecord): void {
    const progressSeq =
      record.entries.findLast(({ type }) => !FAILED_TRIES.includes(type))?.seq ?? 0;
    const stalls = progressSeq > head.progressSeq ? 1 : head.stalls + 1;
    const crashed = this.#counted !== head.id;
    if (stalls > MAX_STALLS) {
      if (crashed) countLostAgain(record, head.recoveries);
      const message = `The run was interrupted ${stalls} times at the same point, so it was given up. It may need more memory or time than a Worker has: try a smaller task.`;
      this.end(record, { status: "failed", error: { code: "too_many_attempts", message } });
      this.drive();
      return;
    }
    this.#parts.store.runs.countRecovery(head.id, stalls, progressSeq);
    this.#launch(head, head.recoveries + 1, null, crashed);
    if (record.entries.some(({ type }) => type === "wait.started")) this.#waitsChanged(record);
  }

  #launch(head: RunRow, recoveries: number, lease: Lease | null, crashed = false): void {
    const { store, services, parent } = this.#parts;
    const record = store.record(head);
    const attempt = new Attempt(record, recoveries, {
      idle: (holding) => this.#idle(record, holding),
      active: () => this.#active(record),
      waitsChanged: () => this.#waitsChanged(record),
    });
    const meter = new Meter(attempt, new BudgetLease(attempt, services, lease), parent, crashed);
    const place = new Place(services.tenantId, services.session, record.settings.parent?.depth);
    this.#live = { attempt, meter, place, waiting: false };
    this.#servers.expectVersion(record.settings.catalogVersion);
    void this.#execute(attempt, meter, place);
  }

  async #execute(attempt: Attempt, meter: Meter, place: Place): Promise<void> {
    const { store, services, policy, publish, swapSpace } = this.#parts;
    const { record } = attempt;
    let outcome: Outcome;
    try {
      if (!place.take()) {
        // The runs that it waits for may need this part of the budget.
        meter.budget.release();
        await attempt.work(() => place.wait(attempt.signal));
        this.#parts.changed();
      }
      if (attempt.recoveries > 0) await attempt.work(services.flush);
      const limit = pLimit(LIMITS.callsAtOnce);
      const files = new RunFiles(attempt, store, this.#parts.files);
      const servers = this.#servers;
      const scope = { attempt, meter, services, publish, limit, swapSpace, files, servers };
      const effects = effectsOf(scope, {
        conversation: store.conversation,
        variables: store.variables,
        history: (count, before = record.firstSeq) => store.history(before, count),
        endedRun: (id) => store.ended(id),
      });
      const { replay } = record.settings;
      outcome = await policy(replay ? await replayEffects(scope, effects, replay) : effects);
    } catch (error) {
      if (attempt.signal.aborted) return;
      if (!isBatonError(error)) logFault("run", error, { run: record.id });
      // The watchdog takes it for a crash.
      if (error instanceof Unreachable) return this.#stop();
      outcome = { status: "failed", error: errorBody(error, record) };
    }
    if (attempt.signal.aborted) return;
    this.end(record, outcome);
    this.drive();
  }

  #idle(record: RunRecord, holding: boolean): void {
    if (!this.#live || this.#live.waiting) return;
    this.#live.waiting = true;
    this.#forgetWaits();
    this.#live.meter.budget.forget();
    this.#live.place.leave();
    if (!holding && record.openWaits.size > 1) {
      this.#lingering = setTimeout(() => this.#stop(), LINGER_MS);
    } else if (!holding) this.#stop();
    this.#parts.lifecycle.wait(record);
    this.#parts.changed();
  }

  /** Only an attempt that lingers or holds a call open outlives the start of a wait. */
  #active(record: RunRecord): void {
    if (!this.#live?.waiting) return;
    clearTimeout(this.#lingering);
    this.#live.waiting = false;
    this.#live.place.hold();
    this.#parts.lifecycle.proceed(record, "run.resumed");
    this.#parts.changed();
  }

  /** A run may go on for long with a wait open, and a search must find it meanwhile. */
  #waitsChanged(record: RunRecord): void {
    this.#notingWaits ??= setTimeout(() => {
      this.#notingWaits = undefined;
      this.#parts.lifecycle.noteWaits(record);
      this.#parts.changed();
    }, NOTE_WAITS_MS);
  }

  #forgetWaits(): void {
    clearTimeout(this.#notingWaits);
    this.#notingWaits = undefined;
  }

  #stop(): void {
    clearTimeout(this.#lingering);
    this.#forgetWaits();
    const live = this.#live;
    this.#live = null;
    try {
      live?.meter.close();
      this.#counted = live?.attempt.record.id ?? null;
    } finally {
      live?.attempt.stop();
      live?.place.leave();
      this.#servers.release();
    }
  }
}

/** A fault's own message may quote anything that the run held, so only the log has it. */
function errorBody(error: unknown, { id }: RunRecord): ErrorBody {
  if (isBatonError(error)) return errorBodyOf(error);
  const message = `A fault in Baton ended the run. The operator's log has its cause, under ${id}.`;
  return { code: "internal", message };
}
