import * as fc from "fast-check";
import { expect, test } from "vitest";
import { failsWith, NOW, tenantParts, tenantWithAgent, thrownBy } from "../parts.ts";

const limited = (runs_per_minute) => tenantWithAgent({ settings: { limits: { runs_per_minute } } });

test("the run after the limit is refused and not listed, also once the object has slept", () => {
  const { admit, database } = limited(2);
  admit("a", NOW);
  admit("b", NOW + 10_000);
  const woken = tenantParts({ database });
  expect(thrownBy(() => woken.admit("c", NOW + 25_000))).toMatchObject({
    ...failsWith("rate_limited"),
    retryAfterSeconds: 35,
  });
  expect(woken.sessions.page(undefined, 9).data.map(({ name }) => name)).toEqual(["b", "a"]);
  expect(thrownBy(() => woken.admit("c", NOW + 59_999))).toMatchObject({ retryAfterSeconds: 1 });
  expect(thrownBy(() => woken.admit("c", NOW + 60_000))).toBeNull();
});

test("workers' runs and runs of unknown agents do not count", () => {
  const { admit, sessions } = limited(1);
  expect(thrownBy(() => admit("a", NOW, { agent: "gone" }))).toMatchObject(failsWith("not_found"));
  admit("child", NOW, { child: true });
  expect(thrownBy(() => admit("b"))).toBeNull();
  expect(thrownBy(() => admit("another child", NOW, { child: true }))).toBeNull();
  expect(sessions.page(undefined, 9).data).toHaveLength(1);
});

test("no minute holds more than the limit, and waiting as told is enough", async () => {
  const gaps = fc.array(fc.oneof(fc.nat(900), fc.nat(30_000)), { minLength: 10, maxLength: 40 });
  const property = fc.property(fc.integer({ min: 1, max: 6 }), gaps, (limit, waits) => {
    const { admit } = limited(limit);
    const admitted = [];
    let now = NOW;
    for (const wait of waits) {
      now += wait;
      const refusal = thrownBy(() => admit(crypto.randomUUID(), now));
      if (refusal) {
        expect(admitted.at(-limit)).toBeGreaterThan(now - 61_000);
        now += refusal.retryAfterSeconds * 1000;
        admit(crypto.randomUUID(), now);
      }
      admitted.push(now);
      expect(admitted.filter((time) => time > now - 60_000).length).toBeLessThanOrEqual(limit);
    }
  });
  await fc.assert(property, { seed: 11, numRuns: 50 });
});

test("an admission that comes twice counts once", () => {
  const { admit, sessions } = limited(1);
  admit("a");
  admit("a");
  expect(sessions.page(undefined, 9).data).toMatchObject([{ runs: 1 }]);
  expect(thrownBy(() => admit("a", NOW, { run: "second" }))).toMatchObject(
    failsWith("rate_limited"),
  );
});
