import { all, type Event, type Run, type Session, type SessionQuery } from "../../client/index.ts";
import { hasEnded } from "../../src/api/runs.ts";
import { textOf } from "../../src/api/text.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { firstItems } from "../pages.ts";
import { count, print, printJson, table, tell } from "../terminal.ts";
import { type AttendOptions, attend } from "./attend.ts";
import { describe, describeUsage, styleOf } from "./progress.ts";
import { describeWait } from "./questions.ts";

type Options = ConnectionOptions & AttendOptions;

export async function list(
  options: Options & Pick<SessionQuery, "user" | "agent" | "query" | "order"> & { limit: number },
): Promise<void> {
  const { user, agent, query, order } = options;
  const baton = connect(options);
  const sessions = await firstItems(options.limit, (page) =>
    baton.listSessions({ ...page, user, agent, query, order }),
  );
  if (options.json) return sessions.forEach(printJson);
  if (sessions.length === 0)
    return tell(
      (user ?? agent ?? query)
        ? "No session matches."
        : 'There are no sessions yet. "baton run" starts one.',
    );
  const rows = [
    ["SESSION", "AGENT", "RUNS", "LAST RUN"],
    ...sessions.map(({ name, agent, runs, last_run_at }) => [name, agent, `${runs}`, last_run_at]),
  ];
  print(table(rows));
}

export async function show(name: string, options: Options): Promise<void> {
  const session = connect(options).session(name);
  for await (const event of all((page) => session.listEvents(page))) {
    if (options.json) printJson(event);
    else showEvent(event);
  }
}

function showEvent(event: Event): void {
  const text = describe(event);
  if (text) print(text, styleOf(event));
  if (event.type === "run.queued") print(`${event.agent} ‹ ${event.input}`, "bold");
  if (event.type === "wait.started") print(describeWait(event.wait), "yellow");
  if (event.type === "run.completed") {
    print(`  ${describeUsage(event.usage)}`, "dim");
    print(`${textOf(event.output)}\n`);
  }
}

export async function resume(name: string, options: Options): Promise<void> {
  const session = connect(options).session(name);
  // Read first, so that nothing can fall between it and the run.
  const { last_seq } = await session.state();
  const [run] = await openRuns(session);
  if (!run)
    throw new CliError(`Every run of "${name}" has ended. See: baton sessions show ${name}`);
  await attend(session, session.follow({ run: run.id, after: last_seq }), options, run);
}

export async function cancel(name: string, options: Options): Promise<void> {
  const session = connect(options).session(name);
  const runs = await openRuns(session);
  // The last goes first, or each would start as the one before it ended.
  for (const run of runs.toReversed()) await session.cancel(run.id);
  print(`Cancelled ${count(runs.length, "run")}.`);
}

export async function remove(name: string, options: Options): Promise<void> {
  await connect(options).session(name).delete();
  print(`Deleted the session ${name}.`);
}

async function openRuns(session: Session): Promise<Run[]> {
  const open = [];
  for await (const run of all((page) => session.listRuns(page))) {
    if (!hasEnded(run.status)) open.push(run);
  }
  return open;
}
