import { existsSync } from "node:fs";
import { all, type Baton } from "../../client/index.ts";
import { clipEnd } from "../../src/api/text.ts";
import { addUsage, NO_USAGE } from "../../src/api/usage.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { count, tell } from "../terminal.ts";
import { countingBar, patiently } from "./batch.ts";
import { spent } from "./figures.ts";
import { checkWritable, emptySheet, inputOf, readSheet, saveSheet } from "./task-file.ts";

interface Options extends ConnectionOptions {
  model: string;
  count: number;
  server?: string[];
  instructions?: string;
}

const TASKS_AT_ONCE = 5;
const SERVERS_AT_ONCE = 3;
const TASKS_TO_AVOID = 40;
const MAX_EMPTY_REPLIES = 3;

/** One request at a time, since each is shown the tasks before it. */
export async function draft(file: string, options: Options): Promise<void> {
  const { model, instructions } = options;
  const open = () => (existsSync(file) ? readSheet(file) : emptySheet(file));
  const known = new Set(open().rows.map((row) => inputOf(file, row)));
  checkWritable(file);
  const baton = connect(options);
  const groups = await serverGroups(baton, options.server);
  const bar = countingBar("tasks", options.count, 0);
  let [added, empty, usage] = [0, 0, NO_USAGE];
  try {
    // Starting further on, a second call reaches servers that the first did not.
    for (let turn = Math.ceil(known.size / TASKS_AT_ONCE); added < options.count; turn++) {
      const reply = await patiently(() =>
        baton.draftTasks({
          model,
          instructions,
          servers: groups[turn % groups.length],
          count: Math.min(TASKS_AT_ONCE, options.count - added),
          avoid: [...known].slice(-TASKS_TO_AVOID).map((task) => clipEnd(task, 2000)),
        }),
      );
      usage = addUsage(usage, reply.usage);
      const fresh = reply.tasks.filter((task) => !known.has(task));
      empty = fresh.length > 0 ? 0 : empty + 1;
      if (empty === MAX_EMPTY_REPLIES) {
        throw new CliError(
          `"${model}" only repeats itself. Give other --instructions, or use a stronger model.`,
        );
      }
      const sheet = open();
      for (const task of fresh) {
        sheet.append(task);
        known.add(task);
      }
      saveSheet(file, sheet);
      added += fresh.length;
      bar.update(added);
    }
  } finally {
    bar.stop();
    tell(`Added ${count(added, "task")} to ${file}, for ${spent(usage)}.`);
  }
}

async function serverGroups(baton: Baton, chosen: string[] | undefined): Promise<string[][]> {
  const names = chosen ?? [];
  if (!chosen) {
    for await (const server of all((page) => baton.servers.list(page))) {
      if (server.tool_count > 0) names.push(server.name);
    }
  }
  if (names.length === 0)
    throw new CliError("There are no tools to write tasks for. Add a server.");
  const length = Math.ceil(names.length / SERVERS_AT_ONCE);
  return Array.from({ length }, (_, at) =>
    names.slice(at * SERVERS_AT_ONCE, (at + 1) * SERVERS_AT_ONCE),
  );
}
