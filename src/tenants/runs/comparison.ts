import { invalidField } from "../../api/errors.ts";
import {
  type Comparison,
  type ComparisonQuery,
  type Measure,
  SUMMARY_LIMITS,
} from "../../api/run-summary.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { getVersion } from "../config/versions.ts";
import { PINNED } from "./run-entry.ts";
import type { RunFacts, RunIndex } from "./run-index.ts";
import { mean, type Pair, type Scale, stratifiedDifference } from "./statistics.ts";

const HOUR = 3_600_000;

/** Runs that had the same conditions, by version and then by session. */
type Stratum = Pair<Map<string, RunFacts[]>>;

/** A cost or a time has a long tail, so its mean takes more sessions to settle. */
const SHARE = { bounded: true, fewest: 10 };
const AMOUNT = { bounded: false, fewest: 30 };

/** Compares two versions on their runs that completed or failed. */
export async function compareVersions(
  store: ConfigStore,
  index: RunIndex,
  agent: string,
  query: ComparisonQuery,
): Promise<Comparison> {
  const versions = versionsToCompare(store, agent, query);
  // Count only from when both versions existed. This also leaves out the runs of a shared agent
  // that this one hides, whose numbers are its own.
  const saved = versions.map((version) => getVersion(store, agent, version).created_at);
  const since = Math.max(query.since ?? 0, ...saved.map((time) => (time ? Date.parse(time) : 0)));
  const runs: RunFacts[] = [];
  const coverage = await index.scan(
    { agent: [agent], agent_version: versions, since, until: query.until },
    SUMMARY_LIMITS.comparedRuns,
    (run) => {
      if (run.status === "completed" || run.status === "failed") runs.push(run);
      return true;
    },
  );
  return { ...compareRuns(runs, versions), ...coverage };
}

function versionsToCompare(
  store: ConfigStore,
  agent: string,
  query: ComparisonQuery,
): Pair<number> {
  const stored = store.get("agent", agent).value;
  const { baseline = stored.version, candidate = stored.candidate?.version } = query;
  if (candidate !== undefined && candidate !== baseline) return [baseline, candidate];
  throw invalidField(
    "candidate",
    candidate === undefined
      ? `the agent "${agent}" has none. Name the version to compare.`
      : `version ${baseline} is the baseline too. Name two versions.`,
  );
}

/** `runs` are newest first. */
export function compareRuns(runs: RunFacts[], versions: Pair<number>): Comparison {
  const drawn = strataOf(runs, versions, ({ draw }) => (draw === PINNED ? null : draw));
  const randomized = drawn.length > 0;
  const strata = randomized
    ? drawn
    : strataOf(runs, versions, ({ created }) => String(Math.floor(created / HOUR)));
  const runsOf = (side: 0 | 1) => strata.flatMap((stratum) => [...stratum[side].values()].flat());
  const sides: Pair<RunFacts[]> = [runsOf(0), runsOf(1)];
  const counted = sides.flat();
  const times = Float64Array.from(counted, ({ created }) => created).sort();
  const timeAt = (at: number) => (counted[0] ? new Date(times.at(at) ?? 0).toISOString() : null);
  const sideOf = (side: 0 | 1) => ({
    version: versions[side],
    sessions: new Set(sides[side].map(({ session }) => session)).size,
    runs: sides[side].length,
  });

  const measure = (of: (run: RunFacts) => number | null, scale: Scale, better: 1 | -1): Measure => {
    if (counted[0] && counted.every((run) => of(run) === null)) {
      return { baseline: null, candidate: null, difference: null, verdict: "unknown" };
    }
    const values = strata.map(
      ([baseline, candidate]): Pair<number[]> => [means(baseline, of), means(candidate, of)],
    );
    const { enough, ...figures } = stratifiedDifference(values, scale);
    if (!enough || !figures.difference) return { ...figures, verdict: "too_few" };
    const { mean: change, low, high } = figures.difference;
    if (low <= 0 && high >= 0) return { ...figures, verdict: "unclear" };
    return { ...figures, verdict: Math.sign(change) === better ? "better" : "worse" };
  };
  const unpriced = counted.some((run) => run.unpriced);
  return {
    baseline: sideOf(0),
    candidate: sideOf(1),
    randomized,
    since: timeAt(0),
    until: timeAt(-1),
    score: measure((run) => run.score, SHARE, 1),
    failures: measure((run) => Number(run.status === "failed"), SHARE, -1),
    cost: measure((run) => (unpriced ? null : run.cost), AMOUNT, -1),
    duration_ms: measure((run) => run.duration_ms, AMOUNT, -1),
  };
}

/** Only the strata in which both versions ran. */
function strataOf(
  runs: RunFacts[],
  [baseline]: Pair<number>,
  keyOf: (run: RunFacts) => string | null,
): Stratum[] {
  return [...Map.groupBy(runs, keyOf)].flatMap(([key, own]): Stratum[] => {
    const sessions = (isBaseline: boolean) =>
      Map.groupBy(
        own.filter((run) => (run.agent_version === baseline) === isBaseline),
        (run) => run.session,
      );
    const stratum: Stratum | null = key === null ? null : [sessions(true), sessions(false)];
    return stratum?.every((side) => side.size > 0) ? [stratum] : [];
  });
}

/** One value for each session: its runs are alike, and it was the session that was drawn. */
function means(sessions: Map<string, RunFacts[]>, of: (run: RunFacts) => number | null): number[] {
  return [...sessions.values()].flatMap((runs) => {
    const values = runs.flatMap((run) => of(run) ?? []);
    return values.length > 0 ? mean(values) : [];
  });
}
