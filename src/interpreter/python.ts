import layoutJson from "./image/layout.bin";
import pythonWasm from "./image/python.wasm";
import suspendWasm from "./image/suspend.wasm";
import trampolineWasm from "./image/trampoline.wasm";
import type { Layout } from "./layout.ts";
import { CELL_LIMITS } from "./limits.ts";
import { Memory } from "./memory.ts";
import { linkSystemCalls, type Running } from "./system-calls.ts";

type Entry = (statement: number) => number;

interface Exports {
  memory: WebAssembly.Memory;
  marks: WebAssembly.Memory;
  fuel: { value: number };
  __stack_pointer: { value: number };
  __indirect_function_table: WebAssembly.Table;
  emscripten_stack_set_limits(high: number, low: number): void;
  PyRun_SimpleString: Entry;
}

/** JavaScript Promise Integration, which the Worker's types do not describe yet. */
const jspi = WebAssembly as unknown as {
  Suspending: new (wait: (...values: never[]) => Promise<unknown>) => () => unknown;
  promising(entry: Entry): (statement: number) => Promise<number>;
};

/** As scripts/interpreter/suspend.wat reads them. */
const VERDICTS = { never: 0, now: 1, later: 2 };
export type Verdict = keyof typeof VERDICTS;

/** Where Python is suspended. What `wait` or `pause` gives is passed to the other two. */
export interface Suspensions<Turn> {
  /** It has nothing to do until its host answers. */
  wait(): Promise<Turn>;
  /** Its fuel counter has run down. */
  pause(): Promise<Turn>;
  resume(turn: Turn): Verdict;
  /** Comes between a "later" and the next `resume`. */
  retry(turn: Turn): Promise<void>;
}

export type Python = ReturnType<typeof startPython>;

/** Links CPython's wasm and loads its image. */
export function startPython<Turn>(machine: Running, suspensions: Suspensions<Turn>) {
  const layout: Layout = JSON.parse(new TextDecoder().decode(layoutJson));
  const suspend = new WebAssembly.Instance(suspendWasm, {
    env: {
      wait: new jspi.Suspending(suspensions.wait),
      pause: new jspi.Suspending(suspensions.pause),
      retry: new jspi.Suspending(suspensions.retry),
      resume: (turn: Turn) => VERDICTS[suspensions.resume(turn)],
    },
  });
  const imports = linkSystemCalls(pythonWasm, machine, suspend.exports);
  const { exports } = new WebAssembly.Instance(pythonWasm, imports);
  const python = exports as unknown as Exports;
  const memory = new Memory(python.memory, python.marks, layout);
  python.fuel.value = CELL_LIMITS.sliceFuel;
  python.emscripten_stack_set_limits(layout.stackHigh, layout.stackLow);

  // Pyodide's fallback trampoline is JavaScript, and JSPI cannot suspend across that.
  const table = python.__indirect_function_table;
  const trampoline = new WebAssembly.Instance(trampolineWasm, { env: exports });
  table.grow(layout.trampolineSlot + 1 - table.length);
  table.set(layout.trampolineSlot, trampoline.exports.trampoline_call);

  const enter = jspi.promising(python.PyRun_SimpleString);
  return {
    memory,
    fuel: python.fuel,
    stackPointer: python.__stack_pointer,
    firstStackPointer: layout.stackPointer,
    runCell: () => enter(layout.entry),
  };
}
