import type { Shelved } from "./cell.ts";
import { CELL_LIMITS } from "./limits.ts";
import type { Memory } from "./memory.ts";
import type { Process } from "./process.ts";
import { type Python, startPython, type Verdict } from "./python.ts";
import { Snapshots } from "./snapshots.ts";

const RETRY_MS = 2;
/** About as long as `CELL_LIMITS.holdFuel` lasts. */
const MAKE_WAY_MS = 500;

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
  pausedAt: number;
  /** The fuel that it has used since it began to keep other cells waiting. */
  held: number | null;
  shelved: Shelved | null;
}

const sleep = (ms: number) => new Promise<void>((wake) => setTimeout(wake, ms));

/** Those that a cell has held up get about as long to themselves. */
const makeWay = (held: number) => sleep((MAKE_WAY_MS * held) / CELL_LIMITS.holdFuel);

/**
 * The one CPython of an isolate, which every session's cells take turns on. A suspended cell keeps
 * its wasm stack and only its memory is swapped, so cells share no promise and no lock.
 */
export class Machine {
  readonly #python: Python = startPython<Turn>(this, {
    wait: () => this.#wait(),
    pause: () => this.#pause(),
    resume: (turn) => this.#resume(turn),
    retry: () => sleep(RETRY_MS),
  });
  readonly memory: Memory = this.#python.memory;
  readonly #snapshots = new Snapshots(this.memory);
  /** Whose bytes are in memory. */
  #owner: Turn | null = null;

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
      pausedAt: 0,
      held: null,
      shelved: null,
    };
    while (!this.#handTo(turn)) await sleep(RETRY_MS);
    try {
      await this.#python.runCell();
      process.end({ kind: "crashed", cause: "the driver failed" });
    } catch (error) {
      const tooDeep = error instanceof RangeError && /call stack/.test(error.message);
      process.end(tooDeep ? { kind: "too deep" } : { kind: "crashed", cause: String(error) });
    }
    this.#snapshots.forget(turn.ticket);
    // It may well be tried again at once.
    if (turn.held && process.ending?.kind !== "finished") await makeWay(turn.held);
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
    turn.waiting = true;
    await turn.process.wait();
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
    turn.pausedAt = Date.now();
    if (turn.held !== null) turn.held += CELL_LIMITS.sliceFuel;
    await ((turn.held ?? 0) < CELL_LIMITS.holdFuel ? sleep(0) : this.#shelve(turn));
    return turn;
  }

  /** Only the cell itself can do this, since no object may use another's storage. */
  #shelve(turn: Turn): Promise<void> {
    this.#saveRegisters(turn);
    turn.process.withHost(() => {
      turn.shelved = turn.process.shelf.put(this.#snapshots.toParts());
    });
    turn.held = null;
    this.#owner = null;
    return makeWay(CELL_LIMITS.holdFuel);
  }

  #resume(turn: Turn): Verdict {
    if (this.#owner !== turn && !turn.process.ending) {
      const kept = turn.shelved || this.#snapshots.isParked(turn.ticket);
      if (!kept) turn.process.end({ kind: "evicted" });
      else if (!this.#handTo(turn)) return "later";
    }
    turn.waiting = false;
    return turn.process.ending ? "never" : "now";
  }

  /** Swaps the turn's memory in, unless the owner has to stay. */
  #handTo(turn: Turn): boolean {
    const { process, ticket, shelved } = turn;
    const wasParked = this.#snapshots.isParked(ticket);
    if (this.#owner && !this.#vacate(this.#owner)) return false;
    // Making room for the owner may have cost it its place.
    if (wasParked && !this.#snapshots.isParked(ticket)) process.end({ kind: "evicted" });
    this.memory.reset();
    this.#snapshots.unpark(ticket);
    if (shelved) process.withHost(() => shelved.take((part) => this.#snapshots.applyPart(part)));
    turn.shelved = null;
    this.#owner = turn;
    this.#python.stackPointer.value = turn.stackPointer;
    this.#python.fuel.value = turn.slice;
    return true;
  }

  /**
   * With no room to park it, a cell that waits for its host is evicted, since a replay gets further.
   * One that computes would only come to the same point, so it stays until it shelves itself: its
   * outcome never depends on other cells. If it has stalled, its object is probably gone.
   */
  #vacate(owner: Turn): boolean {
    if (owner.process.ending) return true;
    this.#saveRegisters(owner);
    const claim = { computing: !owner.waiting, spent: owner.granted - owner.fuel - owner.slice };
    if (this.#snapshots.park(owner.ticket, claim)) owner.held = null;
    else if (!owner.waiting && Date.now() - owner.pausedAt < CELL_LIMITS.stalledMs) {
      owner.held ??= 0;
      return false;
    }
    return true;
  }

  #saveRegisters(owner: Turn): void {
    owner.stackPointer = this.#python.stackPointer.value;
    owner.slice = this.#python.fuel.value;
  }
}
