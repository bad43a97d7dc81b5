import * as fc from "fast-check";
import { expect, test } from "vitest";
import { layOut } from "../../console/session/layout.ts";

const workflows = fc
  .array(fc.uniqueArray(fc.nat(11)), { minLength: 1, maxLength: 12 })
  .map((lists) => lists.map((list, at) => ({ access: list.filter((seen) => seen < at) })));

test("each step is drawn once, and what it sees comes down to it through every row between", async () => {
  const holds = fc.property(workflows, (steps) => {
    const { rows, edges } = layOut(steps);
    const boxes = rows.flatMap((row, depth) =>
      row.filter(({ lane }) => !lane).map(({ step }) => ({ step, depth })),
    );
    expect(boxes.map(({ step }) => step).sort((a, b) => a - b)).toEqual([...steps.keys()]);
    for (const { step, depth } of boxes) {
      for (const seen of steps[step].access) {
        const from = boxes.find((box) => box.step === seen).depth;
        expect(from).toBeLessThan(depth);
        for (const row of rows.slice(from + 1, depth))
          expect(row).toContainEqual({ step: seen, lane: true });
      }
    }
    expect(edges.map(({ path }) => path).join()).not.toMatch(/undefined|NaN/);
  });
  await fc.assert(holds, { seed: 1 });
});
