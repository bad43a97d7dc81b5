import { utcOffsetIn } from "../../api/time-zones.ts";
import type { Cell, CellHost } from "../../interpreter/cell.ts";
import type { RunView } from "../journal/run-record.ts";

/**
 * A cell's start and its host, with a clock that read the run's `now` when the run was queued.
 * `readings` set it at the start and at each result, in milliseconds since then.
 */
export function onRunClock(
  { settings, queuedAt }: RunView,
  startedAt: number,
  host: CellHost,
  readings: number[] = [],
): Pick<Cell, "now" | "utcOffset" | "host"> {
  const inZone = settings.timezone === undefined ? undefined : utcOffsetIn(settings.timezone);
  if (settings.now === undefined) return { now: startedAt, utcOffset: inZone, host };
  const origin = Date.parse(settings.now);
  const offset = Date.parse(settings.now.replace(/[+-]\d\d:\d\d$/, "Z")) - origin;
  const unread = readings.values();
  let shift = origin - queuedAt;
  const read = (at: number) => {
    const { value: elapsed } = unread.next();
    if (elapsed !== undefined) shift = origin + elapsed - at;
    return at + shift;
  };
  return {
    now: read(startedAt),
    // So `datetime.now()` gives the date that the model was told.
    utcOffset: inZone ?? (() => offset / 1000),
    host: {
      start: (requests) => host.start(requests),
      async next(deadline) {
        const delivery = await host.next(deadline === null ? null : deadline - shift);
        return delivery && { ...delivery, at: read(delivery.at) };
      },
    },
  };
}
