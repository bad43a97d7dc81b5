import { expect, test } from "vitest";
import { divide, group } from "../../../cli/learn/kinds.ts";
import { blocksOf } from "../../../cli/learn/reply.ts";
import { isBetter } from "../../../cli/learn/trials.ts";

const taskOf = (input, acts = true) => ({
  input,
  grade: { calls: acts ? [{ server: "shop", tool: "refund" }] : [] },
  runs: [],
});

test("both sides get a task that acts, whatever the order of the file", () => {
  for (let size = 2; size <= 12; size++) {
    for (let acting = 0; acting <= size; acting++) {
      const tasks = Array.from({ length: size }, (_, at) => taskOf(`task ${at}`, at < acting));
      const { shown, setAside } = divide("kind", tasks);
      expect(divide("kind", tasks.toReversed())).toMatchObject({ shown, setAside });
      expect(new Set(shown).isDisjointFrom(new Set(setAside))).toBe(true);
      expect(shown[0].grade.calls.length).toBe(Math.min(1, acting));
      expect(setAside[0].grade.calls.length, `${acting} of ${size}`).toBe(Number(acting > 1));
    }
  }
});

test("many tasks are grouped in batches, each told of the kinds so far", async () => {
  const tasks = Array.from({ length: 302 }, (_, at) => taskOf(`task ${1000 + at}`));
  const replies = [
    "Here:\r\n- **a_kind**: 1, 2, 999\r\n`b_kind`: [2, 3].\r\n__bad: 4",
    "b_kind: 2",
  ];
  const requests = [];
  const groups = await group(tasks, {
    ask: async (request) => replies[requests.push(request) - 1],
  });
  expect(Object.fromEntries(groups)).toEqual({
    a_kind: tasks.slice(0, 2),
    b_kind: [tasks[2], tasks[301]],
  });
  expect(requests[1]).toContain("b_kind: task 1002");
});

test("a reply's blocks are found among prose, and a comment in one is no heading", () => {
  const reply =
    "Plan.\r\n**Skill**\r\n```python\r\n# Task 2\r\n    ```\r\n```\r\n## Task 1: Ada\r\n```\r\ngo()\r\n```\r\n```\r\nstray\r\n```";
  expect(blocksOf(reply)).toEqual({ skill: "# Task 2\n    ```", tasks: new Map([[1, "go()"]]) });
});

test.each([
  [[0, 0], [], 2, false],
  [[1, 1], [], 2, undefined],
  [[1, 1], [0], 2, true],
  [[1, 1], [1], 2, undefined],
  [[1, 0], [0], 2, undefined],
  [[1, 0], [1, 1], 9, false],
  [[1, 0], [0, 1], 2, false],
  [[1, 0], [0, 1], 3, true],
])("%j after %j, of %i turns where those have 2, is better: %s", (after, before, turns, better) => {
  const runs = (scores, turns) => scores.map((score) => ({ reward: { score }, turns }));
  expect(isBetter(runs(after, 2), runs(before, turns))).toBe(better);
});
