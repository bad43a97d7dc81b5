import type { CellHost } from "../interpreter/cell.ts";
import type { Effects } from "../runs/effects.ts";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

const startOf = ({ attempt }: Effects) => attempt.record.marks[0]?.at ?? 0;

/** Such as "Monday, 2026-03-02": the date in the run's `now`, or else in UTC. */
export function todayOf(effects: Effects): string {
  const date = (effects.settings.now ?? new Date(startOf(effects)).toISOString()).slice(0, 10);
  return `${WEEKDAYS[new Date(date).getUTCDay()]}, ${date}`;
}

/** A cell's start and its host, with a clock that read the run's `now` when the run was queued. */
export function onRunClock(
  effects: Effects,
  now: number,
  host: CellHost,
): { now: number; host: CellHost } {
  if (effects.settings.now === undefined) return { now, host };
  const shift = Date.parse(effects.settings.now) - startOf(effects);
  return {
    now: now + shift,
    host: {
      start: (requests) => host.start(requests),
      async next(deadline) {
        const delivery = await host.next(deadline === null ? null : deadline - shift);
        return delivery && { ...delivery, at: delivery.at + shift };
      },
    },
  };
}
