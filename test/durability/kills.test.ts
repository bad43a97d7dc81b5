import { expect, test } from "vitest";
import { measureKills } from "../../bench/kills.ts";
import { accountFor } from "./scheduled.ts";

test("SIGKILLs under load lose no run and repeat no call", { timeout: 180_000 }, async () => {
  const figures = await measureKills({ runs: 30, kills: 3, seed: Number(process.env.SEED ?? 1) });
  const values = Object.fromEntries(figures.map(({ figure, value }) => [figure, value]));
  expect(values).toMatchObject({
    Runs: 30,
    Kills: 3,
    "Runs lost": 0,
    "Runs that repeated work": 0,
    "Usage totals that differ from the runs' own": 0,
    "Due times with no run": 0,
    "Extra runs for a due time": 0,
    "Scheduled runs that did not end properly": 0,
  });
  expect(values["Scheduled runs"]).toBeGreaterThan(0);
  expect(values["Runs that a kill interrupted"]).toBeGreaterThan(0);
});

test("the audit of schedules finds a time that was missed, run twice, or run again after an outage", () => {
  const [twice, outage, again] = [
    { due: 10, at: 12 },
    { due: 30, at: 55 },
    { due: 40, at: 56 },
  ];
  const starts = [{ due: 10, at: 11 }, twice, outage, again, { due: 60, at: 60 }];
  expect(accountFor({ period: 10, first: 10, until: 70 }, starts)).toEqual({
    missed: [20, 70],
    extra: [twice, again],
    late: [outage],
  });
});
