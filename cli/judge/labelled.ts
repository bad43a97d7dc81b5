import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { z } from "zod";
import { all, type Baton, type JudgmentRequest, type Run } from "../../client/index.ts";
import { tryParse } from "../../src/api/json.ts";
import { Name } from "../../src/api/names.ts";
import { RecordedRun } from "../../src/api/recorded-runs.ts";
import { clipEnd } from "../../src/api/text.ts";
import { Trajectory } from "../../src/api/trajectories.ts";
import { unless } from "../connection.ts";
import { CliError, reasonOf } from "../errors.ts";
import { hashOf } from "../eval/plan.ts";
import { count, tell } from "../terminal.ts";

/** A run with a true score of at least this counts as right. */
const PASS = 0.5;

/** A run whose true verdict is known. */
export interface LabelledRun {
  name: string;
  input: string;
  run: JudgmentRequest["run"];
  right: boolean;
  calls: number;
}

/** What is read of a line of `baton export` or `baton import`. */
const Line = z.object({
  ...Trajectory.pick({ run: true, part: true, session: true, agent: true }).partial().shape,
  ...RecordedRun.shape,
  score: z.union([z.number().min(0).max(1), z.boolean().transform(Number), z.null()], {
    error: "give a number from 0 to 1, or null",
  }),
});

/** At most `limit` runs of a file, or else of the tenant. Both verdicts must be among them. */
export async function labelledRuns(
  baton: Baton,
  file: string | undefined,
  { agent, limit }: { agent?: string; limit: number },
): Promise<LabelledRun[]> {
  const found = file ? runsInFile(file, agent) : runsOnServer(baton, agent);
  const runs = await balanced(found, limit);
  const right = runs.filter((run) => run.right).length;
  if (right === 0 || right === runs.length) {
    const fix = file
      ? 'A run needs an "answer", and a "score" that is 1 if it was right and 0 if not. "baton export" and "baton import" keep wrong runs only with --min-score 0.'
      : 'Grade some by their outcome with "baton eval", give them your own scores, or name a file.';
    throw new CliError(
      `A judge is measured on both right and wrong runs. ${file ?? "The tenant"} has ${right} right and ${runs.length - right} wrong${agent ? ` for ${agent}` : ""}. ${fix}`,
    );
  }
  for (const run of runs) run.run = (await storedAs(baton, run)) ?? run.run;
  return runs;
}

type Found = LabelledRun & { origin?: { session: string; id: string } };

/** The journal also has a run's cells and earlier exchanges, which its judge would read in training. */
async function storedAs(baton: Baton, { origin }: Found): Promise<Found["origin"]> {
  if (!origin) return undefined;
  const run = await unless("not_found", baton.session(origin.session).getRun(origin.id));
  return run && origin;
}

/** Half right and half wrong, as far as there are enough. The same runs give the same choice. */
async function balanced(found: AsyncIterable<Found>, limit: number): Promise<Found[]> {
  type Entry = { order: string; run: Found };
  const first = (entries: Entry[], most = limit) =>
    entries.sort((a, b) => (a.order < b.order ? -1 : 1)).slice(0, most);
  const kept: Record<"right" | "wrong", Entry[]> = { right: [], wrong: [] };
  for await (const run of found) {
    const side = run.right ? "right" : "wrong";
    if (kept[side].push({ order: hashOf(run.run), run }) > 2 * limit)
      kept[side] = first(kept[side]);
  }
  const right = first(kept.right, Math.max(Math.floor(limit / 2), limit - kept.wrong.length));
  return first([...right, ...first(kept.wrong, limit - right.length)]).map(({ run }) => run);
}

async function* runsOnServer(baton: Baton, agent?: string): AsyncGenerator<Found> {
  for await (const { name } of all((page) => baton.listSessions(page))) {
    const listing = Array.fromAsync(all((page) => baton.session(name).listRuns(page)));
    for (const run of (await unless("not_found", listing)) ?? []) {
      const score = trueScoreOf(run);
      if (score === null || (agent && run.agent !== agent)) continue;
      const { id, session, input, usage } = run;
      const right = score >= PASS;
      yield {
        name: `${session}/${id}`,
        input,
        run: { session, id },
        right,
        calls: usage.tool_calls,
      };
    }
  }
}

/** Only a judge's reward has `usage`. A run with no answer scores 0 unseen, which would flatter it. */
function trueScoreOf({ status, reward }: Run): number | null {
  return status === "completed" && reward && !reward.usage ? reward.score : null;
}

async function* runsInFile(file: string, agent?: string): AsyncGenerator<Found> {
  let [number, leftOut] = [0, 0];
  for await (const text of linesOf(file)) {
    number++;
    if (!text.trim()) continue;
    const { data: line, error } = Line.safeParse(tryParse(text.trim()), {
      error: ({ input }) => (input === undefined ? "it is missing" : undefined),
    });
    if (error) {
      const faults = error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
      const fault = error.issues[0]?.path.length ? faults.join("; ") : "it is not a JSON object";
      throw new CliError(
        `${file}, line ${number}: ${clipEnd(fault, 300)}. Give lines as "baton export" or "baton import" writes them.`,
      );
    }
    const { run: id, session = "", input, now, calls, answer, score } = line;
    if ((line.part ?? 1) > 1 || (agent && line.agent !== agent)) continue;
    if (score === null || answer === null) {
      leftOut++;
      continue;
    }
    const mayBeStored = id && /^run_\w+$/.test(id) && Name.safeParse(session).success;
    yield {
      name: id ?? `line ${number}`,
      input,
      run: { input, now, calls, answer },
      right: score >= PASS,
      calls: calls.length,
      origin: mayBeStored ? { session, id } : undefined,
    };
  }
  if (leftOut > 0) tell(`Left out ${count(leftOut, "run")} with no score or no answer.`);
}

/** An export may be larger than a string can be. */
async function* linesOf(file: string): AsyncGenerator<string> {
  try {
    yield* createInterface({ input: createReadStream(file), crlfDelay: Number.POSITIVE_INFINITY });
  } catch (error) {
    throw new CliError(`Cannot read ${file}: ${reasonOf(error)}`);
  }
}
