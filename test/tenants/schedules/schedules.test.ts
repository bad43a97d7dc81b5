import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Baton } from "../../../client/index.ts";
import { startReceiver } from "../../durability/receiver.ts";
import { internalId, journalWrite, sessionsOf, startRig } from "../../durability/rig.ts";
import { insist } from "../../durability/stage.ts";
import { eventually, gate, ok, setUpAgent } from "../../support/agents.ts";

let rig: Awaited<ReturnType<typeof startRig>>;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig.close());

const PATH = "/v1/schedules/report";
const EACH_SECOND = "* * * * * *";
const YEARLY = "0 9 1 1 *";

/** An expression that is due once this year, in one to two seconds. */
function soon() {
  const time = new Date(Math.floor(Date.now() / 1000 + 2) * 1000);
  const clock = [time.getUTCSeconds(), time.getUTCMinutes(), time.getUTCHours()];
  const cron = [...clock, time.getUTCDate(), time.getUTCMonth() + 1, "*"].join(" ");
  return { cron, due_at: time.toISOString() };
}

async function setUp(options?) {
  const { tenant } = await setUpAgent(rig, { script: () => "Done.", ...options });
  onTestFinished(() => void tenant.delete(PATH).catch(() => {}));
  const put = (fields) => tenant.put(PATH, { agent: "agent", input: "Report.", ...fields });
  const get = () => insist(() => tenant.get(PATH));
  const runs = async () => (await insist(() => tenant.get("/v1/runs"))).data.toReversed();
  const shows = (fields) =>
    eventually(async () => {
      const schedule = await get();
      expect(schedule).toMatchObject(fields);
      return schedule;
    });
  return { tenant, put, get, runs, shows };
}

test("a due time starts one run, however often the schedule is saved meanwhile", async () => {
  const { tenant, put, get, runs, shows } = await setUp();
  const receiver = await startReceiver();
  onTestFinished(receiver.close);
  const { cron, due_at } = soon();
  const fields = { cron, user: "ada", callback: receiver.callback };
  const saved = await ok(put(fields));
  expect(saved).toMatchObject({ next_run_at: due_at, last_run: null, last_error: null });
  expect(JSON.stringify(saved)).not.toContain(receiver.callback.secret);
  await eventually(async () => expect((await ok(put(fields))).last_run).not.toBeNull());

  const { last_run, next_run_at } = await shows({ last_run: { due_at, status: "completed" } });
  expect(Date.parse(next_run_at)).toBeGreaterThan(Date.now() + 300 * 86_400_000);
  const run = { id: last_run.id, user: "ada", metadata: { schedule: "report", due_at } };
  expect(await runs()).toMatchObject([run]);
  await eventually(() => expect(receiver.deliveries).toMatchObject([{ data: run }]));

  const client = new Baton({ url: rig.url, key: tenant.key });
  expect((await client.schedules.list({ user: "ada" })).data).toEqual([await get()]);
  expect((await client.schedules.list({ user: "bob" })).data).toEqual([]);
  expect(JSON.stringify(await ok(tenant.get("/v1/users/ada/export")))).toContain(cron);
  await ok(tenant.delete("/v1/users/ada"));
  expect((await tenant.get(PATH)).status).toBe(404);
});

test("a wrong schedule is refused and changes nothing, and its agent cannot be deleted", async () => {
  const { tenant, put, get } = await setUp();
  const saved = await ok(put({ cron: YEARLY, timezone: "Asia/Tokyo" }));
  expect(saved.next_run_at).toMatch(/-01-01T00:00:00/);
  for (const [fields, message] of [
    [{ cron: "Mondays" }, /^cron: /],
    [{ cron: "0 9 30 2 *" }, /never comes/],
    [{ cron: YEARLY, timezone: "Mars/Olympus" }, /timezone: /],
    [{ cron: YEARLY, agent: "nobody" }, /no agent/],
    [{ cron: YEARLY, metadata: { due_at: 1 } }, /Baton sets/],
    [{ cron: YEARLY, metadata: { ...Array(31).fill(1) } }, /at most 30/],
    [{ cron: YEARLY, output_schema: { type: "thing" } }, /output_schema/],
  ]) {
    expect((await put(fields)).body.error.message).toMatch(message);
  }
  expect(await get()).toEqual(saved);
  expect((await (await rig.createTenant()).get(PATH)).status).toBe(404);
  expect((await tenant.delete("/v1/agents/agent")).body.error.message).toMatch(/schedules: report/);
  await ok(tenant.delete(PATH));
  await ok(tenant.delete("/v1/agents/agent"));
});

