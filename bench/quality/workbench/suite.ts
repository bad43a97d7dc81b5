import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../../../src/api/json.ts";
import type { ListedServer, Sandbox, Suite } from "../suite.ts";
import { judge } from "./score.ts";
import { readWorld, type World } from "./tables.ts";
import { callTool, NOW } from "./tools.ts";

interface Task {
  id: string;
  task: string;
  /** The gold calls. A task that needs no action has none. */
  calls: { server: string; tool: string; arguments: JsonObject }[];
  split: string;
}

/** Doing nothing is right in every task that needs no action, so those are scored apart. */
export type Needs = "an action" | "no action" | "either";

/**
 * WorkBench (olly-styles/WorkBench, MIT): office tasks over 27 tools. `data` is the folder that
 * holds `workbench/`, and `split` is one of its splits, or "all".
 */
export function workbench(data: string, split: string, needs: Needs = "an action"): Suite {
  const folder = join(data, "workbench");
  if (!existsSync(folder))
    throw new Error(`${folder} does not exist. Give --data the folder that holds workbench/.`);
  const read = (file: string) => readFileSync(join(folder, file), "utf8");
  const servers: ListedServer[] = JSON.parse(read("catalog.json"));
  const start = readWorld(join(folder, "tables"));
  const tasks = read("tasks.jsonl")
    .trim()
    .split("\n")
    .map((line): Task => JSON.parse(line));

  const splits = [...new Set(tasks.map((task) => task.split)), "all"];
  if (!splits.includes(split))
    throw new Error(`WorkBench has no split "${split}". Give one of: ${splits.join(", ")}.`);
  return {
    name: "workbench",
    now: NOW,
    instructions: "Meetings must not start before 9am or end after 6pm.",
    tasks: tasks
      .filter((task) => split === "all" || task.split === split)
      .filter(({ calls }) => needs === "either" || calls.length > 0 === (needs === "an action"))
      .map((task) => ({
        id: task.id,
        input: task.task,
        solution: task.calls,
        servers,
        open: () => open(start, task),
      })),
  };
}

function open(start: World, task: Task): Sandbox {
  const world = { ...start };
  return {
    call: (server, tool, input) => callTool(world, server, tool, input),
    verdict() {
      const gold = { ...start };
      for (const call of task.calls) callTool(gold, call.server, call.tool, call.arguments);
      return judge(start, gold, world);
    },
  };
}
