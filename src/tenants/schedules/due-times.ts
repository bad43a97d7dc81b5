import { Cron } from "croner";
import { invalidField } from "../../api/errors.ts";
import type { ScheduleConfig } from "../../api/schedules.ts";
import { utcOffsetIn } from "../../api/time-zones.ts";

export type Timing = Pick<ScheduleConfig, "cron" | "timezone">;

const DAY_MS = 86_400_000;
const EXAMPLE = 'Give minute, hour, day of the month, month and day of the week: "0 9 * * MON".';

/** The first due time after `now`. It refuses an expression that is wrong, or that never comes. */
export function firstDueTime(timing: Timing, now: number): number {
  // The library would take a text with a colon for a date, and a seventh field for years.
  if (timing.cron.includes(":") || ![1, 5, 6].includes(fieldsOf(timing).length)) {
    throw invalidField("cron", `this is not a cron expression. ${EXAMPLE}`);
  }
  let due: number | null;
  try {
    due = dueTimeAfter(timing, now);
  } catch (error) {
    const fault = (error as Error).message.replace(/^Cron\w+: |\.$/g, "");
    throw invalidField("cron", `${fault}. ${EXAMPLE}`);
  }
  if (due === null)
    throw invalidField("cron", "that time never comes. Check the day and the month.");
  return due;
}

export const isSameTiming = (one: Timing, other: Timing): boolean =>
  fieldsOf(one).join(" ").toUpperCase() === fieldsOf(other).join(" ").toUpperCase() &&
  (one.timezone ?? "UTC") === (other.timezone ?? "UTC");

/**
 * A time of day is due when the zone's clock first reaches it, so once whether daylight saving
 * skips it or repeats it. The library promises that only for some expressions and zones, so it is
 * asked for the time of day alone. What is due in every hour keeps its pace instead.
 */
export function dueTimeAfter(timing: Timing, after: number): number | null {
  const fields = fieldsOf(timing);
  const { timezone = "UTC" } = timing;
  const everyHour = fields.at(-4) === "*" || fields[0]?.toLowerCase() === "@hourly";
  const cron = new Cron(fields.join(" "), everyHour ? { timezone } : { utcOffset: 0 });
  const next = (time: number) => cron.nextRun(new Date(time))?.getTime() ?? null;
  if (everyHour) return next(after);

  const offset = utcOffsetIn(timezone);
  const clock = (time: number) => time + 1000 * offset(time);
  for (let shown = next(clock(after)); shown !== null; shown = next(shown)) {
    const due = whenFirstReached(clock, shown);
    if (due > after) return due;
  }
  return null;
}

/** What a zone's clock shows at a time, written as if that were UTC. */
type Clock = (time: number) => number;

function whenFirstReached(clock: Clock, shown: number): number {
  const byOffsetAt = (time: number) => shown - (clock(time) - time);
  const times = [byOffsetAt(shown - DAY_MS), byOffsetAt(shown + DAY_MS)];
  let [early, late] = [Math.min(...times), Math.max(...times)];
  if (clock(early) === shown) return early;
  // The clock changes between the two, and may jump over the time.
  while (late - early > 1000) {
    const middle = early + 1000 * Math.floor((late - early) / 2000);
    if (clock(middle) >= shown) late = middle;
    else early = middle;
  }
  return late;
}

const fieldsOf = ({ cron }: Timing) => cron.trim().split(/\s+/);
