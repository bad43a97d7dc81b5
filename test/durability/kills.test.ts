import { expect, test } from "vitest";
import { measureKills } from "../../bench/kills.ts";

test("SIGKILLs under load lose no run and repeat no call", { timeout: 180_000 }, async () => {
  const figures = await measureKills({ runs: 30, kills: 3, seed: Number(process.env.SEED ?? 1) });
  const values = Object.fromEntries(figures.map(({ figure, value }) => [figure, value]));
  expect(values).toMatchObject({
    Runs: 30,
    Kills: 3,
    "Runs lost": 0,
    "Runs that repeated work": 0,
    "Usage totals that differ from the runs' own": 0,
  });
  expect(values["Runs that a kill interrupted"]).toBeGreaterThan(0);
});
