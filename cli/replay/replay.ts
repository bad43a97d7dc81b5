import { randomBytes } from "node:crypto";
import { BatonError, type ListedRun } from "../../client/index.ts";
import { isBuiltIn } from "../../src/api/agents.ts";
import { connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { forEach, patiently } from "../eval/batch.ts";
import { findRuns, type SearchOptions } from "../runs/search.ts";
import { print, printJson, tell } from "../terminal.ts";
import {
  describe,
  describeCandidate,
  describeTotals,
  type Result,
  type Totals,
  totalsOf,
} from "./report.ts";

interface Options extends SearchOptions {
  candidateVersion?: number;
  keepGoing?: boolean;
  exact?: boolean;
  concurrency: number;
  resume?: string;
}

export async function replay(candidate: string, words: string[], options: Options): Promise<void> {
  const { candidateVersion, keepGoing, concurrency, session } = options;
  const baton = connect(options);
  // It holds the time of the first start, so that a resumed replay takes no newer runs.
  const id = options.resume ?? `${Date.now()}-${randomBytes(3).toString("hex")}`;
  const until =
    options.until ?? (options.resume && new Date(Number.parseInt(id, 10)).toISOString());
  const agent = options.agent ?? (session === undefined ? candidate : undefined);
  const status = options.status ?? ["completed", "failed"];
  const found = await findRuns(baton, words, { ...options, agent, status, until });
  const runs = found.filter((run) => !isBuiltIn(run.agent));
  if (runs.length === 0) {
    throw new CliError(
      options.agent || !agent
        ? "No run matches."
        : `No run of "${candidate}" matches. To try it on another agent's runs, give --agent.`,
    );
  }
  tell(`If this is interrupted, give the same command with --resume ${id}`);

  const results = new Map<ListedRun, Result>();
  await forEach(runs, { label: "runs replayed", concurrency }, async (run) => {
    const past = { session: run.session, run: run.id };
    const request = {
      ...past,
      agent: candidate,
      agent_version: candidateVersion,
      keep_going: keepGoing,
    };
    const start = () => patiently(() => baton.replays.start(request, { idempotencyKey: id }));
    const result = await start().catch(async (error): Promise<Result> => {
      if (!(error instanceof BatonError)) throw error;
      // A missing candidate ends the command, and a run that has been erased does not.
      const isGone = () =>
        baton
          .session(run.session)
          .getRun(run.id)
          .then(
            () => false,
            ({ code }) => code === "not_found",
          );
      if (error.code !== "not_replayable" && !(await isGone())) throw error;
      return { verdict: "skipped", ...past, reason: error.message };
    });
    results.set(run, result);
  });

  const inOrder = runs.flatMap((run) => results.get(run) ?? []);
  const totals = totalsOf(inOrder);
  const ending = [...describeCandidate(inOrder), describeTotals(totals)].join("\n");
  if (options.json) [...inOrder, { totals }].forEach(printJson);
  else print([...inOrder.map(describe), ending].join("\n\n"));
  process.exitCode = statusOf(totals, options);
}

/** 1 is for a command that failed. */
function statusOf({ verdicts }: Totals, { exact }: Options): number {
  if (verdicts.different > 0 || (exact && verdicts.other_answer > 0)) return 2;
  return verdicts.inconclusive + verdicts.skipped > 0 ? 3 : 0;
}
