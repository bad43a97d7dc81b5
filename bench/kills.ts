import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { audit, settledUsage } from "../test/durability/audit.ts";
import { SCENARIOS, type Scenario } from "../test/durability/scenarios.ts";
import { startSchedules } from "../test/durability/scheduled.ts";
import { type Stage, startStage } from "../test/durability/stage.ts";
import { startBaton } from "../test/support/baton.ts";
import type { Figure } from "./figure.ts";
import { watchWorkerd } from "./workerd.ts";

export interface KillOptions {
  runs: number;
  kills: number;
  seed: number;
}

/** One kill, and the runs that are started for it. */
interface Round {
  agents: Scenario[];
  /** The kill comes this long after the mocks have had this many requests. */
  afterRequests: number;
  afterMs: number;
  /** The next round begins at once, so that its kill falls on runs that are recovering. */
  overlaps: boolean;
}

/** From a kill until the next workerd accepted requests. */
interface Outage {
  from: number;
  to: number;
}

type ScheduleAudit = Awaited<ReturnType<Awaited<ReturnType<typeof startSchedules>>["audit"]>>;
type JournalEvent = { type: string; at: string };

/** How long a scripted model or tool takes, so that a kill finds calls under way. */
const LATENCY_MS = 30;
/** The target from a restart until work goes on. */
const RESUMPTION_MS = 5000;

/**
 * Plays tool, approval, authorization and conductor runs on scripted models against the built
 * Worker, sends its workerd SIGKILL under them, and audits every run. No request reaches a run but
 * its answers. Schedules fall due all the while, and are audited too.
 */
export async function measureKills(options: KillOptions): Promise<Figure[]> {
  let [baton, workerd] = await watchWorkerd(startBaton);
  let requests = 0;
  const stage = await startStage(baton, {
    onServe() {
      requests++;
      return sleep(LATENCY_MS);
    },
  });
  const schedules = await startSchedules(baton);
  try {
    const outages: Outage[] = [];
    const playing: Promise<unknown>[] = [];
    for (const round of await roundsOf(options)) {
      const enough = requests + round.afterRequests;
      playing.push(...round.agents.map((agent) => stage.play(stage.add(agent))));
      const ended = Promise.all(playing).then(() => true);
      while (requests < enough && !(await Promise.race([ended, sleep(2, false)])));
      await sleep(round.afterMs);
      const from = Date.now();
      workerd.kill();
      [, workerd] = await watchWorkerd(baton.restart);
      outages.push({ from, to: Date.now() });
      if (!round.overlaps) await ended;
    }
    await Promise.all(playing);
    const scheduled = await schedules.audit();
    return [...(await figuresOf(stage, outages)), ...scheduleFigures(scheduled, outages)];
  } finally {
    await Promise.all([baton.close(), stage.close(), schedules.close()]);
  }
}

async function roundsOf({ runs, kills, seed }: KillOptions): Promise<Round[]> {
  const agents = Object.keys(SCENARIOS);
  const draws = fc.record({
    afterRequests: fc.integer({ min: 1, max: 5 * Math.ceil(runs / kills) }),
    afterMs: fc.integer({ min: 0, max: 2 * LATENCY_MS }),
    overlaps: fc.constantFrom(true, false, false),
  });
  const all = Array.from({ length: runs }, (_, at) => agents[at % agents.length] as Scenario);
  const start = (round: number) => Math.floor((round * runs) / kills);
  const drawn = await fc.sample(fc.noBias(draws), { seed, numRuns: kills });
  return drawn.map((draw, round) => ({
    ...draw,
    agents: all.slice(start(round), start(round + 1)),
  }));
}

async function figuresOf(stage: Stage, outages: Outage[]): Promise<Figure[]> {
  const audits = [];
  for (const job of stage.jobs.values()) audits.push(await audit(stage, job));
  for (const { lost, repeated } of audits) {
    for (const problem of [...lost, ...repeated]) console.error(problem);
  }
  const { counted, own } = await settledUsage(stage, audits);
  const delays = audits.map(({ events }) => resumptions(events, outages));
  const miscounted = Object.entries(own).filter(
    ([field, sum]) => sum !== counted[field as keyof typeof own],
  );
  const rows: [string, number, string?][] = [
    ["Runs", audits.length],
    ["Kills", outages.length],
    ["Runs that a kill interrupted", delays.filter((each) => each.length > 0).length],
    ["Calls reported as unknown", audits.flatMap(({ unknown }) => unknown).length],
    ["Runs lost", audits.filter(({ lost }) => lost.length > 0).length, "0"],
    ["Runs that repeated work", audits.filter(({ repeated }) => repeated.length > 0).length, "0"],
    ["Usage totals that differ from the runs' own", miscounted.length, "0"],
    ["Longest from restart to resumption, s", Math.max(0, ...delays.flat()) / 1000, "at most 5"],
  ];
  return rows.map(([figure, value, target]) => ({ figure, value, target }));
}

function scheduleFigures(
  { runs, broken, missed, extra, late }: ScheduleAudit,
  outages: Outage[],
): Figure[] {
  for (const problem of broken.flat()) console.error(problem);
  for (const due of missed) console.error(`No run for ${new Date(due).toISOString()}`);
  for (const { due } of extra) console.error(`An extra run for ${new Date(due).toISOString()}`);
  const afterOutage = late.filter(({ due, at }) =>
    outages.some(({ from, to }) => from < at && due < to + RESUMPTION_MS),
  );
  const interrupted = runs.filter(({ events }) => resumptions(events, outages).length > 0);
  const rows: [string, number, string?][] = [
    ["Scheduled runs", runs.length],
    ["Scheduled runs that a kill interrupted", interrupted.length],
    ["Runs that stood for several due times, after an outage", afterOutage.length],
    [
      "Runs that stood for several due times, with no outage",
      late.length - afterOutage.length,
      "0",
    ],
    ["Due times with no run", missed.length, "0"],
    ["Extra runs for a due time", extra.length, "0"],
    ["Scheduled runs that did not end properly", broken.length, "0"],
  ];
  return rows.map(([figure, value, target]) => ({ figure, value, target }));
}

/**
 * For each gap in a run's journal that holds a kill: from the last restart in it to the next
 * event. That is an upper bound, as the event may follow a model call. A waiting run has no part.
 */
function resumptions(events: JournalEvent[], outages: Outage[]): number[] {
  return events.flatMap((event, index) => {
    const before = events[index - 1];
    if (!before || before.type === "run.waiting") return [];
    const [since, at] = [Date.parse(before.at), Date.parse(event.at)];
    const outage = outages.findLast(({ from }) => since <= from && from < at);
    return outage ? Math.max(0, at - outage.to) : [];
  });
}
