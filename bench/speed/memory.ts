import type { Figure } from "../figure.ts";
import { type IsolateMemory, totalOf } from "../isolate.ts";
import { amount } from "../statistics.ts";
import { withInspectedBaton } from "./baton.ts";
import { CROWD, runCrowd, warmUp } from "./crowd.ts";
import type { Mocks } from "./job.ts";

const READINGS = { peakHeld: "with garbage", peakInUse: "after collections" };

export async function* measureIsolate(mocks: Mocks): AsyncGenerator<Figure> {
  yield await weighCrowd(mocks, CROWD, "peakHeld");
  yield await weighCrowd(mocks, CROWD, "peakInUse");
}

/** Reading memory slows a crowd and collecting changes it, so each reading has its own process. */
export async function weighCrowd(
  mocks: Mocks,
  size: number,
  reading: keyof typeof READINGS,
): Promise<Figure> {
  const peak = await withInspectedBaton(mocks, async (side, isolate) => {
    await warmUp(side);
    return isolate[reading](runCrowd(side, mocks, size));
  });
  return {
    figure: `${size} new sessions at once, the isolate's peak memory ${READINGS[reading]}`,
    value: itemized(peak),
    target: "at most 110 MB",
  };
}

function itemized(memory: IsolateMemory): string {
  const parts = Object.entries(memory).map(([part, size]) => `${part} ${size.toFixed(1)}`);
  return `${amount(totalOf(memory), "MB")} (${parts.join(", ")})`;
}
