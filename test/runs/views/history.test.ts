import * as fc from "fast-check";
import { expect, test } from "vitest";
import { estimateTokens } from "../../../src/models/tokens.ts";
import { abridged, changeText, PAST_WORDS } from "../../../src/runs/views/change-text.ts";
import { digest } from "../../../src/runs/views/history.ts";

test("a record of any size is told in a bounded text that counts every call and has the last", async () => {
  const outcome = fc.constantFrom("made", "unknown", "denied", "unapproved");
  const calls = fc.array(fc.tuple(fc.nat(300), outcome), {
    minLength: 1,
    maxLength: 900,
    size: "max",
  });
  const property = fc.property(calls, fc.integer({ min: 1, max: 300 }), (calls, tools) => {
    const changes = calls.map(([tool, outcome], n) => ({
      ...{ server: "s", tool: `t${tool % tools}`, outcome, preview: `{"n":${n}}` },
    }));
    // As when a worker's record is shortened, and then its conductor's.
    const text = changeText(PAST_WORDS, abridged(changes, 3000));
    const counts = [...text.matchAll(/(\d+) (?:more|earlier)/g)].map(([, count]) => Number(count));
    const told = counts.reduce((sum, count) => sum + count, text.match(/\{"n"/g).length);
    expect(told).toBe(calls.length);
    expect(text).toContain(`{"n":${calls.length - 1}}`);
    expect(text.length).toBeLessThan(2400);
  });
  await fc.assert(property, { seed: 5, numRuns: 50, endOnFailure: true });
});

test("a digest fits its room, and keeps the first and the latest task", async () => {
  const text = fc.nat(900).map((words) => "word ".repeat(words));
  const past = fc.array(fc.record({ task: text, reply: text }), {
    minLength: 2,
    maxLength: 80,
    size: "max",
  });
  const property = fc.property(past, fc.integer({ min: 300, max: 20_000 }), (past, room) => {
    const numbered = past.map(({ task, reply }, n) => ({ task: `${n}. ${task}`, reply }));
    const kept = digest(PAST_WORDS, numbered, room);
    const texts = kept.map(({ task, reply }) => task + reply);
    expect(estimateTokens(texts.join(""))).toBeLessThanOrEqual(room);
    expect([texts[0], texts.at(-1)].map(Number.parseFloat)).toEqual([0, past.length - 1]);
  });
  await fc.assert(property, { seed: 5, numRuns: 50, endOnFailure: true });
});
