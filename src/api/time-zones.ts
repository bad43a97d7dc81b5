import * as z from "zod";

const formatOf = (timeZone: string) =>
  new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });

function isZone(name: string): boolean {
  try {
    // `Intl` also takes an offset, which knows nothing of daylight saving.
    return /^[A-Za-z][\w+/-]{0,63}$/.test(name) && Boolean(formatOf(name));
  } catch {
    return false;
  }
}

export const TimeZone = z.string().refine(isZone, "give an IANA time zone, such as Europe/Oslo");

/** How many seconds a local clock is ahead of UTC at a time, which is in milliseconds. */
export type UtcOffset = (time: number) => number;

export function utcOffsetIn(zone: string): UtcOffset {
  let format: Intl.DateTimeFormat | undefined;
  return (time) => {
    if (Number.isNaN(new Date(time).getTime())) return 0;
    format ??= formatOf(zone);
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(time)) ?? [];
    return (sign === "-" ? -1 : 1) * (+hours * 3600 + +minutes * 60 + +seconds);
  };
}

/** When a local day begins, given its midnight in UTC. A clock may skip or repeat its own midnight. */
export function startOfDay(utcMidnight: number, offset: UtcOffset): number {
  const starts = [-1, 1].map(
    (days) => utcMidnight - offset(utcMidnight + days * 86_400_000) * 1000,
  );
  return Math.min(...starts.filter((time) => time + offset(time) * 1000 >= utcMidnight));
}
