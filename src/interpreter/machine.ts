import layoutJson from "./image/layout.bin";
import pythonWasm from "./image/python.wasm";
import suspendWasm from "./image/suspend.wasm";
import trampolineWasm from "./image/trampoline.wasm";
import type { Layout } from "./layout.ts";
import { CELL_LIMITS } from "./limits.ts";
import { Memory } from "./memory.ts";
import { Parking } from "./parking.ts";
import type { Process } from "./process.ts";
import { linkSystemCalls } from "./system-calls.ts";

type Entry = (statement: number) => number;

interface Python {
  memory: WebAssembly.Memory;
  fuel: { value: number };
  __stack_pointer: { value: number };
  __indirect_function_table: WebAssembly.Table;
  emscripten_stack_set_limits(high: number, low: number): void;
  PyRun_SimpleString: Entry;
}

/** JavaScript Promise Integration, which the Worker's types do not describe yet. */
const jspi = WebAssembly as unknown as {
  Suspending: new (wait: () => Promise<Turn>) => () => unknown;
  promising(entry: Entry): (statement: number) => Promise<number>;
};

/** A process's claim on the machine, and the registers that are not part of its memory. */
interface Turn {
  process: Process;
  ticket: symbol;
  waiting: boolean;
  stackPointer: number;
  fuel: number;
}

/**
 * The one CPython of an isolate, which every session's cells take turns on. A waiting cell keeps
 * its suspended wasm stack and only its memory is swapped, so cells share no promise and no lock.
 */
export class Machine {
  readonly memory: Memory;
  readonly #layout: Layout = JSON.parse(new TextDecoder().decode(layoutJson));
  readonly #python: Python;
  readonly #enter: (statement: number) => Promise<number>;
  readonly #parking = new Parking();
  /** Whose bytes are in memory. */
  #owner: Turn | null = null;

  constructor() {
    const suspend = new WebAssembly.Instance(suspendWasm, {
      env: {
        wait: new jspi.Suspending(() => this.#wait()),
        resume: (turn: Turn) => Number(this.#resume(turn)),
      },
    });
    const imports = linkSystemCalls(pythonWasm, this, { fd_sync: suspend.exports.fd_sync });
    const { exports } = new WebAssembly.Instance(pythonWasm, imports);
    this.#python = exports as unknown as Python;
    this.#enter = jspi.promising(this.#python.PyRun_SimpleString);
    this.memory = new Memory(this.#python.memory, this.#layout.size);
    this.refuel();
    this.#python.emscripten_stack_set_limits(this.#layout.stackHigh, this.#layout.stackLow);

    // Pyodide's fallback trampoline is JavaScript, and JSPI cannot suspend across that.
    const table = this.#python.__indirect_function_table;
    const trampoline = new WebAssembly.Instance(trampolineWasm, { env: exports });
    table.grow(this.#layout.trampolineSlot + 1 - table.length);
    table.set(this.#layout.trampolineSlot, trampoline.exports.trampoline_call);
  }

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
      stackPointer: this.#layout.stackPointer,
      fuel: CELL_LIMITS.fuel,
    };
    this.#handTo(turn);
    try {
      await this.#enter(this.#layout.entry);
      process.end({ kind: "crashed", cause: "the driver failed" });
    } catch (error) {
      // Another cell may have run since the trap; the hand-over then noted this one's fuel.
      const fuel = this.#owner === turn ? this.#python.fuel.value : turn.fuel;
      if (fuel <= 0) process.end({ kind: "out of fuel" });
      else if (error instanceof RangeError && /call stack/.test(error.message)) {
        process.end({ kind: "too deep" });
      } else process.end({ kind: "crashed", cause: String(error) });
    }
  }

  refuel(): void {
    this.#python.fuel.value = CELL_LIMITS.fuel;
  }

  /** With no fuel left, Python traps at its next step: nothing in it can catch that. */
  burn(fuel: number): void {
    this.#python.fuel.value = Math.max(0, this.#python.fuel.value - fuel);
  }

  async #wait(): Promise<Turn> {
    const turn = this.#owner as Turn;
    turn.waiting = true;
    await turn.process.wait();
    return turn;
  }

  #resume(turn: Turn): boolean {
    turn.waiting = false;
    const snapshot = this.#parking.take(turn.ticket);
    if (this.#owner !== turn && !snapshot) turn.process.end({ kind: "evicted" });
    if (turn.process.ending) return false;
    if (snapshot) {
      this.#handTo(turn);
      this.memory.apply(snapshot);
    }
    return true;
  }

  /** Puts all of memory back to the image, first parking its owner if that will go on. */
  #handTo(turn: Turn): void {
    const previous = this.#owner;
    if (previous) {
      previous.stackPointer = this.#python.__stack_pointer.value;
      previous.fuel = this.#python.fuel.value;
      const changes = this.memory.changes();
      const room = this.#parking.room(Date.now());
      const snapshot = previous.waiting && this.memory.copy(changes, room);
      if (snapshot) this.#parking.put(previous.ticket, snapshot, Date.now());
      this.memory.undo(changes);
    }
    this.#owner = turn;
    this.#python.__stack_pointer.value = turn.stackPointer;
    this.#python.fuel.value = turn.fuel;
  }
}
