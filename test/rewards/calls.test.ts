import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compareCalls } from "../../src/rewards/calls.ts";
import { readVerdict } from "../../src/rewards/outcome.ts";

const call = (values, unanswered = false) => ({
  server: "s",
  tool: "t",
  arguments: values,
  outcome: unanswered ? "unknown" : "made",
  unclassified: false,
});

test.each([
  ["further arguments", [{ a: 1 }], [{ a: 1, b: 2 }], 1],
  ["a loose call listed before a strict one", [{}, { a: 1 }], [{ a: 1 }, { a: 2 }], 1],
  ["keys in another order", [{ a: { x: 1, y: 2 } }], [{ a: { y: 2, x: 1 } }], 1],
  ["one call for two", [{ a: 1 }, { a: 1 }], [{ a: 1 }], 0],
  ["two calls for one", [{ a: 1 }], [{ a: 1 }, { a: 1 }], 0],
  ["text for a number", [{ a: 1 }], [{ a: "1" }], 0],
  ["nothing for null", [{ a: null }], [{}], 0],
  ["a longer list", [{ a: [1] }], [{ a: [1, 2] }], 0],
])("calls with %s: %j against %j scores %d", (_, expected, made, score) => {
  const calls = (list) => list.map((values) => call(values));
  expect(compareCalls(calls(expected), calls(made)).score).toBe(score);
});

test("the reason names a few of the missing and the extra calls", () => {
  const made = [2, 3, 4, 5, 6, 7, 8].map((a) => call({ a }));
  expect(compareCalls([call({ a: 1 }), call({ a: 2 })], made).reason).toBe(
    'Missing: s/t {"a":1}. Extra: s/t {"a":3}, s/t {"a":4}, s/t {"a":5}, s/t {"a":6} and 2 more.',
  );
});

test("the score is what trying every order, and every outcome of the unanswered calls, gives", async () => {
  const fits = (wanted, made) =>
    Object.entries(wanted.arguments).every(([name, value]) => made.arguments[name] === value);
  const equal = ([first, ...rest], made) =>
    first
      ? made.some((one, at) => fits(first, one) && equal(rest, made.toSpliced(at, 1)))
      : made.length === 0;
  const worlds = (made) =>
    made.reduce(
      (all, one) => [
        ...all.map((world) => [...world, one]),
        ...(one.outcome === "unknown" ? all : []),
      ],
      [[]],
    );
  const bit = fc.constantFrom(0, 1);
  const wanted = fc.record({ a: bit, b: bit }, { requiredKeys: [] }).map((values) => call(values));
  const doubt = fc.constantFrom(false, false, false, true);
  const sent = fc.tuple(fc.record({ a: bit, b: bit }), doubt).map((parts) => call(...parts));
  const seen = new Set();
  const few = { maxLength: 5 };
  const property = fc.property(fc.array(wanted, few), fc.array(sent, few), (expected, made) => {
    const scores = new Set(worlds(made).map((world) => Number(equal(expected, world))));
    const { score } = compareCalls(expected, made);
    seen.add(score);
    expect(score).toBe(scores.size > 1 ? null : [...scores][0]);
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(seen).toEqual(new Set([0, 1, null]));
});

test.each([
  [true, { score: 1 }],
  [false, { score: 0 }],
  [0.25, { score: 0.25 }],
  [
    { score: 0, reason: "No refund.", more: 1 },
    { score: 0, reason: "No refund." },
  ],
  [{ score: true, reason: null }, { score: 1 }],
  [{ result: true }, { score: 1 }],
  ...[2, -1, "yes", "", null, [], {}, { score: "1" }, { result: 1, ok: 0 }].map((one) => [
    one,
    undefined,
  ]),
])("a verifier's %j is read as %j", (value, verdict) => {
  expect(readVerdict(value)).toEqual(verdict);
});
