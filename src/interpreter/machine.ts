import type { SwappedOut } from "./cell.ts";
import { CELL_LIMITS } from "./limits.ts";
import type { Memory } from "./memory.ts";
import type { Process } from "./process.ts";
import { type Python, startPython, type Verdict } from "./python.ts";
import { Snapshots } from "./snapshots.ts";

/** The pause between tries grows, or a crowd of waiters would take the time of the cell they wait for. */
const RETRY_MS = { step: 2, most: 50 };

/** A process's claim on the machine, and the registers that are not part of its memory. */
interface Turn {
  process: Process;
  ticket: symbol;
  /** For its host. Otherwise it is computing, even while it is paused. */
  waiting: boolean;
  stackPointer: number;
  /** What Python's own counter holds. */
  slice: number;
  /** What is left for this phase besides. */
  fuel: number;
  /** What its phases have had in all. */
  granted: number;
  /** It did not fit at this pause, so there is no need to measure it again. */
  staysAt: number | null;
  /** It keeps a cell waiting that is not swapped out itself. */
  holding: boolean;
  swapped: SwappedOut | null;
  /** While it is refused: how often, and the owner's last pause that it saw, by its own clock. */
  refused: { times: number; pause: number; seenAt: number } | null;
}

const sleep = (ms: number) => new Promise<void>((wake) => setTimeout(wake, ms));

const retry = ({ refused }: Turn) =>
  sleep(Math.min(RETRY_MS.step * (refused?.times ?? 1), RETRY_MS.most));

/**
 * The one CPython of an isolate, which every session's cells take turns on. A suspended cell keeps
 * its wasm stack and only its memory is swapped, so cells share no promise and no lock.
 */
