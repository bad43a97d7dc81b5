// @module-tag slow
import * as fc from "fast-check";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { eventually, gate } from "../support/agents.ts";
import { playAndAudit, settledUsage } from "./audit.ts";
import { childOf, internalId, journalWrite, sessionNamed, startRig } from "./rig.ts";
import { SCENARIOS } from "./scenarios.ts";
import { startStage } from "./stage.ts";

const SEED = Number(process.env.SEED ?? 1);
const AGENTS = Object.keys(SCENARIOS);
/** Besides the journal's writes: those that strike a delivered message off the outbox. */
const WRITES = [journalWrite(), "^DELETE FROM outbox"];

vi.setConfig({ testTimeout: 180_000 });

let rig: Awaited<ReturnType<typeof startRig>>;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig.close());

async function newStage(options?) {
  const stage = await startStage(rig, options);
  onTestFinished(stage.close);
  return stage;
}

const faultsOf = (faults, job) => faults.filter((fault) => fault.job === job.name);

/** Every place at which an undisturbed job of this agent writes. */
async function crashPoints(agent) {
  const stage = await startStage(rig);
  const job = stage.add(agent);
  const kinds = [sessionNamed, childOf].flatMap((object) =>
    WRITES.map((write) => ({ object, write })),
  );
  const counters = kinds.map(({ object, write }) => ({
    job: job.name,
    object: object(job.name),
    write,
  }));
  await rig.control("plan", counters);
  const { audits, broken } = await playAndAudit(stage, [job]);
  expect([...broken, ...audits[0].unknown]).toEqual([]);
  await eventually(async () => expect(await rig.alarms(sessionNamed(job.name))).toEqual([null]));
  await stage.close();
  return faultsOf(await rig.control("faults"), job).flatMap(({ seen = 0 }, kind) =>
    Array.from({ length: seen }, (_, index) => ({ ...kinds[kind], nth: index + 1 })).flatMap(
      (point) => ["before", "after"].map((when) => ({ ...point, when })),
    ),
  );
}

/** Each plan is an agent, and the points at which its one job crashes. */
async function simulate(plans) {
  const stage = await newStage({ settings: { limits: { tokens_per_month: 1e9 } } });
  const jobs = plans.map(({ agent }) => stage.add(agent));
  const aim = ({ name }, point) => ({ ...point, job: name, object: point.object(name) });
  await rig.control(
    "plan",
    jobs.flatMap((job, at) => plans[at].points.map((point) => aim(job, point))),
  );

  const { audits, broken } = await playAndAudit(stage, jobs);
  const faults = await rig.control("faults");
  const crashed = audits.map((audit) => ({ ...audit, faults: faultsOf(faults, audit.job) }));
  const explained = (text) =>
    `${text} ${JSON.stringify(faultsOf(faults, { name: text.split(":")[0] }))}`;
  expect(broken.map(explained)).toEqual([]);
  const { counted, own } = await settledUsage(stage, audits);
  expect(counted).toEqual(own);
  return crashed;
}

test.for(AGENTS)("a crash before or after any write keeps the promises: %s", async (agent) => {
  const points = await crashPoints(agent);
  const audits = await simulate(points.map((point) => ({ agent, points: [point] })));

  // How often a run waits depends on how soon its caller answers, so the last few may not come.
  const struck = audits.filter(({ faults }) => faults[0].struck);
  expect(struck.length).toBeGreaterThan(0.8 * points.length);
  for (const { job, faults, events, unknown } of struck) {
    const [{ when, object, write, struck }] = faults;
    if (write !== journalWrite() || object !== sessionNamed(job.name)) continue;
    const [seq, , type, at] = struck[0].split(" | ")[1].split(" ");
    const event = events[seq - 1];
    const stored = event?.type === type && Date.parse(event.at) === Number(at);
    expect(stored, `${when} ${struck}`).toBe(when === "after");
    if (stored && type === "tool.called" && event.tool !== "look") {
      expect(unknown).toContain(`${event.tool}${JSON.parse(event.preview).n}`);
    }
    if (stored && type === "cell.finished") expect(unknown).toEqual([]);
  }
  expect(audits.some(({ unknown }) => unknown.length > 0)).toBe(true);
});

