import * as fc from "fast-check";
import { expect, test } from "vitest";
import { NO_USAGE } from "../../../src/api/usage.ts";
import { GRACE_MS, LEASE_MS } from "../../../src/tenants/admission/budget.ts";
import { changeSettings } from "../../../src/tenants/state.ts";
import { failsWith, NOW, report, tenantParts, tenantWithAgent, thrownBy } from "../parts.ts";

const limited = (limits) => tenantWithAgent({ settings: { limits } });
const ENDED = { ended: true };
const call = (tokens) => ({ ...NO_USAGE, input_tokens: tokens, model_calls: Number(tokens > 0) });
/** A run that has spent `spent` tokens asks to start a call. */
const asks = (run, spent = 0, wanted = 1, reserved = 0) => ({
  ...report(run, { input_tokens: spent }),
  reserved: call(reserved),
  wanted: wanted ? call(wanted) : undefined,
});

test("a tenant with no budget gets a lease without limit, whose renewal finds a later budget", () => {
  const { admit, budget, database } = tenantWithAgent();
  expect(admit("a").lease).toEqual({ tokens: null, cost: null, expiresAt: NOW + LEASE_MS });
  changeSettings(database, { limits: { tokens_per_month: 5 } });
  expect(thrownBy(() => budget.renew(asks("a", 9), NOW))).toMatchObject(
    failsWith("budget_exceeded"),
  );
});

test("a run of a tenant with no limits changes four rows", () => {
  const { admit, budget, database } = tenantWithAgent();
  const written = () => database.query("SELECT total_changes() AS rows")[0].rows;
  const run = (id) => {
    admit(id);
    budget.renew(asks(id, 5), NOW);
    budget.settle(report(id, { input_tokens: 9 }, { ...ENDED, toolCalls: 2 }), NOW);
  };
  run("the first of the day");
  const before = written();
  run("a");
  expect(written() - before).toBe(4);
});

test.each([
  [{ tokens_per_month: 1000 }, { input_tokens: 600, output_tokens: 399 }, { output_tokens: 1 }],
  [{ cost_per_month: 0.8 }, { cost: 0.7 }, { cost: 0.1 }],
])("%o admits runs until all of it is spent, and again the next month", (limits, most, rest) => {
  const { admit, budget } = limited(limits);
  budget.settle(report("a", most, ENDED), NOW);
  expect(admit("b").lease).not.toBeNull();
  budget.settle(report("b", rest, ENDED), NOW);
  expect(thrownBy(() => admit("c"))).toMatchObject(failsWith("budget_exceeded"));
  expect(thrownBy(() => admit("c", Date.parse("2027-03-31T23:59:59Z")))).toMatchObject(
    failsWith("budget_exceeded"),
  );
  expect(admit("c", Date.parse("2027-04-01T00:00:00Z")).lease).not.toBeNull();
});

test("a spent budget stays spent when the object wakes again, until it is raised", () => {
  const { budget, database } = limited({ tokens_per_month: 10 });
  expect(thrownBy(() => budget.renew(asks("a", 12), NOW))).toMatchObject(
    failsWith("budget_exceeded"),
  );
  const woken = tenantParts({ database });
  expect(thrownBy(() => woken.admit("b"))).toMatchObject(failsWith("budget_exceeded"));
  changeSettings(database, { limits: { tokens_per_month: 13 } });
  expect(woken.budget.renew(asks("b"), NOW).tokens).toBe(1);
});

test("one run alone can use the whole budget", () => {
  const { admit, budget } = limited({ tokens_per_month: 100_000 });
  let { lease } = admit("a");
  while (lease.tokens < 100_000) lease = budget.renew(asks("a", lease.tokens), NOW);
  expect(lease.tokens).toBe(100_000);
});

test("five hundred runs at once each get a lease, and together no more than the budget", () => {
  const { admit } = limited({ tokens_per_month: 10_000, cost_per_month: 1 });
  const leases = Array.from({ length: 500 }, (_, run) => admit(`run-${run}`).lease);
  expect(leases).not.toContain(null);
  expect(leases.reduce((sum, lease) => sum + lease.tokens, 0)).toBeLessThanOrEqual(10_000);
  expect(leases.reduce((sum, lease) => sum + lease.cost, 0)).toBeLessThanOrEqual(1);
});

