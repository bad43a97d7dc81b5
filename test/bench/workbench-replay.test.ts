import { rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { measureWorkbenchReplay } from "../../bench/quality/workbench/replay.ts";
import { CANCEL, writeWorkbench } from "./workbench-data.ts";

test("the replay gives each run its own episode, and counts what disagrees", async () => {
  const deleted = { ...CANCEL, result: "Event deleted successfully." };
  const right = { task: "cancel", calls: [deleted], error: null, correct: true };
  const data = writeWorkbench([
    right,
    right,
    { ...right, calls: [{ ...deleted, arguments: "00000001" }] },
    { ...right, error: "Context window exceeded", correct: false },
    { ...right, calls: [{ ...deleted, tool: "cancel_event" }], correct: false },
    // These two records are false, one in its verdict and one in its result.
    { ...right, calls: [] },
    { ...right, calls: [{ ...deleted, result: "Event not found." }] },
  ]);
  onTestFinished(() => rmSync(data, { recursive: true }));

  expect((await measureWorkbenchReplay(data)).map(({ value }) => value)).toEqual([
    "6 of 7 (85.71%)",
    "5 of 6 (83.33%)",
    "4 of 5 (80.00%)",
    1,
  ]);
});
