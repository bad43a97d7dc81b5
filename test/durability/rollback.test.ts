import { expect, onTestFinished, test, vi } from "vitest";
import { keepingAlarm, SLOW_ALARM_MS } from "../../src/durable-objects/alarms.ts";
import { eventually, gate, ok, setUpAgent } from "../support/agents.ts";
import { startRig } from "./rig.ts";

const withNewerFormats = (code) =>
  code.replace(/name: ?"(?:session|tenant)",\s*migrations: ?\[/g, '$&"SELECT 1",');

test("under a Baton too old for them, a session and a tenant keep a slow alarm and lose nothing", async () => {
  const rig = await startRig();
  onTestFinished(rig.close);
  await rig.deploy(withNewerFormats);
  const held = gate();
  const { tenant, session } = await setUpAgent(rig, {
    script: () => held.opened.then(() => "Done."),
    settings: { retention_days: 2 / 86_400 },
  });
  const run = await session.start();

  await rig.deploy();
  for (const object of ["^SESSION", "^TENANT"]) {
    await eventually(async () => {
      const [time] = await rig.alarms(object);
      expect(time).toBeGreaterThan(Date.now() + SLOW_ALARM_MS / 2);
    });
  }
  const { status, body } = await tenant.get(`${session.path}/runs/${run.id}`);
  expect([status, body.error.message]).toEqual([503, expect.stringContaining("newer Baton")]);

  await rig.deploy(withNewerFormats);
  held.open();
  await ok(session.post("Next."));
  expect(await session.get(run)).toMatchObject({ status: "completed", output: "Done." });
});

test("any other fault is left to the platform's retries, until those run low", async () => {
  const storage = { setAlarm: vi.fn() };
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const fail = () => Promise.reject(new Error("broken"));
  await expect(keepingAlarm(storage, { retryCount: 3 }, fail)).rejects.toThrow("broken");
  expect(storage.setAlarm).not.toHaveBeenCalled();
  await keepingAlarm(storage, { retryCount: 4 }, fail);
  expect(storage.setAlarm).toHaveBeenCalledOnce();
});
