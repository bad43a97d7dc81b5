import { expect, test } from "vitest";
import { renderTrajectory } from "../../src/rewards/trajectory.ts";
import { activityOf } from "../../src/runs/views/activity.ts";

// A crash and then a replay that goes another way leave such a call behind.
test("a call that was sent and never returned is shown, and one that returned is shown once", async () => {
  const names = { server: "bank", tool: "pay" };
  const rows = [
    ["a sent 0", "tool.called", { arguments: { to: "Ann" } }],
    ["b sent 0", "tool.called", { arguments: { to: "Bo" } }],
    ["a", "tool.returned", { value: "Paid" }],
  ];
  const entries = rows.map(([key, type, detail]) => ({
    key,
    type,
    detail,
    event: { type, ...names },
  }));
  const record = {
    entries,
    find: (key) => entries.find((entry) => entry.key === key),
  };
  const activity = await activityOf(record, {}, {});
  const lines = renderTrajectory(
    { input: "Pay.", earlier: [], activity, output: "Done." },
    4000,
  ).split("\n");
  expect(lines.slice(1, -1).map((line) => JSON.parse(line))).toEqual([
    { call: "bank/pay", arguments: { to: "Bo" }, error: "No result came." },
    { call: "bank/pay", arguments: { to: "Ann" }, result: "Paid" },
  ]);
});
