import pLimit from "p-limit";
import type { RunLimits } from "../../api/agent-fields.ts";
import { BatonError } from "../../api/errors.ts";
import type { RunPosition } from "../../api/event-type.ts";
import type { BodyOf } from "../../api/events.ts";
import { addUsage, NO_USAGE, totalTokens, type Usage } from "../../api/usage.ts";
import type { Attempt } from "../effects/attempt.ts";
import { isLostIn, type Key, lostKey } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentOf } from "../journal/run-store.ts";
import type { BudgetLease } from "./budget-lease.ts";
import type { ChildUsage, ParentLink } from "./parent-link.ts";

/** Between the tries of a call that waits for room. Each pause is twice the last. */
const PAUSE_MS = { first: 25, longest: 1000 };

const CAPS: [keyof RunLimits, (usage: Usage) => number][] = [
  ["model_calls", (usage) => usage.model_calls],
  ["tokens", totalTokens],
  ["cost", (usage) => usage.cost],
];

/** One request to a model. */
export interface ModelCall {
  /** Where its reply will be recorded, with its usage. */
  key: Key;
  /** The run's caps do not bind a judge. */
  about: RunPosition & { endpoint: string; judge?: true };
  /** The estimate for its prompt alone. */
  prompt: Usage;
  /** The estimate for its prompt and the longest reply. */
  most: Usage;
  /** What it has spent so far. Null if the endpoint has done no work for it. */
  spent(): Usage | null;
}

/**
 * Charges a run that is given up for its last crash. No attempt follows to find the calls that were
 * in flight, so they are taken to be the same as at the crash before.
 */
export function countLostAgain(record: RunRecord, recoveries: number): void {
  for (const { event } of record.entries.filter((entry) => isLostIn(entry, recoveries))) {
    record.append(null, { event });
  }
}

/**
 * Holds a run to its own caps, to those of the runs above it, and to its tenant's budget, by one
 * rule. A call reserves the most that it can spend. It starts if something is left beside what is
 * spent and reserved, waits while nothing is, and is refused once the spending alone is at the
 * limit. So only the last call to start can pass a limit. However a call ends, it is counted.
 */
export class Meter {
  readonly budget: BudgetLease;
  readonly #attempt: Attempt;
  readonly #parent: ParentLink | null;
  readonly #calls = new Set<ModelCall>();
  readonly #reservedByChild = new Map<string, Usage>();
  /** The run's own calls start in the order in which they came. */
  readonly #queue = pLimit(1);
  /** One reservation or report at a time, since each is measured against the last. */
  readonly #inTurn = pLimit(1);
  #wake = () => {};
  /** Where the attempt's own entries begin, while it may still be repeating calls after a crash. */
  #crashedAt: number | null;

  constructor(attempt: Attempt, budget: BudgetLease, parent: ParentLink, crashed: boolean) {
    this.budget = budget;
    this.#attempt = attempt;
    this.#parent = attempt.record.settings.parent ? parent : null;
    this.#crashedAt = crashed ? attempt.record.entries.length : null;
  }

