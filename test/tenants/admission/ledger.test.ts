import * as fc from "fast-check";
import { expect, test } from "vitest";
import { NO_USAGE } from "../../../src/api/usage.ts";
import { NOW, report, tenantWithAgent } from "../parts.ts";

const DAY = 86_400_000;

test("reports count once, whether they come twice, late or out of order", async () => {
  const steps = fc.array(fc.nat(5), { minLength: 1, maxLength: 12 });
  const property = fc.property(steps, (order) => {
    const { ledger } = tenantWithAgent();
    for (const step of order) {
      ledger.record(
        report(
          "a",
          { input_tokens: 10 * step, model_calls: step, cost: step / 4 },
          { toolCalls: 2 * step, ended: step === 5 },
        ),
        NOW,
      );
    }
    const last = Math.max(...order);
    const total = {
      input_tokens: 10 * last,
      output_tokens: 0,
      model_calls: last,
      tool_calls: 2 * last,
      cost: last / 4,
    };
    expect(ledger.usage({ limit: 10 }, NOW).total).toEqual(total);
  });
  await fc.assert(property, { seed: 7, numRuns: 50 });
});

test("usage is kept by day, agent and endpoint, and is read in pages", () => {
  const { ledger } = tenantWithAgent();
  ledger.record(report("a", { input_tokens: 1 }), NOW - 20 * DAY);
  ledger.record(report("a", { input_tokens: 3 }, { toolCalls: 7 }), NOW);
  ledger.record(report("b", { input_tokens: 4 }), NOW);
  ledger.record(report("c", { input_tokens: 8 }, { agent: "other" }), NOW);

  const row = { ...NO_USAGE, day: "2027-03-15", agent: "agent", endpoint: "policy", shared: false };
  const first = ledger.usage({ limit: 2 }, NOW);
  expect(first.data).toEqual([
    { ...row, endpoint: null, tool_calls: 7 },
    { ...row, input_tokens: 6 },
  ]);
  expect(first.total).toEqual({ ...NO_USAGE, input_tokens: 14, tool_calls: 7 });
  expect(ledger.usage({ limit: 2, after: first.next }, NOW)).toMatchObject({
    data: [{ ...row, agent: "other", input_tokens: 8 }],
    next: null,
  });
  expect(ledger.usage({ limit: 2, from: "2027-02-01", to: "2027-02-28" }, NOW).data).toEqual([
    { ...row, day: "2027-02-23", input_tokens: 1 },
  ]);
});

test("an ended run's report is forgotten after 30 days, and a waiting run's is kept", () => {
  const { ledger, database } = tenantWithAgent();
  const remembered = () => database.query("SELECT 1 FROM reports").length;
  ledger.record(report("ended", { input_tokens: 1 }, { ended: true }), NOW);
  ledger.record(report("waiting", { input_tokens: 1 }), NOW);
  ledger.record(report("other", { input_tokens: 1 }), NOW + 30 * DAY);
  expect(remembered()).toBe(3);
  ledger.record(report("waiting", { input_tokens: 5 }), NOW + 31 * DAY);
  expect(remembered()).toBe(2);
  expect(ledger.spentThisMonth(NOW + 31 * DAY).input_tokens).toBe(1 + 4);
});

test("a period that ends before it begins is refused, so that it is not billed as nothing", () => {
  const { ledger } = tenantWithAgent();
  expect(ledger.usage({ to: "2027-03-01", limit: 1 }, NOW).data).toEqual([]);
  expect(() => ledger.usage({ to: "2027-02-28", limit: 1 }, NOW)).toThrow("Give both from and to");
});
