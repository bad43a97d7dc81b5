import * as fc from "fast-check";
import { expect, test } from "vitest";
import { delaysOf } from "../../console/session/delays.ts";
import { callTroubles } from "../../console/session/fates.ts";
import { Timeline } from "../../console/session/timeline.ts";
import { NO_USAGE } from "../../src/api/usage.ts";

function timelineOf(events) {
  const timeline = new Timeline();
  for (const [at, event] of [{ type: "run.queued", agent: "a", input: "" }, ...events].entries()) {
    timeline.add({
      run: "r",
      at: "2027-01-01",
      ...(event.type !== "model.delta" && { seq: at + 1 }),
      ...event,
    });
  }
  return timeline;
}

const replied = (turn, text = "") => ({
  type: "model.replied",
  turn,
  text,
  attempt: 1,
  usage: { ...NO_USAGE, input_tokens: 100 },
});

test("live text is that of the highest attempt, in whatever order the pieces come", async () => {
  const piece = fc.record({ attempt: fc.integer({ min: 1, max: 3 }), text: fc.string() });
  const holds = fc.property(fc.array(piece, { minLength: 1 }), (pieces) => {
    const highest = Math.max(...pieces.map(({ attempt }) => attempt));
    const text = pieces.map((one) => (one.attempt === highest ? one.text : "")).join("");
    const deltas = pieces.map((one) => ({ type: "model.delta", turn: 1, ...one }));
    expect(timelineOf(deltas).runs[0].items).toMatchObject([{ text, live: true }]);
    expect(timelineOf([...deltas, replied(1, "whole")]).runs[0].items).toMatchObject([
      { text: "whole", live: false },
    ]);
  });
  await fc.assert(holds, { seed: 1 });
});

test("a tool counts as in the context once, and no longer after a compaction", () => {
  const load = { type: "tools.loaded", server: "shop", tools: ["a", "b"] };
  const events = [replied(1), load, load, replied(2), { type: "context.compacted" }, replied(3)];
  expect(timelineOf(events).turns.map(({ loaded }) => loaded)).toEqual([0, 2, 0]);
});

test("a call that was cut off may have taken effect, unless it only reads", () => {
  const called = (call_id, read_only?) => ({ type: "tool.called", call_id, read_only });
  const ended = { type: "run.cancelled", error: { code: "cancelled" }, usage: NO_USAGE };
  const [run] = timelineOf([called("a", true), called("b"), ended]).runs;
  expect(callTroubles([], run)).toEqual(["1 call may have taken effect"]);
});

test("a run is waiting for its model only while nothing else is under way", () => {
  const delaysAfter = (...events) =>
    delaysOf(timelineOf([{ type: "run.started" }, ...events]).runs[0]);
  const retry = { type: "model.retrying", endpoint: "small", request: 2 };
  expect(delaysAfter()).toMatchObject([{ steps: [], retry: undefined }]);
  expect(delaysAfter(retry)).toMatchObject([{ endpoint: "small", retry }]);
  expect(delaysAfter(retry, { type: "model.fell_back", endpoint: "small" })).toMatchObject([
    { retry: undefined },
  ]);
  for (const type of ["cell.started", "tool.called", "setup.called", "run.waiting"])
    expect(delaysAfter({ type })).toEqual([]);
});

test("a later grading with no score leaves the earlier score", () => {
  const grading = (run, score) => [
    { run, type: "run.queued", agent: "(grader)", input: "r" },
    { run, type: "run.completed", output: { score } },
  ];
  expect(timelineOf([...grading("a", 1), ...grading("b", null)]).runs[0].reward).toEqual({
    score: 1,
  });
});
