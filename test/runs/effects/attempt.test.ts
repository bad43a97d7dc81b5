import { setImmediate as settled } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { Attempt, AttemptOver } from "../../../src/runs/effects/attempt.ts";
import { answerEntry, wait } from "../../../src/runs/effects/wait.ts";
import { SESSION_FORMAT } from "../../../src/runs/journal/format.ts";
import { answerKey } from "../../../src/runs/journal/keys.ts";
import { SessionStore } from "../../../src/runs/journal/session-store.ts";
import { migrate } from "../../../src/storage/formats.ts";
import { memoryDatabase } from "../../support/database.ts";

test("an answer wakes its own wait and no other, and the attempt's end wakes the rest", async () => {
  const database = memoryDatabase();
  migrate(database, SESSION_FORMAT);
  const store = new SessionStore(database, "main");
  store.runs.insert(
    { id: "run", settings: { job: { kind: "agent", agent: { name: "agent" } } } },
    1,
  );
  const record = store.record(store.row("run"));
  const attempt = new Attempt(record, 0, { idle() {}, active() {} });
  const question = () => ({ kind: "approval", server: "bank", tool: "pay", arguments: {} });
  const waits = Array.from({ length: 100 }, (_, at) => wait(attempt, `call ${at}`, question));
  await settled();

  const lookUps = vi.spyOn(record, "find");
  attempt.append(answerKey("wait_1"), answerEntry("wait_1", { outcome: "approved" }));
  expect(await waits[0]).toEqual({ outcome: "approved" });
  await settled();
  expect(lookUps.mock.calls).toEqual([[answerKey("wait_1")]]);

  attempt.stop();
  await Promise.all(waits.slice(1).map((open) => expect(open).rejects.toThrow(AttemptOver)));
});
