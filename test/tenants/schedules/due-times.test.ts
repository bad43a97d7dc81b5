import * as fc from "fast-check";
import moment from "moment-timezone";
import { expect, test } from "vitest";
import { dueTimeAfter, firstDueTime } from "../../../src/tenants/schedules/due-times.ts";

function times(cron, timezone, from, count) {
  let time = Date.parse(from);
  return Array.from({ length: count }, () => {
    time = dueTimeAfter({ cron, timezone }, time);
    return new Date(time).toISOString().slice(5, 16);
  }).join(" ");
}

test.each([
  ["30 2 * * *", "Europe/Oslo", "2027-03-27", "03-27T01:30 03-28T01:00 03-29T00:30"],
  ["30 2 * * *", "Europe/Oslo", "2027-10-30", "10-30T00:30 10-31T00:30 11-01T01:30"],
  ["30 2 * * *", "Europe/Oslo", "2027-10-31T01:10Z", "11-01T01:30"],
  ["*/30 2 * * *", "Europe/Oslo", "2027-03-28", "03-28T01:00 03-29T00:00 03-29T00:30"],
  ["*/30 2 * * *", "Europe/Oslo", "2027-10-30T23:00Z", "10-31T00:00 10-31T00:30 11-01T01:00"],
  ["30 23 * * *", "America/Nuuk", "2024-03-30", "03-30T01:30 03-31T01:00 04-01T00:30"],
  ["30 * * * *", "Europe/Oslo", "2027-10-31", "10-31T00:30 10-31T01:30 10-31T02:30"],
  ["30 * * * *", "Europe/Oslo", "2027-03-28", "03-28T00:30 03-28T01:30 03-28T02:30"],
  [" 0  9 * * mon\n", "Asia/Kathmandu", "2027-01-01", "01-04T03:15 01-11T03:15"],
  ["0 0 29 2 *", undefined, "2029-01-01", "02-29T00:00"],
  ["@daily", "America/New_York", "2027-01-01", "01-01T05:00"],
])("%j in %s from %s", (cron, zone, from, expected) => {
  expect(times(cron, zone, from, expected.split(" ").length)).toBe(expected);
});

test("around a change of the clock, a daily time is due when the clock first reaches it", () => {
  const zones = ["Europe/Oslo", "America/Santiago", "Australia/Lord_Howe", "America/Havana"];
  const changes = zones.flatMap((zone) =>
    moment.tz
      .zone(zone)
      .untils.filter((time) => new Date(time).getUTCFullYear() === 2024)
      .map((time) => ({ zone, time })),
  );
  const hours = fc.constantFrom(23, 0, 1, 2, 3);
  const minutes = fc.constantFrom(0, 15, 30, 45);
  const property = fc.property(
    fc.constantFrom(...changes),
    hours,
    minutes,
    (change, hour, minute) => {
      const [DAY, STEP] = [86_400_000, 900_000];
      const offsets = moment.tz.zone(change.zone);
      const days = (time) =>
        Math.floor((time - 60_000 * (offsets.utcOffset(time) + 60 * hour + minute)) / DAY);
      let last = change.time - 2 * DAY;
      for (let time = last; time < change.time + 2 * DAY; time += STEP) {
        if (days(time) <= days(last)) continue;
        expect(dueTimeAfter({ cron: `${minute} ${hour} * * *`, timezone: change.zone }, last)).toBe(
          time,
        );
        last = time;
      }
    },
  );
  return fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each([
  ["", /not a cron|cron: /],
  ["every Monday", /not a cron expression/],
  ["2030-01-01T09:00:00", /not a cron expression/],
  ["0 0 9 1 1 * 2030", /not a cron expression/],
  ["61 * * * *", /^cron: .*61/],
  ["*/0 * * * *", /^cron: /],
  ["@reboot", /^cron: /],
  ["0 9 31 2 *", /never comes/],
  ["0 * 31 4 *", /never comes/],
])("%j is refused", (cron, message) => {
  expect(() => firstDueTime({ cron, timezone: "Europe/Oslo" }, Date.now())).toThrow(message);
});
