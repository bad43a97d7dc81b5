import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { eventually, gate, ok, python, setUpAgent } from "../support/agents.ts";
import { startReceiver } from "./receiver.ts";
import { sessionsOf, startRig } from "./rig.ts";

/** Longer than the watchdog's period. */
const QUIET_MS = 4000;

test("ended and waiting runs leave no timer, no write and no alarm but a wait's deadline", async () => {
  const rig = await startRig();
  onTestFinished(rig.close);
  await rig.control("trackTimers");
  const refusedOnce = new Set();
  const receiver = await startReceiver(({ id }) =>
    refusedOnce.has(id) ? 200 : refusedOnce.add(id) && 503,
  );
  onTestFinished(receiver.close);
  const never = gate();

  const servers = { bank: [{ name: "pay" }, { name: "hang", handler: () => never.opened }] };
  const paying = [python("bank.pay()"), "Paid."];
  const approve = ["bank/pay"];
  const cases = {
    completed: { script: paying },
    failed: { script: [paying[0], { status: 400, content: "No." }] },
    "cancelled in a model call": { script: () => never.opened },
    "cancelled in a tool call": { script: [python("bank.hang()")] },
    "cancelled in a sleep": { script: [python("await asyncio.sleep(50)")] },
    "cancelled in a wait": { script: paying, agent: { approve, wait_seconds: 3600 } },
    "completed after its wait expired": { script: paying, agent: { approve, wait_seconds: 1 } },
    waiting: { script: paying, agent: { approve } },
    "waiting until a deadline": { script: paying, agent: { approve, wait_seconds: 3600 } },
  };
  const readyToCancel = {
    "cancelled in a model call": "prompt.extended",
    "cancelled in a tool call": "tool.called",
    "cancelled in a sleep": "cell.started",
    "cancelled in a wait": "run.waiting",
  };

  const rested = await Promise.all(
    Object.entries(cases).map(async ([name, options]) => {
      const settings = { limits: { tokens_per_month: 1e9 } };
      const { session, tenant } = await setUpAgent(rig, { servers, settings, ...options });
      const started = await session.start("Pay.", { callback: receiver.callback });
      if (readyToCancel[name]) {
        await eventually(async () =>
          expect(await session.events(readyToCancel[name])).toHaveLength(1),
        );
        await session.cancel(started);
      }
      const run = await session.reaches(started, name.split(" ")[0]);
      if (name === "waiting") await session.start("Queued behind the wait.");
      const callbacks = () => ok(tenant.get(`${session.path}/runs/${run.id}/callbacks`));
      await eventually(async () => expect((await callbacks()).data).toEqual([]));
      const deadline = name.endsWith("deadline") ? Date.parse(run.waiting_for[0].expires_at) : null;
      await eventually(async () =>
        expect(await rig.alarms(sessionsOf(tenant)), name).toEqual([deadline]),
      );
      return { session, run };
    }),
  );
  expect(new Set(await rig.alarms("^(TENANT|DIRECTORY)"))).toEqual(new Set([null]));
  expect(await rig.control("pendingTimers")).toEqual([]);

  const activity = async () =>
    (await rig.objects()).map(({ name, rows, alarms }) => ({ name, rows, alarms }));
  const before = await activity();
  await sleep(QUIET_MS);
  // Nor does reading cost a write, even of an object that has to start again for it.
  await rig.abort("^SESSION");
  for (const { session, run } of rested) {
    expect(await session.get(run)).toEqual(run);
    await Promise.all([session.events(), session.variables()]);
  }
  expect(await activity()).toEqual(before);
});
