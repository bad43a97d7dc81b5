import type { Cell, CellResult } from "./cell.ts";
import { CELL_LIMITS } from "./limits.ts";
import { Machine } from "./machine.ts";
import { type Ending, Process, type Restore } from "./process.ts";

const STOPS = {
  "out of fuel":
    "TimeoutError: the cell computed for too long and was stopped. Look for a loop that never " +
    "ends or a regular expression that backtracks, or do less in one cell.",
  "out of memory":
    "MemoryError: the cell ran out of memory and was stopped. Ask tools for less at a time, " +
    "keep only the fields you need, and `del` large variables.",
  "too deep": "RecursionError: calls or data were nested too deeply, and the cell was stopped.",
  "bad message":
    "RuntimeError: the cell was stopped because what it sent to its host was malformed, or over " +
    `${CELL_LIMITS.messageBytes / 2 ** 20} MB at once.`,
  "newer variables":
    "RuntimeError: the cell did not run, because this session's variables were saved by a newer " +
    "version of Baton. The operator has to upgrade it again.",
};
const UNCHANGED = "Variables are as they were before this cell.";

let machine: Machine | undefined;

/** Runs one cell of Python. Rejects only with what the cell's host threw. */
export async function runCell(cell: Cell): Promise<CellResult> {
  let process = await attempt(cell, "all");
  // A variable that hangs or crashes Python as it loads would stop every later cell as well.
  // The host has heard nothing at that point, so it is safe to start again with less.
  for (const restore of ["without cell code", "without cell classes", "none"] as const) {
    if (!failedToRestore(process)) break;
    process = await attempt(cell, restore);
  }
  return resultOf(process, cell);
}

/** What other cells caused says nothing about the variables, and must not cost any of them. */
function failedToRestore({ phase, ending }: Process): boolean {
  const blameless = ["newer variables", "evicted", "host stopped"];
  return phase === "restoring" && !blameless.includes((ending as Ending).kind);
}

async function attempt(cell: Cell, restore: Restore): Promise<Process> {
  const process = new Process(cell, restore);
  machine ??= new Machine();
  await machine.run(process);
  return process;
}

function resultOf(process: Process, cell: Cell): CellResult {
  const ending = process.ending as Ending;
  const stopped = (why: string): CellResult => ({
    status: "stopped",
    output: process.output.render([why, UNCHANGED]),
  });
  switch (ending.kind) {
    case "host stopped":
      throw ending.error;
    case "evicted":
      return { status: "evicted" };
    case "crashed":
      return stopped(`SystemError: Python crashed (${ending.cause}). Try another way.`);
    case "finished": {
      const { variables, report, files } = ending;
      const { error, notices, unknownName, wanted, answer, summaries } = report;
      const changed = cell.variables ? !variables.equals(cell.variables) : summaries.length > 0;
      return {
        status: "finished",
        output: process.output.render(error === null ? notices : [error, ...notices]),
        failed: error !== null,
        notices,
        unknownName,
        wanted,
        answer,
        files,
        saved: changed ? { variables, summaries } : null,
      };
    }
    default:
      return stopped(STOPS[ending.kind]);
  }
}
