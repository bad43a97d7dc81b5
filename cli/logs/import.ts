import path from "node:path";
import type { Baton } from "../../client/index.ts";
import { taskOf } from "../../src/api/task-of-run.ts";
import { clipEnd } from "../../src/api/text.ts";
import type { NamedTool, Trajectory, TrajectoryCall } from "../../src/api/trajectories.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { checkWritable } from "../eval/task-file.ts";
import { count, showStatus, tell } from "../terminal.ts";
import { type ChatLog, type Exchange, isMessage, readLog, Unusable } from "./formats.ts";
import { itemsIn } from "./log-file.ts";
import { Redactor } from "./redaction.ts";
import { asCells, asNativeCalls, outcomeOf, type Rendering, type ToolOf } from "./rendering.ts";
import { writeLines } from "./write-lines.ts";

/** Each exchange's line repeats those before it. */
const MAX_EXCHANGES = 200;
const REASONS_TOLD = 20;

interface Options extends ConnectionOptions {
  agent: string;
  minScore: number;
  map?: Map<string, string>;
  now?: string;
  includeUsers?: boolean;
  redact?: boolean;
  redactPattern?: RegExp[];
  out?: string;
  tasks?: string;
}

export async function importLogs(file: string, options: Options): Promise<void> {
  const { minScore, redact = false, redactPattern, out } = options;
  const baton = connect(options);
  for (const target of [out, options.tasks]) if (target) checkWritable(target);
  const paths = [file, out, options.tasks].flatMap((name) => (name ? path.resolve(name) : []));
  if (new Set(paths).size < paths.length) {
    throw new CliError("The logs, --out and --tasks must be different files.");
  }
  const agent = await baton.agents.get(options.agent);
  if (agent.kind !== "tools")
    throw new CliError(`"${agent.name}" is a conductor. Name a tool agent.`);
  const { name, calling } = agent;
  const redactor = (redact || redactPattern) && new Redactor(redact, redactPattern ?? []);
  const hidden = (lines: Trajectory[]) => (redactor ? redactor.redact(lines) : lines);
  const names = new ToolNames(baton, name, options.map);
  const leftOut = new Map<string, { logs: number; line: number }>();
  const tasks: object[] = [];
  let [read, imported] = [0, 0];

  async function* linesOf(log: ChatLog, id: string) {
    if ((log.score ?? 1) < minScore) throw new Unusable(`a score under ${minScore}`);
    if (log.user !== null && !options.includeUsers) {
      throw new Unusable("having an end user. --include-users takes such logs");
    }
    if (log.exchanges.length > MAX_EXCHANGES) throw new Unusable(`over ${MAX_EXCHANGES} exchanges`);
    const toolOf = await names.match(log);
    const runs = log.exchanges.map((exchange, at) =>
      runOf(log, exchange, toolOf, {
        run: at > 0 ? `${id}#${at + 1}` : id,
        session: id,
        agent: name,
      }),
    );
    // A later exchange makes no sense without those before it.
    if (options.tasks) tasks.push(...hidden(runs.slice(0, 1)).flatMap((run) => taskOf(run) ?? []));
    const rendering =
      calling === "code" ? await asCells(baton, name, log, toolOf) : asNativeCalls(log, toolOf);
    const taught = withMessages(runs, rendering).filter(({ messages }) =>
      messages.some(({ role, weight }) => role === "assistant" && weight !== 0),
    );
    if (taught.length === 0) throw new Unusable("only replies of weight 0");
    yield* hidden(taught);
    imported++;
  }

  async function* lines() {
    for await (const { line, value } of itemsIn(file, isMessage)) {
      showStatus(`Read ${count(++read, "log")}`);
      try {
        const log = readLog(value);
        log.now ??= options.now ?? null;
        yield* linesOf(log, log.id ?? `${path.basename(file)}:${read}`);
      } catch (error) {
        if (!(error instanceof Unusable)) throw error;
        const before = leftOut.get(error.message) ?? { logs: 0, line };
        leftOut.set(error.message, { ...before, logs: before.logs + 1 });
      }
    }
    const reasons = [...leftOut].sort(([, a], [, b]) => b.logs - a.logs);
    for (const [reason, { logs, line }] of reasons.slice(0, REASONS_TOLD)) {
      tell(`Left out ${count(logs, "log")}, first at line ${line}, for ${reason}.`);
    }
    if (imported + tasks.length === 0) throw new CliError(`No log in ${file} could be imported.`);
  }

  await writeLines(out, lines());
  tell(`Imported ${imported} of ${count(read, "log")}.`);
  if (!options.tasks) return;
  await writeLines(options.tasks, tasks);
  tell(`Wrote ${count(tasks.length, "task")} to ${options.tasks}.`);
}

/** Which of the agent's tools each name in the logs stands for. It never guesses between two. */
class ToolNames {
  readonly #find: (name: string) => Promise<NamedTool[]>;
  readonly #known = new Map<string, NamedTool[]>();

  constructor(baton: Baton, agent: string, map?: Map<string, string>) {
    this.#find = (name) => baton.matchTools(agent, clipEnd(map?.get(name) ?? name, 300) || "?");
  }

  async match({ exchanges }: ChatLog): Promise<ToolOf> {
    for (const { name } of exchanges.flatMap(callsIn)) {
      const tools = this.#known.get(name) ?? (await this.#find(name));
      this.#known.set(name, tools);
      if (tools.length === 1) continue;
      const fits = tools.map(({ server, tool }) => `${server}/${tool}`).join(" and ") || "no tool";
      const short = clipEnd(name, 80);
      throw new Unusable(
        `the name "${short}", which fits ${fits}. Give --map ${short}=server/tool`,
      );
    }
    return ({ name }) => this.#known.get(name)?.[0] as NamedTool;
  }
}

const callsIn = ({ steps }: Exchange) => steps.flatMap(({ calls }) => calls);

function runOf(
  { user, now, score }: ChatLog,
  exchange: Exchange,
  toolOf: ToolOf,
  names: Pick<Trajectory, "run" | "session" | "agent">,
): Trajectory {
  const calls = callsIn(exchange).map((call): TrajectoryCall => {
    const { server, tool, read_only } = toolOf(call);
    return { server, tool, arguments: call.arguments, read_only, ...outcomeOf(call) };
  });
  const last = exchange.steps.at(-1);
  const answer = last?.calls.length === 0 ? last.text : null;
  const { input } = exchange;
  return {
    ...names,
    user,
    input,
    now,
    score,
    reward: score,
    calls,
    cells: [],
    answer,
    messages: [],
  };
}

/** Each run's line has the earlier ones as context, and ends with its own last reply. */
function withMessages(runs: Trajectory[], { opening, exchanges, tools }: Rendering): Trajectory[] {
  return runs.map((run, at) => {
    const { messages = [], cells = [] } = exchanges[at] ?? {};
    const before = [...opening, ...exchanges.slice(0, at).flatMap((each) => each.messages)];
    const context = before.map((message) =>
      message.role === "assistant" ? { ...message, weight: 0 as const } : message,
    );
    const own = messages.slice(0, messages.findLastIndex(({ role }) => role === "assistant") + 1);
    return { ...run, cells, messages: [...context, ...own], tools };
  });
}