  /** Sends a call once there is room for it. If it succeeds, `send` records it under its key. */
  async spend<Result>(planned: ModelCall, send: () => Promise<Result>): Promise<Result> {
    const lost = lostKey(planned.key, this.#attempt.recoveries);
    const repeats = this.#isReplaying && !this.#attempt.record.find(lost);
    const call = { ...planned, most: addUsage(planned.most, repeats ? planned.prompt : {}) };
    try {
      await this.#queue(() => this.#reserve(call));
      this.#attempt.signal.throwIfAborted();
      // A call that has to wait for room now was not in flight before the crash either.
      if (repeats && this.#crashedAt !== null) this.#abandon(call, "crash", call.prompt, lost);
      call.most = planned.most;
      return await send();
    } finally {
      this.#end(call, "failure");
      this.budget.unreserve(call);
      this.#report();
    }
  }

  /** Counts the calls in flight. The attempt is about to stop, which will cut them off. */
  close(): void {
    for (const call of this.#calls) this.#end(call, "stop");
    this.#wake();
  }

  /** Takes in where a child stands, and says whether the call that it wants may start. */
  async receiveReport(child: string, { usage, reserved, wanted }: ChildUsage): Promise<boolean> {
    this.#attempt.signal.throwIfAborted();
    const known = this.#attempt.record.children.get(child)?.usage ?? NO_USAGE;
    if (totalTokens(usage) > totalTokens(known)) {
      this.#attempt.emit({ event: { type: "child.progressed", child, usage } });
    }
    this.#noteReserved(child, reserved);
    if (!wanted) return false;
    return this.#take(wanted, () => this.#reservedByChild.set(child, addUsage(reserved, wanted)));
  }

  /** The child has ended or waits, and what it spent is in the run's record. */
  releaseChild(child: string): void {
    this.#noteReserved(child, NO_USAGE);
  }

  /** Tells the parent again what the calls in flight have reserved. */
  resendReservations(): void {
    if (this.#reserved.model_calls > 0) this.#report();
  }

  #noteReserved(child: string, reserved: Usage): void {
    const before = this.#reservedByChild.get(child) ?? NO_USAGE;
    this.#reservedByChild.set(child, reserved);
    if (reserved.model_calls === before.model_calls) return;
    this.#wake();
    this.#report();
  }

  /** Lets a parent give the room of an ended call to another. A lost report only delays that. */
  #report(): void {
    if (this.#parent) this.#inTurn(() => this.#tellParent()).catch(() => {});
  }

  /**
   * No row is written when a call starts. It is sent straight after the entry that leads to it, so
   * one that a recovery reaches before it has anything new to record was in flight at the crash.
   */
  get #isReplaying(): boolean {
    if (this.#crashedAt === null) return false;
    const since = this.#attempt.record.entries.slice(this.#crashedAt);
    return since.every(({ type }) => type === "model.abandoned");
  }

  /** The caps come first, so that no call holds the tenant's budget while it waits for them. */
  async #reserve(call: ModelCall): Promise<void> {
    const hold = () => void this.#calls.add(call);
    if (call.about.judge) hold();
    else await this.#until(() => this.#take(call.most, hold));
    await this.#until(() => this.budget.reserve(call));
  }

  async #until(succeeds: () => Promise<boolean>): Promise<void> {
    const { signal } = this.#attempt;
    for (let pause = PAUSE_MS.first; !(await succeeds()); pause *= 2) {
      signal.throwIfAborted();
      this.#crashedAt = null;
      if (pause === PAUSE_MS.first) this.budget.release();
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, Math.min(pause, PAUSE_MS.longest));
      this.#wake = resolve;
      await promise;
      clearTimeout(timer);
    }
  }

  /** Calls `hold` if this run's caps, and those of the runs above it, have room for a call. */
  #take(wanted: Usage, hold: () => void): Promise<boolean> {
    return this.#inTurn(async () => {
      this.#attempt.signal.throwIfAborted();
      const granted = this.#capsHaveRoom() && (await this.#tellParent(wanted));
      if (granted) hold();
      return granted;
    });
  }

  async #tellParent(wanted?: Usage): Promise<boolean> {
    const { record, signal } = this.#attempt;
    if (!this.#parent) return true;
    return this.#parent.send({ usage: record.usage, reserved: this.#reserved, wanted }, signal);
  }

  get #reserved(): Usage {
    const own = [...this.#calls].map((call) => call.most);
    return [...own, ...this.#reservedByChild.values()].reduce(addUsage, NO_USAGE);
  }

  #capsHaveRoom(): boolean {
    const { settings, usage } = this.#attempt.record;
    const committed = addUsage(usage, this.#reserved);
    let room = true;
    for (const [name, measure] of CAPS) {
      const ofAgent = agentOf(settings)?.limits?.[name] ?? Infinity;
      const cap = Math.min(settings.limits?.[name] ?? Infinity, ofAgent);
      if (measure(usage) >= cap) {
        throw new BatonError(
          "run_limit_exceeded",
          `The run reached its cap of ${cap} on ${name}. Raise limits.${name} on the ${cap < ofAgent ? "run" : "agent"}.`,
        );
      }
      room &&= measure(committed) < cap;
    }
    return room;
  }

  #end(call: ModelCall, cause: "failure" | "stop"): void {
    if (!this.#calls.delete(call)) return;
    this.#wake();
    const { record, signal } = this.#attempt;
    const usage = !signal.aborted && !record.find(call.key) && call.spent();
    if (usage) this.#abandon(call, cause, usage, null);
  }

  #abandon(
    { about }: ModelCall,
    cause: BodyOf<"model.abandoned">["cause"],
    usage: Usage,
    key: Key | null,
  ): void {
    const event = { type: "model.abandoned" as const, ...about, cause, usage };
    if (key) this.#attempt.append(key, { event });
    else this.#attempt.emit({ event });
  }
}
