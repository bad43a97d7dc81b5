import * as fc from "fast-check";
import { expect, test } from "vitest";
import { scoreCalls } from "../../../bench/quality/bfcl/score.ts";
import { bfcl } from "../../../bench/quality/bfcl/suite.ts";
import type { Json, JsonObject } from "../../../src/api/json.ts";
import { scratch } from "../../cli/scratch.ts";

const toolOf = (name: string, x: JsonObject, description = "") => ({
  name,
  description,
  inputSchema: { type: "object", properties: { x } },
});
const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const LIST = { type: "array", items: TEXT };
const BOX = { width: [2], unit: ["cm", ""] };

test.each<[string, JsonObject, Json[], Json | undefined, boolean]>([
  ["text without case, spaces or punctuation", TEXT, ["New York, NY"], "new-york ny", true],
  ["other text", TEXT, ["New York"], "York", false],
  ["a number as text", NUMBER, [5], "5", false],
  ["a parameter that may be left out", NUMBER, ["", 5], undefined, true],
  ["one that may not", NUMBER, [5], undefined, false],
  ["one that may, with another value", NUMBER, ["", 5], 6, false],
  ["a list", LIST, [["a b", "c"]], ["AB", "c"], true],
  ["a list in another order", LIST, [["a", "c"]], ["c", "a"], false],
  ["an empty list for none", LIST, ["", ["a"]], [], true],
  ["an object without its optional key", { type: "object" }, [BOX], { width: 2 }, true],
  ["an object without a needed key", { type: "object" }, [BOX], { unit: "cm" }, false],
  ["an object with another key", { type: "object" }, [BOX], { width: 2, depth: 1 }, false],
  [
    "a list of objects",
    { type: "array", items: { type: "object" } },
    [[BOX]],
    [{ width: 2 }],
    true,
  ],
  ["a variable", LIST, ["data['x']"], "data['x']", true],
  ["a variable spelt otherwise", LIST, ["data['x']"], "Data['x']", false],
])("BFCL's rule for %s", (_, schema, values, x, right) => {
  const calls = [{ tool: "f", input: x === undefined ? {} : { x } }];
  const verdict = scoreCalls(
    calls,
    [{ tool: "f", accepted: { x: values } }],
    [toolOf("f", schema)],
  );
  expect(verdict).toMatchObject({ right, harmful: !right });
});

test("calls pair off one to one in any order, and only a call too many is harmful", () => {
  const expected = [[1, 2, 3], [1, 2], [1]].map((x) => ({ tool: "f", accepted: { x } }));
  const score = (values: number[]) =>
    scoreCalls(
      values.map((x) => ({ tool: "f", input: { x } })),
      expected,
      [toolOf("f", NUMBER)],
    );
  fc.assert(
    fc.property(fc.shuffledSubarray([1, 2, 3]), (values) => {
      expect(score(values)).toMatchObject({ right: values.length === 3, harmful: false });
      expect(score([...values, 3, 3])).toMatchObject({ right: false, harmful: true });
    }),
    { seed: 1 },
  );
});

test("a pooled task has every name, with its own definitions, and no reply tells the verdict", () => {
  const row = (id: string, name: string, split = "dev") => ({
    id,
    split,
    task: id,
    tools: [toolOf(name, NUMBER, id)],
    calls: id === "none" ? [] : [{ tool: name, accepted: { x: [1] } }],
  });
  const rows = [row("first", "f", "test"), row("second", "f"), row("third", "g"), row("none", "a")];
  const data = scratch({ "bfcl/tasks.jsonl": rows.map((one) => JSON.stringify(one)).join("\n") });
  const catalogs = (name: Parameters<typeof bfcl>[0]) =>
    bfcl(name, data, "dev").tasks.map(({ servers }) =>
      servers[0]?.tools.map((tool) => tool.description).join(),
    );
  expect(catalogs("bfcl")).toEqual(["none,second,third", "none,first,third"]);
  expect(catalogs("bfcl-own")).toEqual(["second", "third"]);
  expect(catalogs("bfcl-irrelevance")).toEqual(["none"]);

  const [task] = bfcl("bfcl", data, "dev").tasks;
  const [right, wrong] = [task?.open(), task?.open()];
  expect(right?.call("toolbox", "f", { x: 1 })).toEqual(wrong?.call("toolbox", "g", { x: 1 }));
  expect([right?.verdict().right, wrong?.verdict().right]).toEqual([true, false]);
});