test("a schedule gives its runs what a run takes", async () => {
  const script = ({ messages }) => `{"told": ${JSON.stringify(messages).includes("Gold plan")}}`;
  const { put, runs, shows } = await setUp({ script });
  const fields = { context: "Gold plan", output_schema: { type: "object" }, metadata: { team: 7 } };
  await ok(put({ cron: soon().cron, ...fields }));
  await shows({ ...fields, last_run: { status: "completed" } });
  expect(await runs()).toMatchObject([
    { output: { told: true }, metadata: { team: 7, schedule: "report" } },
  ]);
});

test("a user's scheduled run is not invited to ask them questions", async () => {
  const script = ({ messages }) => `${messages[0].content.includes("ask_user")}`;
  const { tenant, put, shows } = await setUp({ script });
  await ok(put({ cron: soon().cron, user: "ada" }));
  const { last_run } = await shows({ last_run: { status: "completed" } });
  const scheduled = await ok(tenant.get(`/v1/sessions/${last_run.session}/runs/${last_run.id}`));
  const request = { agent: "agent", input: "Hi.", user: "ada" };
  const attended = await ok(tenant.post("/v1/sessions/adas/runs", request));
  expect([scheduled.output, attended.output]).toEqual(["false", "true"]);
});

test("a time is skipped while the last run goes on, unless overlap is allowed", async () => {
  const held = gate();
  const { put, runs, shows } = await setUp({ script: () => held.opened.then(() => "Done.") });
  await ok(put({ cron: EACH_SECOND }));
  await shows({ last_error: { code: "conflict" } });
  expect(await runs()).toHaveLength(1);
  await ok(put({ cron: EACH_SECOND, overlap: "allow" }));
  await shows({ last_error: null });
  expect((await runs()).length).toBeGreaterThan(1);
});

test("a time that a rate refuses stays due, and one that names another's session is skipped", async () => {
  const limited = await setUp({ settings: { limits: { runs_per_minute: 1 } } });
  const owned = await setUp();
  for (const { tenant } of [limited, owned]) {
    await ok(tenant.post("/v1/sessions/adas/runs", { agent: "agent", input: "Hi.", user: "ada" }));
  }
  const { cron, due_at } = soon();
  await Promise.all([ok(limited.put({ cron })), ok(owned.put({ cron, session: "adas" }))]);
  await limited.shows({ next_run_at: due_at, last_error: { code: "rate_limited", due_at } });
  expect((await ok(limited.put({ cron }))).next_run_at).toBe(due_at);
  const skipped = await owned.shows({ last_run: null, last_error: { code: "conflict", due_at } });
  expect(skipped.next_run_at).not.toBe(due_at);
});

test("a crash at any write starts one run for the due time", { tags: ["slow"] }, async () => {
  const tenantOf = (tenant) => `^TENANT ${internalId(tenant)}$`;
  const writes = [
    { objectOf: tenantOf, write: "INTO schedules", nth: 2 },
    { objectOf: tenantOf, write: "INTO schedules", nth: 3 },
    { objectOf: tenantOf, write: "INTO sessions", nth: 1 },
    { objectOf: sessionsOf, write: journalWrite("run.queued"), nth: 1 },
  ];
  const points = writes.flatMap((write) => ["before", "after"].map((when) => ({ ...write, when })));
  const checks = [];
  for (const { objectOf, ...point } of points) {
    // Retention has each admission ask for a far alarm, which must not replace the schedule's.
    const { tenant, put, runs, shows } = await setUp({ settings: { retention_days: 30 } });
    await rig.control("plan", [{ ...point, job: "schedule", object: objectOf(tenant) }]);
    const { cron, due_at } = soon();
    await ok(put({ cron }));
    checks.push(async () => {
      const { last_run } = await shows({ last_run: { due_at, status: "completed" } });
      expect(await runs()).toMatchObject([{ id: last_run.id, metadata: { due_at } }]);
      expect((await ok(tenant.get("/v1/sessions"))).data).toMatchObject([{ runs: 1 }]);
    });
  }
  await Promise.all(checks.map((check) => check()));
  expect((await rig.control("faults")).filter((fault) => !fault.struck)).toEqual([]);
});

test("after an outage, one run stands for all the times that were missed", {
  tags: ["slow"],
}, async () => {
  const { tenant, put, runs } = await setUp();
  await ok(put({ cron: EACH_SECOND, overlap: "allow" }));
  await rig.worker().dispose();
  await sleep(4000);
  const back = Date.now();
  await rig.restart();
  const dueTimes = async () => (await runs()).map((run) => Date.parse(run.metadata.due_at));
  await eventually(async () => expect(Math.max(...(await dueTimes()))).toBeGreaterThan(back));
  await ok(tenant.delete(PATH));
  const due = await dueTimes();
  expect(new Set(due).size).toBe(due.length);
  // The one that stands for them is due at the first, and another may have begun before the outage.
  expect(due.filter((time) => time < back).length).toBeLessThanOrEqual(2);
  expect(due.filter((time) => time < back && time > back - 2000)).toEqual([]);
});
