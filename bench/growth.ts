import { type Figure, inParts } from "./figure.ts";
import { type Isolate, totalOf } from "./isolate.ts";
import { searchOverHttp } from "./recall.ts";
import { type BatonSide, startBatonSide, withInspectedBaton } from "./speed/baton.ts";
import { CROWD, runCrowd, warmUp } from "./speed/crowd.ts";
import { startFloor } from "./speed/floor.ts";
import { type Mocks, withMocks } from "./speed/job.ts";
import { weighCrowd } from "./speed/memory.ts";
import { type StartSide, withSide } from "./speed/side.ts";
import { amount, median, timed, times } from "./statistics.ts";

/** Each reading's name, with its value and unit. */
type Readings = Record<string, [number, string]>;

const TOOLS = 1000;
const SAMPLES = 15;
/** A run's time is the median of this many on either side of it, and its own. */
const NEIGHBOURS = 10;
const CROWDS = "100 and 1,000 new sessions at once";
const NO_FASTER_THAN_THE_JOB = "at most 10 times";

/** Time and memory at the usual size, and at ten times that. */
export function measureGrowth(only?: string): AsyncGenerator<Figure> {
  return inParts(
    {
      tools: moreTools,
      runs: () => withMocks(moreRuns),
      sessions: () => withMocks(moreSessions),
      memory: () => withMocks(crowdMemory),
    },
    only,
  );
}

async function* moreTools(): AsyncGenerator<Figure> {
  const readingsAt = async (tools: number) => {
    const read = async function* (mocks: Mocks) {
      yield await withInspectedBaton(mocks, (side, isolate) => useCatalog(side, isolate, mocks));
    };
    return (await Array.fromAsync(withMocks(read, tools)))[0] ?? {};
  };
  const [usual, large] = [await readingsAt(TOOLS), await readingsAt(10 * TOOLS)];
  yield* growth("1,000 and 10,000 tools", usual, large, NO_FASTER_THAN_THE_JOB);
}

async function useCatalog(side: BatonSide, isolate: Isolate, mocks: Mocks): Promise<Readings> {
  const run = (session: string) => mocks.expecting(1, () => side.run(session));
  const search = async () => {
    const [best] = await searchOverHttp(side.baton.url, side.tenant.key)("adds two numbers", 10);
    if (best?.tool !== "add") throw new Error(`A search found ${JSON.stringify(best)}.`);
  };
  const first = await timed(() => run("first"));
  await warmUp(side);
  return {
    "saving the server": [side.savingMs, "ms"],
    "the first run": [first, "ms"],
    "a run in a new session, median": [await medianTime((at) => run(`new-${at}`)), "ms"],
    "a run in a warm session, median": [await medianTime(() => run("first")), "ms"],
    "a search, median": [await medianTime(search), "ms"],
    "the isolate's memory after a collection": [totalOf(await isolate.collected()), "MB"],
    "the process's peak memory": [side.workerd.peakMb(), "MB"],
  };
}

async function medianTime(work: (at: number) => Promise<unknown>): Promise<number> {
  const samples: number[] = [];
  for (let at = 0; at < SAMPLES; at++) samples.push(await timed(() => work(at)));
  return median(samples);
}

async function* moreRuns(mocks: Mocks): AsyncGenerator<Figure> {
  const name = "A session's 20th and 200th run";
  yield* await withInspectedBaton(mocks, async (side, isolate) => {
    const repeat = async (session: string, runs: number) => {
      for (let run = 0; run < runs; run++) await mocks.expecting(1, () => side.run(session));
    };
    const memory = async (): Promise<Readings> => ({
      "the isolate's memory after a collection": [totalOf(await isolate.collected()), "MB"],
    });
    await repeat("old", 20);
    const early = await memory();
    await repeat("old", 200 - 20 - NEIGHBOURS - 1);
    await repeat("young", 20 - NEIGHBOURS - 1);
    const [young = {}, old = {}] = await inTurn(side, mocks, ["young", "old"]);
    return [
      ...growth(name, young, old, "at most 1.5 times"),
      ...growth(name, early, await memory(), "at most 1.5 times"),
    ];
  });
}

/** The sessions take turns, so that neither has the warmer process. */
async function inTurn(side: BatonSide, mocks: Mocks, sessions: string[]): Promise<Readings[]> {
  const runs = 2 * NEIGHBOURS + 1;
  const takers = sessions.map((session) => ({ session, totals: [] as number[], cpuMs: 0 }));
  for (let run = 0; run < runs; run++) {
    for (const taker of takers) {
      const cpuBefore = side.workerd.cpuMs();
      taker.totals.push((await mocks.expecting(1, () => side.run(taker.session))).total);
      taker.cpuMs += side.workerd.cpuMs() - cpuBefore;
    }
  }
  return takers.map(({ totals, cpuMs }) => ({
    [`time, median of ${runs} neighbours`]: [median(totals), "ms"],
    "the process's CPU time, mean": [cpuMs / runs, "ms"],
  }));
}

/** The floor shows how much of the growth is the runtime's own. */
async function* moreSessions(mocks: Mocks): AsyncGenerator<Figure> {
  const atBoth = async (read: (size: number) => Promise<Readings>) =>
    [await read(CROWD), await read(10 * CROWD)] as const;
  const baton = await atBoth((size) => timeCrowd(startBatonSide, mocks, size));
  yield* growth(CROWDS, ...baton, NO_FASTER_THAN_THE_JOB);
  const floor = await atBoth((size) => timeCrowd(startFloor, mocks, size));
  yield* growth(`${CROWDS}, the floor`, ...floor);
}

function timeCrowd(start: StartSide, mocks: Mocks, size: number): Promise<Readings> {
  return withSide(start(mocks), async (side): Promise<Readings> => {
    await warmUp(side);
    const { totalMs, cpuMs, peakMb } = await runCrowd(side, mocks, size);
    return {
      "time for all": [totalMs, "ms"],
      "the process's CPU time": [cpuMs, "ms"],
      "the process's peak memory": [peakMb, "MB"],
    };
  });
}

async function* crowdMemory(mocks: Mocks): AsyncGenerator<Figure> {
  yield await weighCrowd(mocks, 10 * CROWD, "peakInUse");
}

function growth(sizes: string, usual: Readings, large: Readings, target?: string): Figure[] {
  return Object.entries(usual).map(([what, [before, unit]]) => {
    const after = large[what]?.[0] ?? Number.NaN;
    const value = `${amount(before, unit)} and ${amount(after, unit)} (${times(after, before)})`;
    return { figure: `${sizes}: ${what}`, value, target };
  });
}
