export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** What `period` may be in an address. It counts back from now, so a kept link stays current. */
const PERIODS = new Map([
  ["1h", { title: "Last hour", ms: HOUR }],
  ["24h", { title: "Last 24 hours", ms: DAY }],
  ["7d", { title: "Last 7 days", ms: 7 * DAY }],
  ["30d", { title: "Last 30 days", ms: 30 * DAY }],
  ["90d", { title: "Last 90 days", ms: 90 * DAY }],
]);

export const PERIOD_CHOICES = [...PERIODS].map(([name, { title }]) => [name, title] as const);

export function lengthOf(period: string): number {
  const known = PERIODS.get(period);
  if (!known) throw new Error(`period: give one of ${[...PERIODS.keys()].join(", ")}.`);
  return known.ms;
}

/** An hour or a day in the browser's zone. */
export interface Slot {
  /** As the server's summary has it. */
  key: string;
  tick: string;
  title: string;
  since: string;
  until: string;
}

const written = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat(undefined, options).format;
const DATE = { month: "short", day: "numeric" } as const;

/** The period's hours if it is a day or less, and otherwise its days. The last is under way. */
export function slotsOf(period: string, now: Date): { by: "hour" | "day"; slots: Slot[] } {
  const by = lengthOf(period) > DAY ? "day" : "hour";
  const length = lengthOf(period) / (by === "day" ? DAY : HOUR);
  const local = (time: Date) => time.getTime() - time.getTimezoneOffset() * 60_000;
  const startOf = (ahead: number) =>
    by === "day"
      ? new Date(now.getFullYear(), now.getMonth(), now.getDate() + ahead)
      : new Date(now.getTime() - (local(now) % HOUR) + ahead * HOUR);
  const tick = written(by === "day" ? DATE : { hour: "numeric" });
  const title = written(
    by === "day" ? { ...DATE, weekday: "short" } : { ...DATE, hour: "numeric", minute: "2-digit" },
  );
  const slots = Array.from({ length }, (_, at) => {
    const [start, end] = [startOf(at + 1 - length), startOf(at + 2 - length)];
    const key = by === "day" ? new Date(local(start)).toJSON().slice(0, 10) : start.toJSON();
    return {
      key,
      tick: tick(start),
      title: title(start),
      since: start.toJSON(),
      until: end.toJSON(),
    };
  });
  return { by, slots };
}
