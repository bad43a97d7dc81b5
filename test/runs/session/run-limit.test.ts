import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { LAPSE_MS, RunLimit, STANDSTILL_MS } from "../../../src/runs/session/run-limit.ts";
import { sessionNamed, startRig } from "../../durability/rig.ts";
import { eventually, gate, ok, python, sessionOf, setUpAgent } from "../../support/agents.ts";

describe("the queue", () => {
  beforeEach(() => vi.useFakeTimers());
  afterEach(() => vi.useRealTimers());

  /** A session's first letter is its tenant. */
  function limitOf(places) {
    const limit = new RunLimit(places);
    const enter = (...sessions) => sessions.filter((name) => limit.enter(name[0], name) === 0);
    return { limit, enter };
  }

  test("gives a place to the oldest run of the tenant that has the fewest", () => {
    const { limit, enter } = limitOf(2);
    expect(enter("a1", "a2", "a3", "a4", "b1")).toEqual(["a1", "a2"]);
    limit.leave("a1");
    expect(enter("a4", "a3", "b1")).toEqual(["b1"]);
    limit.leave("a2");
    expect(enter("a4", "a3")).toEqual(["a3"]);
  });

  test("lets a reset session keep its place, and takes back that of one which is gone", () => {
    const { limit, enter } = limitOf(2);
    expect(enter("a1", "a2", "a1")).toEqual(["a1", "a2", "a1"]);
    vi.advanceTimersByTime(LAPSE_MS);
    limit.renew("a1");
    vi.advanceTimersByTime(1);
    expect(enter("a3", "a4")).toEqual(["a3"]);
  });

  test("never stands still for long", () => {
    const { enter } = limitOf(1);
    expect(enter("a1", "a2", "a3")).toEqual(["a1"]);
    vi.advanceTimersByTime(STANDSTILL_MS);
    expect(enter("a3", "a2")).toEqual(["a2"]);
  });
});

test("with one place at each depth, runs take turns through workers, waits and cancels", async () => {
  const PERIOD_MS = 200;
  const rig = await startRig();
  onTestFinished(rig.close);
  await rig.deploy((code) =>
    code
      .replace(/RUNS_AT_ONCE = \[.*?\]/, "RUNS_AT_ONCE = [1, 1, 1]")
      .replace(/STANDSTILL_MS = \w+/, "STANDSTILL_MS = Infinity")
      .replace(/\bPERIOD_MS = \w+/, `PERIOD_MS = ${PERIOD_MS}`),
  );
  const [held, planned] = [gate(), gate()];
  const plan = 'model_id = [0, 0, 0]\nsubtasks = ["A.", "B.", "C."]\naccess_list = [[], [], "all"]';
  const replies = { hold: () => held.opened.then(() => "Held."), ask: () => python("bank.pay()") };
  const { tenant, model } = await setUpAgent(rig, {
    script: ({ messages, model }) =>
      model === "planner"
        ? planned.opened.then(() => plan)
        : (replies[messages.at(-1).content]?.() ?? "Done."),
    servers: { bank: [{ name: "pay" }] },
    agent: { approve: ["bank/pay"] },
    // So scarce that a queued run must give back what it was leased.
    settings: { limits: { tokens_per_month: 60_000 } },
  });
  await ok(tenant.put("/v1/endpoints/planner", { base_url: model.url, model: "planner" }));
  const team = { kind: "conductor", model: "planner", workers: [{ agent: "agent" }] };
  await ok(tenant.put("/v1/agents/team", team));
  const [asker, holder, cancelled, ...teams] = ["a", "b", "c", "d", "e"].map((name) =>
    sessionOf(rig, tenant, name),
  );

  const waiting = await asker.run("ask");
  expect(waiting.status).toBe("waiting");
  await holder.start("hold");
  await eventually(() => expect(model.requests).toHaveLength(2));
  const queued = await Promise.all(teams.map((each) => each.start("Work.", { agent: "team" })));
  await ok(
    asker.resume(waiting, { id: waiting.waiting_for[0].id, approve: true, background: true }),
  );
  expect(await cancelled.cancel(await cancelled.start())).toMatchObject({ status: "cancelled" });
  expect(model.requests).toHaveLength(2);

  // The watchdog leaves a run that waits its turn alone for longer, but only while it waits.
  const nextAlarmMs = async () =>
    Math.min(...(await rig.alarms(sessionNamed("[de]"))).map((at) => at - Date.now()));
  await eventually(async () => expect(await nextAlarmMs()).toBeGreaterThan(3 * PERIOD_MS));
  held.open();
  await eventually(() => expect(model.requests.at(-1).model).toBe("planner"));
  expect(await nextAlarmMs()).toBeLessThanOrEqual(PERIOD_MS);
  planned.open();
  await asker.reaches(waiting, "completed");
  for (const [at, each] of teams.entries()) await each.reaches(queued[at], "completed");
});
