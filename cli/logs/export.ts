import { setTimeout as sleep } from "node:timers/promises";
import { all, type Baton, type Run, type RunQuery } from "../../client/index.ts";
import { type ConnectionOptions, connect, unless } from "../connection.ts";
import { CliError } from "../errors.ts";
import { Results } from "../eval/results.ts";
import { checkWritable } from "../eval/task-file.ts";
import { periodOf } from "../runs/period.ts";
import type { RunFilters } from "../runs/search.ts";
import { count, tell } from "../terminal.ts";
import { Redactor } from "./redaction.ts";
import { writeLines } from "./write-lines.ts";

const INDEXING_SECONDS = 600;

interface Options extends ConnectionOptions, RunFilters {
  agent?: string[];
  minScore: number;
  maxScore?: number;
  ungraded?: boolean;
  includeUsers?: boolean;
  redact?: boolean;
  redactPattern?: RegExp[];
  out?: string;
}

type Found = Pick<Run, "id" | "session" | "agent" | "status" | "reward"> &
  Partial<Pick<Run, "user">>;

export async function exportRuns(
  folder: string | undefined,
  options: Options,
  aboutUsers = "--include-users takes them.",
): Promise<void> {
  const { agent: agents, minScore, redact = false, redactPattern, out } = options;
  const baton = connect(options);
  if (out) checkWritable(out);
  const redactor = (redact || redactPattern) && new Redactor(redact, redactPattern ?? []);
  const takesUsers = options.includeUsers || options.user !== undefined;
  const counts = { exported: 0, gone: 0, large: 0, personal: 0 };

  async function* lines() {
    for await (const run of folder ? runsIn(folder, options) : runsOf(baton, options)) {
      if (!isGoodEnough(run, options) || (agents && !agents.includes(run.agent))) continue;
      if (run.user && !takesUsers) {
        counts.personal++;
        continue;
      }
      const reading = baton.session(run.session).trajectory(run.id);
      const found = await unless("not_found", unless("too_large", reading).then(orNull));
      if (!found) counts[found === null ? "large" : "gone"]++;
      else if (found.length > 0) counts.exported++;
      yield* redactor ? redactor.redact(found ?? []) : (found ?? []);
    }
    const { gone, large, personal, exported } = counts;
    if (gone > 0) tell(`Left out ${count(gone, "run")} whose sessions are gone.`);
    if (large > 0) tell(`Left out ${count(large, "run")} whose calls are over 8 MB.`);
    if (personal > 0) tell(`Left out ${count(personal, "run")} of end users. ${aboutUsers}`);
    if (exported === 0) {
      const none = `No run${agents ? ` of ${agents.join(" or ")}` : ""}`;
      throw new CliError(
        takesUngraded(options)
          ? `${none} was found${minScore > 0 ? ` that scored ${minScore} or more, or completed with no score` : ""}. "baton runs" lists those that there are.`
          : `${none} scored ${minScore} or more. Grade some with "baton eval", or lower --min-score: 0 takes runs with no grade too.`,
      );
    }
  }

  await writeLines(out, lines());
  tell(`Exported ${count(counts.exported, "run")}.`);
}

const orNull = <Value>(value: Value | undefined) => value ?? null;

const takesUngraded = ({ ungraded, minScore }: Options) => ungraded || minScore === 0;

/** A run that was cut off with no score shows nothing to learn. */
function isGoodEnough({ status, reward }: Found, options: Options): boolean {
  const score = reward?.score ?? null;
  if (score === null) return status === "completed" && takesUngraded(options);
  return score >= options.minScore && score <= (options.maxScore ?? 1);
}

function runsIn(folder: string, { since, until, user, metadata }: Options): Found[] {
  if (since ?? until ?? user ?? metadata) {
    throw new CliError("--since, --until, --user and --metadata search all runs. Give no folder.");
  }
  return new Results(folder).current().map((result) => ({ ...result, id: result.run }));
}

async function* runsOf(baton: Baton, options: Options): AsyncGenerator<Found> {
  const { user, metadata, agent, minScore, maxScore } = options;
  const query: RunQuery = {
    ...{ user, metadata, agent, ...periodOf(options) },
    ...(!takesUngraded(options) && { min_score: minScore, max_score: maxScore }),
  };
  for (let waited = 0; (await baton.searchRuns({ limit: 1 })).incomplete; waited++) {
    if (waited === 0) tell("Waiting for older runs to be indexed.");
    if (waited === INDEXING_SECONDS) throw new CliError("That is taking long. Try again later.");
    await sleep(1000);
  }
  yield* all((page) => baton.searchRuns({ ...query, ...page }));
}
