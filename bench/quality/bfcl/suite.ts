import { readFileSync } from "node:fs";
import path from "node:path";
import type { ListedTool, Sandbox, Suite } from "../suite.ts";
import { type Call, type ExpectedCall, scoreCalls } from "./score.ts";

interface Row {
  id: string;
  category: string;
  task: string;
  tools: ListedTool[];
  calls: ExpectedCall[];
  split: string;
}

/** BFCL names no date. Any will do that stays the same, so that requests do. */
const NOW = "2025-01-15T12:00:00Z";
/** The tools have no implementation. Every call, right or wrong, gets this. */
const ACKNOWLEDGEMENT = { status: "ok", note: "The result is shown to the user." };

/**
 * The Berkeley Function Calling Leaderboard. `bfcl` has the tasks that need a call, among all the
 * benchmark's tools; `bfcl-own` has the same with each task's own tools; and `bfcl-irrelevance` has
 * the tasks that their own tools do not fit.
 */
export function bfcl(
  name: "bfcl" | "bfcl-own" | "bfcl-irrelevance",
  data: string,
  split: string,
): Suite {
  const lines = readFileSync(path.join(data, "bfcl/tasks.jsonl"), "utf8").trim().split("\n");
  const rows: Row[] = lines.map((line) => JSON.parse(line));
  const pool = name === "bfcl" ? poolOf(rows) : undefined;
  const tasks = rows
    .filter((row) => row.split === split)
    .filter((row) => (row.calls.length === 0) === (name === "bfcl-irrelevance"))
    .map((row) => {
      const own = new Map(row.tools.map((tool) => [tool.name, tool]));
      const tools = pool?.map((tool) => own.get(tool.name) ?? tool) ?? row.tools;
      return {
        id: row.id,
        category: row.category,
        input: row.task,
        servers: [{ name: "toolbox", description: "Tools for many purposes.", tools }],
        open: () => sandboxFor(row),
      };
    });
  return { name, tasks, now: NOW };
}

/** The first definition of each name, in the order of the names, so that a place tells nothing. */
function poolOf(rows: Row[]): ListedTool[] {
  const tools = rows.flatMap((row) => row.tools).reverse();
  const first = new Map(tools.map((tool) => [tool.name, tool]));
  return [...first.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function sandboxFor(row: Row): Sandbox {
  const calls: Call[] = [];
  return {
    call(_server, tool, input) {
      calls.push({ tool, input });
      return ACKNOWLEDGEMENT;
    },
    verdict: () => scoreCalls(calls, row.calls, row.tools),
  };
}
