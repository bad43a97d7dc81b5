const MB = 1024 * 1024;

/** The limits that only the interpreter enforces. docs/python.md and interpreter.md state them. */
export const CELL_LIMITS = {
  /** One unit for each C function call or turn of a C loop, and more if its code is long. */
  fuel: 400_000_000,
  /** A cell lets everything else in the isolate run each time it has used this much. */
  sliceFuel: 1_000_000,
  /** Cells too large to park keep others waiting for this much, and then make way for them. */
  holdFuel: 100_000_000,
  /** About as long as that fuel lasts. */
  makeWayMs: 500,
  /** A computing cell that has not gone on for this long is no longer waited for. */
  stalledMs: 1_000,
  /** Python's whole memory, the image included. */
  memoryBytes: 56 * MB,
  /** All the cells of an isolate that wait while another one runs. */
  parkedBytes: 24 * MB,
  parkedMs: 60_000,
  /** What Python writes to its host between two waits. */
  messageBytes: 8 * MB,
  sleepMs: 60_000,
  timers: 1_000,
} as const;