export class Machine {
  readonly #python: Python = startPython<Turn>(this, {
    wait: () => this.#wait(),
    pause: () => this.#pause(),
    resume: (turn) => this.#resume(turn),
    retry,
  });
  readonly memory: Memory = this.#python.memory;
  readonly #snapshots = new Snapshots(this.memory);
  /** Whose bytes are in memory. */
  #owner: Turn | null = null;
  #pauses = 0;
  /** The fuel used while keeping others waiting, since a cell last went to its swap space. */
  #held = 0;
  /** Until then no cell may keep others waiting, and swapped out ones stay away. */
  #makeWayUntil = 0;

  /** The process that is running. Only a system call may ask. */
  get process(): Process {
    return (this.#owner as Turn).process;
  }

  /** Runs a process from the image until it has an ending. */
  async run(process: Process): Promise<void> {
    const turn: Turn = {
      process,
      ticket: Symbol(),
      waiting: false,
      stackPointer: this.#python.firstStackPointer,
      slice: CELL_LIMITS.sliceFuel,
      fuel: CELL_LIMITS.fuel - CELL_LIMITS.sliceFuel,
      granted: CELL_LIMITS.fuel,
      staysAt: null,
      holding: false,
      swapped: null,
      refused: null,
    };
    while (!this.#handTo(turn)) await retry(turn);
    try {
      await this.#python.runCell();
      process.end({ kind: "crashed", cause: "the driver failed" });
    } catch (error) {
      const tooDeep = error instanceof RangeError && /call stack/.test(error.message);
      process.end(tooDeep ? { kind: "too deep" } : { kind: "crashed", cause: String(error) });
    }
    this.#snapshots.forget(turn.ticket);
    process.withHost(() => turn.swapped?.drop());
  }

  refuel(): void {
    const turn = this.#owner as Turn;
    const fuel = CELL_LIMITS.fuel - this.#python.fuel.value;
    turn.granted += fuel - turn.fuel;
    turn.fuel = fuel;
  }

  /** With no fuel left, Python's next step pauses and then traps: nothing in it can catch that. */
  burn(fuel: number): void {
    const left = this.#python.fuel.value - fuel;
    this.#python.fuel.value = Math.max(0, left);
    (this.#owner as Turn).fuel += Math.min(0, left);
  }

  async #wait(): Promise<Turn> {
    const turn = this.#owner as Turn;
    const answered = turn.process.wait();
    turn.waiting = !turn.process.readsFile;
    await answered;
    return turn;
  }

  /** A timer, unlike a promise, lets the isolate take in requests and replies. */
  async #pause(): Promise<Turn> {
    const turn = this.#owner as Turn;
    turn.fuel += this.#python.fuel.value;
    if (turn.fuel <= 0) turn.process.end({ kind: "out of fuel" });
    if (turn.process.ending) return turn;
    const slice = Math.min(turn.fuel, CELL_LIMITS.sliceFuel);
    this.#python.fuel.value = slice;
    turn.fuel -= slice;
    this.#pauses++;
    if (turn.holding) this.#held += CELL_LIMITS.sliceFuel;
    const makesWay = this.#held >= CELL_LIMITS.holdFuel || Date.now() < this.#makeWayUntil;
    await (turn.holding && makesWay ? this.#swapOut(turn) : sleep(0));
    return turn;
  }

  /** Only the cell itself can do this, since no object may use another's storage. */
  async #swapOut(turn: Turn): Promise<void> {
    const first = this.#held >= CELL_LIMITS.holdFuel;
    this.#saveRegisters(turn);
    turn.holding = false;
    this.#held = 0;
    this.#owner = null;
    try {
      turn.swapped = turn.process.swapSpace.put(this.#snapshots.toParts());
      // On Cloudflare only I/O sets a clock right, so this cell's has stood still as it computed.
      await turn.swapped.stored();
    } catch (error) {
      turn.process.end({ kind: "host stopped", error });
    }
    if (first) this.#makeWayUntil = Date.now() + CELL_LIMITS.makeWayMs;
  }

  #resume(turn: Turn): Verdict {
    turn.process.endIfAborted();
    if (this.#owner !== turn && !turn.process.ending) {
      const kept = turn.swapped || this.#snapshots.isParked(turn.ticket);
      if (!kept) turn.process.end({ kind: "evicted" });
      else if (!this.#handTo(turn)) return "later";
    }
    turn.waiting = false;
    return turn.process.ending ? "never" : "now";
  }

  /** Swaps the turn's memory in, unless it has to wait. */
  #handTo(turn: Turn): boolean {
    const { process, ticket, swapped } = turn;
    if (swapped && Date.now() < this.#makeWayUntil) return false;
    const wasParked = this.#snapshots.isParked(ticket);
    if (this.#owner && !this.#vacate(this.#owner) && this.#waitsFor(this.#owner, turn))
      return false;
    // Making room for the owner may have cost it its place.
    if (wasParked && !this.#snapshots.isParked(ticket)) process.end({ kind: "evicted" });
    this.memory.reset();
    this.#snapshots.unpark(ticket);
    process.withHost(() => {
      swapped?.read((part) => this.#snapshots.applyPart(part));
      swapped?.drop();
      turn.swapped = null;
    });
    turn.refused = null;
    this.#owner = turn;
    this.#python.stackPointer.value = turn.stackPointer;
    this.#python.fuel.value = turn.slice;
    return true;
  }

  /**
   * With no room to park it, a cell that waits for its host is evicted, since a replay gets further.
   * One that computes would only come to the same point, so it stays until it swaps itself out.
   */
  #vacate(owner: Turn): boolean {
    if (owner.process.ending) return true;
    if (!owner.waiting && owner.staysAt === this.#pauses) return false;
    this.#saveRegisters(owner);
    const claim = { computing: !owner.waiting, spent: owner.granted - owner.fuel - owner.slice };
    const leaves = this.#snapshots.park(owner.ticket, claim) || owner.waiting;
    if (leaves) owner.holding = false;
    else owner.staysAt = this.#pauses;
    return leaves;
  }

  /** Not if the owner has stalled: its object is probably gone. Its own clock could not tell that. */
  #waitsFor(owner: Turn, turn: Turn): boolean {
    const { times = 0, pause, seenAt = 0 } = turn.refused ?? {};
    const since = pause === this.#pauses ? seenAt : Date.now();
    turn.refused = { times: times + 1, pause: this.#pauses, seenAt: since };
    owner.holding ||= !turn.swapped;
    return Date.now() - since < CELL_LIMITS.stalledMs;
  }

  #saveRegisters(owner: Turn): void {
    owner.stackPointer = this.#python.stackPointer.value;
    owner.slice = this.#python.fuel.value;
  }
}