test(`several crashes in one run keep the promises, with seed ${SEED}`, async () => {
  const point = fc.record({
    object: fc.constantFrom(sessionNamed, sessionNamed, childOf),
    write: fc.constant(journalWrite()),
    nth: fc.noBias(fc.integer({ min: 1, max: 20 })),
    when: fc.constantFrom("before", "after"),
  });
  const plan = fc.record({
    agent: fc.constantFrom(...AGENTS),
    points: fc.array(point, { minLength: 3, maxLength: 3 }),
  });
  const audits = await simulate(await fc.sample(plan, { seed: SEED, numRuns: 30 }));
  const crashes = audits.map(({ faults }) => faults.filter((fault) => fault.struck).length);
  expect(Math.max(...crashes)).toBeGreaterThan(1);
});

test("killed during B of A, B, C, a cell goes on with A's result, and other cells never notice", async () => {
  const release = gate();
  const held = new Set();
  const stage = await newStage({
    onServe: (job, what) => what === job.heldAt && held.add(job) && release.opened,
  });
  const jobs = ["pay1", "look2", "pay3"].flatMap((heldAt) =>
    [true, false, false].map((aborted) =>
      Object.assign(stage.add("sequential"), { heldAt, aborted }),
    ),
  );
  const played = playAndAudit(stage, jobs);
  await eventually(() => expect(held.size).toBe(jobs.length));
  for (const job of jobs) if (job.aborted) await rig.abort(sessionNamed(job.name));
  release.open();

  const { audits, broken } = await played;
  expect(broken).toEqual([]);
  for (const { job, unknown } of audits) {
    const sent = ["pay1", "look2", "pay3"].map((call) => job.served.get(call).length);
    const resent = job.aborted && job.heldAt === "look2";
    expect(sent).toEqual([1, resent ? 2 : 1, 1]);
    expect(unknown).toEqual(job.aborted && !resent ? [job.heldAt] : []);
  }
});

test("a tenant's object that crashes at any write loses no run and counts each once", async () => {
  const writes = ["sessions", "leases", "usage", "reports", "runs"].map(
    (table) => `^INSERT[A-Z ]* INTO ${table} `,
  );
  const limits = { tokens_per_month: 1e9, runs_per_minute: 1000 };
  const outcomes = [];
  const stages = await Promise.all(
    [...writes, "^DELETE FROM leases"].flatMap((write) =>
      ["before", "after"].map(async (when) => {
        const stage = await newStage({ settings: { limits } });
        return { stage, write, when };
      }),
    ),
  );
  for (const { stage, write, when } of stages) {
    const object = `^TENANT ${internalId(stage.tenant)}$`;
    await rig.control(
      "plan",
      [1, 3].map((nth) => ({ job: "tenant", object, write, nth, when })),
    );
  }
  await Promise.all(
    stages.map(async ({ stage, write, when }) => {
      const jobs = ["sequential", "approvals", "native"].map(stage.add);
      const { audits, broken } = await playAndAudit(stage, jobs);
      expect(broken).toEqual([]);
      const { counted, own } = await settledUsage(stage, audits);
      expect(counted).toEqual(own);
      const { data } = (await stage.tenant.get("/v1/sessions")).body;
      expect(data.map(({ name }) => name).sort()).toEqual(jobs.map(({ name }) => name).sort());
      outcomes.push({ write, when, runs: data.map(({ runs }) => runs) });
    }),
  );
  const faults = faultsOf(await rig.control("faults"), { name: "tenant" });
  expect(faults.filter((fault) => !fault.struck)).toEqual([]);
  expect(outcomes.filter(({ runs }) => runs.some((count) => count !== 1))).toEqual([]);
});
