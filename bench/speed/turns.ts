import { setTimeout as sleep } from "node:timers/promises";
import type { Figure } from "../figure.ts";
import { median, percentile } from "../statistics.ts";
import { type BySide, compare } from "./comparison.ts";
import type { Mocks } from "./job.ts";
import { type Side, type StartSide, type Timing, withSides } from "./side.ts";

/** A session's first run counts as a new session's, and the rest as a warm one's. */
const RUNS_PER_SESSION = 6;
const WARM_UP_SESSIONS = 5;
/** So that what one side does after its reply does not slow the next. */
const PAUSE_MS = 20;

interface Samples {
  fresh: Timing[];
  warm: Timing[];
  cpuMs: number;
}

/** One run at a time, with the sides taking turns so that the machine's moods fall on all alike. */
export async function* measureInTurn(
  starts: StartSide[],
  mocks: Mocks,
  runs: number,
): AsyncGenerator<Figure> {
  const sessions = Math.ceil(runs / RUNS_PER_SESSION);
  const samples = await withSides(starts, mocks, async (sides) => {
    await takeTurns(sides, mocks, "warm-up", WARM_UP_SESSIONS);
    return takeTurns(sides, mocks, "session", sessions);
  });
  yield* figuresOf(samples, sessions);
}

async function takeTurns(sides: Side[], mocks: Mocks, prefix: string, sessions: number) {
  const takers = sides.map((side) => ({
    side,
    cpuBefore: side.workerd.cpuMs(),
    fresh: [] as Timing[],
    warm: [] as Timing[],
  }));
  for (let session = 0; session < sessions; session++) {
    for (let run = 0; run < RUNS_PER_SESSION; run++) {
      for (const { side, fresh, warm } of takers) {
        const timing = await mocks.expecting(1, () => side.run(`${prefix}-${session}`));
        (run === 0 ? fresh : warm).push(timing);
        await sleep(PAUSE_MS);
      }
    }
  }
  return new Map(
    takers.map(({ side, cpuBefore, fresh, warm }) => [
      side.name,
      { fresh, warm, cpuMs: (side.workerd.cpuMs() - cpuBefore) / (fresh.length + warm.length) },
    ]),
  );
}

function figuresOf(samples: BySide<Samples>, sessions: number): Figure[] {
  const runs = sessions * RUNS_PER_SESSION;
  const middle = (kind: "fresh" | "warm", moment: keyof Timing) => (side: Samples) =>
    median(side[kind].map((timing) => timing[moment]));
  const row = (figure: string, read: (side: Samples) => number, target?: string) =>
    compare(samples, { figure, unit: "ms", target }, read);
  const streaming = new Map([...samples].filter(([name]) => name !== "floor"));
  const streamRow = (figure: string, moment: keyof Timing, target?: string) =>
    compare(streaming, { figure, unit: "ms", against: "peer", target }, middle("fresh", moment));
  return [
    row(
      `Run in a warm session, median of ${runs - sessions}`,
      middle("warm", "total"),
      "at most 2 times the floor",
    ),
    row(
      `Run in a new session, median of ${sessions}`,
      middle("fresh", "total"),
      "at most 2.5 times the floor",
    ),
    row(`Any run, 99th percentile of ${runs}`, ({ fresh, warm }) =>
      percentile(
        [...fresh, ...warm].map(({ total }) => total),
        99,
      ),
    ),
    row("Any run, the process's CPU time, mean", ({ cpuMs }) => cpuMs),
    streamRow("First event in a new session, median", "firstEvent", "at most 0.33 times the peer"),
    streamRow("The model's first output in a new session, median", "firstOutput"),
  ];
}
