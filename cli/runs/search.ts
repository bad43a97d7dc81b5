import { type Command, InvalidArgumentError } from "commander";
import type { Baton, RunQuery } from "../../client/index.ts";
import { isBuiltIn } from "../../src/api/agents.ts";
import { Name } from "../../src/api/names.ts";
import { type ConnectionOptions, connect, unless } from "../connection.ts";
import { oneLine, timestamp } from "../format.ts";
import { fraction, versionNumber, wholeNumber } from "../options.ts";
import { firstItems } from "../pages.ts";
import { print, printJson, table, tell } from "../terminal.ts";
import { periodOf, withPeriod } from "./period.ts";

export type RunFilters = Pick<RunQuery, "user" | "since" | "until" | "metadata">;

export interface SearchOptions extends ConnectionOptions, RunFilters {
  status?: RunQuery["status"];
  waitingFor?: RunQuery["waiting_for"];
  agent?: string;
  agentVersion?: number;
  session?: string;
  minScore?: number;
  maxScore?: number;
  error?: string;
  escalated?: boolean;
  limit: number;
  json?: boolean;
}

/** The options that every command which picks runs has. */
export function withRunFilters(command: Command): Command {
  return withPeriod(command)
    .option("--user <id>", "only this end user's runs")
    .option("--metadata <name=value>", "only runs with this label; may be repeated", label);
}

/** The argument and the options that `findRuns` reads. */
export function withRunSearch(command: Command): Command {
  return withRunFilters(command)
    .argument("[words...]", "words that must all be in a run's input, output, error or labels")
    .option("--status <statuses>", "such as failed, or failed,cancelled")
    .option("--agent <names>", "one agent, or several with commas between")
    .option("--agent-version <number>", "only runs of this version", versionNumber)
    .option("--session <name>", "only this session's runs")
    .option("--error <code>", "only runs that ended with this error")
    .option("--escalated", "only runs that a larger model took over")
    .option("--min-score <number>", "only runs that scored at least this", fraction)
    .option("--max-score <number>", "only runs that scored at most this", fraction)
    .option("--limit <number>", "how many", wholeNumber(1, 1_000_000), 20);
}

function label(text: string, before: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Give a name and a value, such as plan=pro.");
  return { ...before, [text.slice(0, at)]: text.slice(at + 1) };
}

export async function findRuns(baton: Baton, words: string[], options: SearchOptions) {
  const { status, agent, user, session, metadata, error, escalated } = options;
  const query: RunQuery = {
    ...{ status, agent, user, session, metadata, error, escalated, ...periodOf(options) },
    ...{ query: words.join(" "), min_score: options.minScore, max_score: options.maxScore },
    waiting_for: options.waitingFor,
    agent_version: options.agentVersion,
  };
  let incomplete = false;
  const runs = await firstItems(options.limit, async (position) => {
    const page = await baton.searchRuns({ ...query, ...position });
    incomplete ||= Boolean(page.incomplete);
    return page;
  });
  tellGaps({ incomplete });
  if (runs.length === 0 && agent) await tellMissingAgents(baton, agent);
  return runs;
}

/** Only for an empty result, since the runs of a deleted agent can still be found by its name. */
async function tellMissingAgents(baton: Baton, names: string): Promise<void> {
  for (const name of names.split(",")) {
    // A key that may read runs may not be allowed to read agents.
    const lookUp = () => unless("forbidden", baton.agents.get(name)).then(() => true);
    const isKnown =
      isBuiltIn(name) || (Name.safeParse(name).success && (await unless("not_found", lookUp())));
    if (!isKnown) tell(`There is no agent named "${name}". Check the spelling of --agent.`);
  }
}

/** Says which runs a search, a summary or a comparison could not count. */
export function tellGaps({
  incomplete,
  truncated_at,
}: {
  incomplete?: boolean;
  truncated_at?: string;
}) {
  if (incomplete) tell("Older runs are still being indexed, so some may be missing.");
  if (truncated_at) tell(`A limit was reached, so runs from before ${truncated_at} are left out.`);
}

export async function searchRuns(words: string[], options: SearchOptions): Promise<void> {
  const runs = await findRuns(connect(options), words, options);
  if (options.json) return runs.forEach(printJson);
  if (runs.length === 0) return tell("No run matches.");
  const rows = runs.map((run) => [
    timestamp(run.created_at),
    ...[run.session, run.id, run.agent, run.user ?? "", run.error?.code ?? run.status],
    run.reward?.score?.toFixed(2) ?? "",
    oneLine(run.input, 60),
    oneLine(run.error?.message ?? "", 200),
  ]);
  const heads = ["CREATED", "SESSION", "RUN", "AGENT", "USER", "STATUS", "SCORE", "INPUT"];
  print(table([[...heads, runs.some(({ error }) => error) ? "ERROR" : ""], ...rows]));
}