test("a lease is kept from others until it is settled, or its grace is over", () => {
  const { admit, budget } = limited({ tokens_per_month: 1 });
  expect(admit("queued", NOW, { startsNow: false }).lease).toBeNull();
  expect(budget.renew(asks("a"), NOW).tokens).toBe(1);
  expect(admit("b").lease).toBeNull();
  budget.settle(report("a", {}, ENDED), NOW);
  expect(budget.renew(asks("b"), NOW).tokens).toBe(1);
  expect(budget.renew(asks("c"), NOW + LEASE_MS + GRACE_MS - 1)).toBeNull();
  expect(budget.renew(asks("c"), NOW + LEASE_MS + GRACE_MS).tokens).toBe(1);
});

test("a call in flight stays reserved for as long as its run says so", () => {
  const { budget } = limited({ tokens_per_month: 100 });
  expect(budget.renew(asks("a", 0, 150), NOW)).toMatchObject({ tokens: 150, scarce: true });
  expect(budget.renew(asks("a", 0, 150, 150), NOW)).toBeNull();
  const later = NOW + LEASE_MS + GRACE_MS;
  budget.renew(asks("a", 0, 0, 150), later - 1);
  expect(budget.renew(asks("b"), later)).toBeNull();
  budget.renew(asks("a", 20, 0), later);
  expect(budget.renew(asks("b"), later)).not.toBeNull();
});

test("a late report neither frees a newer lease nor takes one for a run that has ended", () => {
  const { admit, budget } = limited({ tokens_per_month: 6 });
  expect(budget.renew(asks("a", 5), NOW).tokens).toBe(6);
  budget.settle(report("a", { input_tokens: 3 }), NOW);
  expect(admit("b").lease).toBeNull();
  budget.settle(report("a", { input_tokens: 5 }, ENDED), NOW);
  expect(budget.renew(asks("a", 5), NOW)).toBeNull();
  expect(budget.renew(asks("b"), NOW).tokens).toBe(1);
});

test.each([0, 5])(
  "a wait's report that comes after the resumed run's renewal, at %i tokens, frees nothing",
  (spent) => {
    const { admit, budget } = limited({ tokens_per_month: spent + 1 });
    admit("a");
    expect(budget.renew(asks("a", spent), NOW).tokens).toBe(spent + 1);
    budget.settle(report("a", { input_tokens: spent }), NOW);
    expect(admit("b").lease).toBeNull();
    budget.settle(report("a", { input_tokens: spent, model_calls: 1 }), NOW);
    expect(budget.renew(asks("b"), NOW).tokens).toBe(1);
  },
);

test("however calls overlap, all the runs together pass the budget by less than one call", async () => {
  const MOST = 300;
  const calls = fc.array(fc.integer({ min: 1, max: MOST }), { minLength: 1, maxLength: 20 });
  const runs = fc.array(calls, { minLength: 1, maxLength: 8 });
  const order = fc.array(fc.tuple(fc.nat(7), fc.boolean()), { minLength: 200, maxLength: 200 });
  const property = fc.property(
    fc.integer({ min: 1, max: 20_000 }),
    runs,
    order,
    (limit, plans, picks) => {
      const { admit, budget, ledger } = limited({ tokens_per_month: limit });
      const all = plans.map((plan, id) => ({
        id: `run-${id}`,
        plan: [...plan],
        inFlight: [],
        spent: 0,
        lease: admit(`run-${id}`).lease,
      }));
      let active = all;
      for (let step = 0; active.length > 0; step++) {
        const [pick, lands] = picks[step] ?? [step, true];
        const run = active[pick % active.length];
        const reserved = MOST * run.inFlight.length;
        if (run.inFlight.length > 0 && (lands || run.plan.length === 0)) {
          run.spent += run.inFlight.shift();
        } else if (run.plan.length === 0) {
          budget.settle(report(run.id, { input_tokens: run.spent }, ENDED), NOW);
          active = active.filter((other) => other !== run);
        } else {
          const refused =
            run.spent + reserved + MOST > (run.lease?.tokens ?? 0) &&
            thrownBy(() => {
              run.lease = budget.renew(asks(run.id, run.spent, MOST, reserved), NOW);
            });
          if (refused) {
            expect(ledger.spentThisMonth(NOW).input_tokens).toBeGreaterThanOrEqual(limit);
            run.plan = [];
          } else if (run.lease) run.inFlight.push(run.plan.shift());
        }
      }
      const spent = all.reduce((total, run) => total + run.spent, 0);
      expect(ledger.spentThisMonth(NOW).input_tokens).toBe(spent);
      expect(spent).toBeLessThan(limit + MOST);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 100 });
});
