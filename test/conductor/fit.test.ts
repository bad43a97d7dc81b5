import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fitted } from "../../src/conductor/fit.ts";
import { estimateTokens } from "../../src/models/tokens.ts";

test("a prompt fits its room, and each text is whole or says that it was clipped", async () => {
  const run = fc.tuple(fc.constantFrom("word ", "1234", "漢字", "😀"), fc.nat(600));
  const text = fc
    .array(run, { maxLength: 3 })
    .map((runs) => runs.map(([unit, times]) => unit.repeat(times)).join(""));
  const property = fc.property(
    fc.array(text, { maxLength: 6 }),
    fc.integer({ min: 400, max: 8000 }),
    (texts, room) => {
      const messages = fitted(
        (clip) => texts.map((one) => ({ role: "user", content: `Text: ${clip(one)}` })),
        room,
      );
      expect(estimateTokens(messages)).toBeLessThanOrEqual(room);
      for (const [at, { content }] of messages.entries()) {
        expect(content.isWellFormed()).toBe(true);
        if (content === `Text: ${texts[at]}`) continue;
        expect(content).toContain(`clipped: ${texts[at].length} characters`);
        expect(estimateTokens(texts[at])).toBeGreaterThan(room / texts.length - 12);
      }
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 300 });
});
