import type { EventType } from "../../api/events.ts";
import type { Entry, Recorded } from "../journal/journal.ts";
import type { Key } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";

/** What an attempt's effects reject with once it is over. A policy must let it pass. */
export class AttemptOver extends Error {
  override readonly name = "AttemptOver";
}

/** An entry that is named after its own `seq` is given as a function of that. */
type NewEntry<Detail = unknown, Type extends EventType = EventType> =
  Entry<Detail, Type> | ((seq: number) => Entry<Detail, Type>);

type StepResult<Detail, Type extends EventType> = NewEntry<Detail, Type> | Recorded<Detail, Type>;

/** Gives the entry to store, or what an effect that it called has stored under the same key. */
type StepWork<Detail, Type extends EventType> = () =>
  | StepResult<Detail, Type>
  | Promise<StepResult<Detail, Type>>;

export interface AttemptObserver {
  /** The run has open waits and nothing else can go on. `holding`: a call is being held open. */
  idle(holding: boolean): void;
  /** It is about to record something. */
  active(): void;
  /** It has recorded the start or the end of a wait. */
  waitsChanged?(): void;
}

/**
 * One execution of a run's policy, from its start, a crash or a wait to the next of those.
 * Once it is over it can write nothing, so a cancelled policy that lingers does no harm.
 */
export class Attempt {
  readonly record: RunRecord;
  /** How many attempts before this one were cut short by a crash. */
  readonly recoveries: number;
  readonly #controller = new AbortController();
  readonly #observer: AttemptObserver;
  /** By key, so that an entry wakes only what waits for it, however many wait. */
  readonly #awaited = new Map<string, PromiseWithResolvers<void>>();
  #change = Promise.withResolvers<void>();
  #working = 0;
  #holding = 0;
  #idleCheck: ReturnType<typeof setTimeout> | undefined;

  constructor(record: RunRecord, recoveries: number, observer: AttemptObserver) {
    this.record = record;
    this.recoveries = recoveries;
    this.#observer = observer;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  stop(): void {
    clearTimeout(this.#idleCheck);
    this.#controller.abort(new AttemptOver());
    this.#change.resolve();
    for (const awaited of this.#awaited.values()) awaited.resolve();
  }

  /** Returns what is stored under `key`, first doing `work` and storing its entry if nothing is. */
  step<Detail, Type extends EventType>(
    key: Key<Detail, Type>,
    work: NoInfer<StepWork<Detail, Type>>,
  ) {
    return this.compositeStep(key, () => this.work(async () => work()));
  }

  /**
   * A step that is made of other steps, and so may wait for the caller. What it does between them
   * is done again on a replay, and must go through `work` if it takes time.
   */
  async compositeStep<Detail, Type extends EventType>(
    key: Key<Detail, Type>,
    work: NoInfer<StepWork<Detail, Type>>,
  ): Promise<Recorded<Detail, Type>> {
    const result = this.record.find(key) ?? (await work());
    return "seq" in result ? result : this.append(key, result);
  }

  /** Stores a step's entry at once. */
  append<Detail, Type extends EventType>(
    key: Key<Detail, Type>,
    entry: NoInfer<NewEntry<Detail, Type>>,
  ) {
    this.#write(key, entry);
    this.#awaited.get(key)?.resolve();
    return this.record.get(key);
  }

  /** Stores an entry that is no step, and that a replay does not look for. */
  emit(entry: Entry): void {
    this.#write(null, entry);
  }

  #write(key: Key | null, given: NewEntry): void {
    this.signal.throwIfAborted();
    this.#observer.active();
    const { record } = this;
    const entry = typeof given === "function" ? given(record.journal.lastSeq + 1) : given;
    if (entry.alongside) {
      record.journal.atomically(() => {
        entry.alongside?.();
        record.append(key, entry);
      });
    } else record.append(key, entry);
    const { type } = entry.event;
    if (type === "wait.started" || type === "wait.ended") this.#observer.waitsChanged?.();
    this.notify();
  }

  /** All that takes time goes through here: while any is under way, the run is not waiting. */
  async work<Result>(task: () => Promise<Result>): Promise<Result> {
    if (!this.signal.aborted) this.record.journal.writeDeferred();
    return this.readAhead(task);
  }

  /** `work` that only reads, and so need not wait until earlier reads are on disk. */
  async readAhead<Result>(task: () => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    this.#working++;
    try {
      return await task();
    } finally {
      this.#working--;
      this.#checkIdle();
      this.signal.throwIfAborted();
    }
  }

  /** Inside `work`: it has nothing of its own under way until `wait` is over. */
  async rest(wait: () => Promise<void>): Promise<void> {
    this.#working--;
    try {
      await wait();
    } finally {
      this.#working++;
    }
  }

  /** Inside `work`: its I/O stays open, and goes no further, until the caller ends `wait`. */
  async hold<Result>(wait: () => Promise<Result>): Promise<Result> {
    this.#holding++;
    try {
      return await wait();
    } finally {
      this.#holding--;
    }
  }

  /** The entry under `key`, once there is one. */
  async until<Detail, Type extends EventType>(key: Key<Detail, Type>) {
    for (;;) {
      const stored = this.record.find(key);
      if (stored) return stored;
      this.signal.throwIfAborted();
      const awaited = this.#awaited.get(key) ?? Promise.withResolvers();
      this.#awaited.set(key, awaited);
      this.#checkIdle();
      await awaited.promise;
      this.signal.throwIfAborted();
    }
  }

  /** Wakes whatever waits in `changed`. */
  notify(): void {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
    this.#checkIdle();
  }

  /** Resolves when the run's journal has grown or the clock has passed `deadline`, if not before. */
  async changed(deadline: number | null): Promise<void> {
    this.signal.throwIfAborted();
    if (deadline === null) {
      this.#checkIdle();
      await this.#change.promise;
      this.signal.throwIfAborted();
      return;
    }
    const timer = setTimeout(() => this.notify(), Math.max(0, deadline + 1 - Date.now()));
    await this.readAhead(() => this.#change.promise).finally(() => clearTimeout(timer));
  }

  #checkIdle(): void {
    const idle = () => this.#working <= this.#holding && this.record.openWaits.size > 0;
    if (this.signal.aborted || !idle()) return;
    // Between two effects a policy runs on promise callbacks alone, and those all precede a timer.
    clearTimeout(this.#idleCheck);
    this.#idleCheck = setTimeout(() => idle() && this.#observer.idle(this.#holding > 0), 0);
  }
}
