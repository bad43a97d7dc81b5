import { expect, test } from "vitest";
import { separationOf } from "../../../cli/judge/roc.ts";

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
const sample = (each, score) =>
  Array.from({ length: 2 * each }, (_, at) => ({ right: at < each, score: score(at < each) }));

test("the area and the ties are those of counting every pair", () => {
  for (let each = 1; each < 30; each++) {
    const runs = sample(each, () => Math.floor(random() * 4));
    const gaps = runs.slice(0, each).flatMap((a) => runs.slice(each).map((b) => a.score - b.score));
    const share = (holds) => gaps.filter(holds).length / gaps.length;
    const ties = share((gap) => gap === 0);
    const auc = expect.closeTo(share((gap) => gap > 0) + ties / 2, 9);
    expect(separationOf(runs)).toMatchObject({ auc, ties });
  }
  expect(separationOf([{ right: true, score: 1 }])).toBeNull();
});

test.each([
  [0, 0.5],
  [0.5, 0.875],
])("with right runs ahead by %d, about 95% of intervals hold the true area", (lead, area) => {
  const held = Array.from({ length: 1000 }, () =>
    separationOf(sample(20, (right) => random() + (right ? lead : 0))),
  ).filter(({ low, high }) => low <= area && area <= high);
  expect(held.length).toBeGreaterThan(930);
  expect(held.length).toBeLessThan(990);
});

test("two runs of each kind in perfect order do not beat chance", () => {
  expect(separationOf(sample(2, Number)).low).toBeLessThan(0.5);
});
