const deadlines = new WeakMap<AbortSignal, Deadline>();

/** The deadline whose own signal this is. */
export const deadlineOf = (signal: AbortSignal): Deadline | undefined => deadlines.get(signal);

/** A signal that aborts when its time is up or its parent aborts. The clock can be paused. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #parent: AbortSignal | undefined;
  readonly #follow = () => this.abort(this.#parent?.reason);
  #remainingMs: number;
  #since = 0;
  #pauses = 1;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly signal = this.#controller.signal;
  expired = false;

  constructor(ms: number, parent?: AbortSignal) {
    this.#remainingMs = ms;
    this.#parent = parent;
    deadlines.set(this.signal, this);
    parent?.addEventListener("abort", this.#follow);
    if (parent?.aborted) this.#follow();
    else this.resume();
  }

  get paused(): boolean {
    return this.#pauses > 0;
  }

  pause(): void {
    if (this.#pauses++ > 0) return;
    clearTimeout(this.#timer);
    this.#remainingMs -= Date.now() - this.#since;
  }

  resume(): void {
    if (--this.#pauses > 0) return;
    this.#since = Date.now();
    this.#timer = setTimeout(() => {
      this.expired = true;
      this.abort(new Error("it did not answer in time"));
    }, this.#remainingMs);
  }

  abort(reason: unknown): void {
    this.clear();
    this.#controller.abort(reason);
  }

  /** Leaves no timer behind, whatever is resumed later. */
  clear(): void {
    this.#pauses = Number.POSITIVE_INFINITY;
    clearTimeout(this.#timer);
    this.#parent?.removeEventListener("abort", this.#follow);
  }
}

export async function within<Result>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = new Deadline(ms, parent);
  try {
    return await work(deadline.signal);
  } finally {
    deadline.clear();
  }
}

/** Stops waiting when the signal aborts. The work goes on, for whoever else awaits it. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
