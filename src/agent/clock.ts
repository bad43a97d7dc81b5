import type { Effects } from "../runs/effects.ts";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/** Such as "Monday, 2026-03-02": the date in the run's `now`, or else in UTC. */
export function todayOf(effects: Effects): string {
  const date = (effects.settings.now ?? new Date(effects.record.queuedAt).toISOString()).slice(
    0,
    10,
  );
  return `${WEEKDAYS[new Date(date).getUTCDay()]}, ${date}`;
}
