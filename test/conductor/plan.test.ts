import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readAssignments } from "../../src/conductor/assignments.ts";
import { MAX_NESTING, readLiteral } from "../../src/conductor/literals.ts";
import { MAX_REPLY_CHARACTERS, readPlan as readPlanWith } from "../../src/conductor/plan.ts";
import { PROMPTS_1 } from "../../src/conductor/prompts-1.ts";

const readPlan = (reply, rules) => readPlanWith(reply, rules, PROMPTS_1.planErrors);

const NAMES = ["model_id", "subtasks", "access_list"];
const RULES = { workers: 3, maxSteps: 5, review: false };

const PYTHON = `
import json, sys, warnings
warnings.simplefilter("ignore")
def run(source):
    scope = {}
    try:
        exec(source, {}, scope)
        return json.loads(json.dumps({name: scope[name] for name in ${JSON.stringify(NAMES)} if name in scope}))
    except Exception:
        return None
json.dump([run(source) for source in json.load(sys.stdin.buffer)], sys.stdout)
`;

/** What each program assigns to the three names in real Python, or null where it raises. */
function inPython(sources: string[]) {
  const input = JSON.stringify(sources);
  return JSON.parse(execFileSync("python3", ["-c", PYTHON], { input, maxBuffer: 1e8 }).toString());
}

function inBaton(source: string) {
  const found = [...readAssignments(source, NAMES)];
  if (found.some(([, assigned]) => "fault" in assigned)) return null;
  return Object.fromEntries(found.map(([name, { value }]) => [name, value]));
}

const one = (...choices) => fc.constantFrom(...choices);
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
const some = (part, maxLength) => fc.array(part, { maxLength }).map((texts) => texts.join(""));

const PLAIN = [
  "a",
  " ",
  "é",
  "😀",
  "[",
  "]",
  "(",
  ",",
  "#",
  "=",
  "```",
  "\t",
  "\u2028",
  "model_id = [9]",
];
const ESCAPES =
  String.raw`\\ \' \" \n \t \a \b \f \v \r \0 \12 \101 \777 \8 \x41 \u00e9 \U0001F600 \d \(`.split(
    " ",
  );
const BAD_ESCAPES = String.raw`\x4 \underline \U00110000 \N`.split(" ");

function stringOf(pieces, decoy = "\nsubtasks = [7]\n") {
  return one('"', "'", '"""', "'''").chain((quote) => {
    const lines = quote.length === 3 ? ["\n", "\r\n", decoy, `${quote[0]} `] : [];
    const body = some(one(...pieces, "\\\n", quote[0] === '"' ? "'" : '"', ...lines), 6);
    return joined(one("", "", "", "r", "R", "u", "f"), one(quote), body, one(quote));
  });
}

function literalOf(string, commas) {
  const gap = one("", "", " ", "\n  ", "\r\n", "\t", " # it's ] model_id = [8]\n", " \\\n");
  const integer = one("0", "1", "42", "-1", "+2", "- 3", "00", "1_0", "0x1F", "0o7", "0b11");
  const { list } = fc.letrec((tie) => {
    const spaced = joined(gap, tie("value"), gap);
    const items = fc
      .tuple(fc.array(spaced, { maxLength: 3 }), commas, fc.boolean())
      .map(
        ([values, comma, trailing]) => values.join(comma) + (trailing && values.length ? "," : ""),
      );
    const adjacent = joined(string, one(" ", "\n", " # and\n"), string);
    return {
      value: fc.oneof(
        { maxDepth: 3 },
        integer,
        string,
        adjacent,
        tie("list"),
        joined(one("("), items, one(")")),
      ),
      list: joined(one("["), items, gap, one("]")),
    };
  });
  return list;
}

describe("reads what real Python reads", () => {
  const sample = (arbitrary) => fc.sample(arbitrary, { seed: 3, numRuns: 2000 });
  function compare(sources: string[]) {
    const expected = inPython(sources);
    for (const [at, source] of sources.entries())
      expect(inBaton(source), source).toEqual(expected[at]);
    return expected.filter((result) => result === null).length;
  }

  test("in programs of several assignments, among comments and other statements", async () => {
    const string = stringOf([...PLAIN, ...ESCAPES]);
    const target = one(...NAMES, ...NAMES, "note", "old_model_id", "subtasks: list[str]");
    const statement = fc.oneof(
      {
        weight: 4,
        arbitrary: joined(target, one("=", " = ", " = \\\n "), literalOf(string, one(","))),
      },
      joined(one("note = "), string),
      one('"""\nmodel_id = [6]\n"""', "pass"),
    );
    const ending = one(
      "\n",
      "\r\n",
      "\n\n",
      "; ",
      "  # access_list = [5]\n",
      "#1 model_id = [3]\n",
      "\n# model_id = [4]\n",
    );
    expect(compare(await sample(some(joined(statement, ending), 5)))).toBe(0);
  });

  // After a string that never closes, a line of a later string cannot be told from a second plan.
  test.each([
    ["escapes", stringOf([...PLAIN, ...ESCAPES, ...BAD_ESCAPES])],
    ["line breaks", stringOf([...PLAIN, ...ESCAPES, "\n"], "\n")],
  ])("and refuses what it refuses, among wrong commas and %s", async (_, string) => {
    const list = literalOf(string, one(",", ",", ",", ",,", ";"));
    const refused = compare(await sample(joined(one("subtasks = "), list)));
    expect(refused).toBeGreaterThan(200);
    expect(refused).toBeLessThan(1800);
  });
});

const lists = (workers = "[0, 2]", subtasks = '["a", "b"]', access = '[[], ["all"]]') =>
  `model_id = ${workers}\nsubtasks = ${subtasks}\naccess_list = ${access}`;

test.each([
  ["in a fence", `It's simple.\n\`\`\`python\n${lists()}\n\`\`\`\nThat's it.`],
  ["after a draft", `${lists("[1]", '["x"]', "[[]]")}\nNo, better:\n${lists()}`],
  ["after a broken draft", `model_id = [1, 1\nsubtasks = ["""oops\n\n${lists()}`],
  ["after sums and odd quotes", `So x = (3 + 4, and y = 'tis "so.\n${lists()}`],
  [
    "before prose that mentions a list",
    `${lists()}\nHere model_id = [1] would do too, as subtasks = [...] shows.`,
  ],
  ["begun in a sentence, after a draft", `${lists("[1, 1]")}\nFor worker #2, finally: ${lists()}`],
  ["on one line", lists().replaceAll("\n", ", ")],
  ["in Markdown", lists().replace(/^.*$/gm, "- `$&`")],
  ["in bold", lists().replace(/^\w+/gm, "**$&**")],
  ['with a bare "all"', lists(undefined, undefined, '["all", "all"]')],
  ["with a step seen twice", lists(undefined, undefined, "[(), [0, 0]]")],
])("finds the plan %s", (_, reply) => {
  expect(readPlan(reply, RULES)).toEqual([
    { worker: 0, subtask: "a", access: [] },
    { worker: 2, subtask: "b", access: [0] },
  ]);
});

const ofLength = (steps) =>
  lists(...["0", '"x"', "[]"].map((entry) => `[${Array(steps).fill(entry)}]`));

test.each([
  ["The answer is 4.", "model_id is missing"],
  [lists("[0]"), "model_id has 1, subtasks 2 and access_list 2"],
  [lists("[0, 3]"), "unknown worker 3. Use numbers from 0 to 2"],
  [lists("[0, -1]"), "unknown worker -1"],
  [lists('[0, "1"]'), 'unknown worker "1"'],
  [lists("[0, 1.5]"), "1.5 is not a plain whole number"],
  [lists("0"), "model_id must be a list, not 0"],
  [lists("[0] * 2"), "write the whole list out"],
  [`${lists()}\nmodel_id.append(1)`, "write the whole list out"],
  [lists('[__import__("os").getpid()]'), "but found `__import__"],
  [`${lists()}\nmodel_id = [0, 1`, 'expected "," or "]", but found nothing'],
  [lists(undefined, '["a", 1]'), "subtasks[1] must be a string"],
  [lists(undefined, '["a", f"{b}"]'), "an f-string"],
  [lists(undefined, '["a", "b]'), 'no closing " on its line'],
  [
    lists(undefined, undefined, "[[1], []]"),
    "access_list[0] names step 1, which is not an earlier",
  ],
  [lists(undefined, undefined, "[[], [1]]"), "access_list[1] names step 1"],
  [lists(undefined, undefined, "[[], [-1]]"), "names step -1"],
  [lists(undefined, undefined, "[[], 0]"), 'access_list[1] must be [], ["all"] or a list'],
  [ofLength(0), "Plan at least one step"],
  [ofLength(6), "too many steps: 6. Use at most 5"],
])("refuses %j with its cause", (reply, cause) => {
  expect(() => readPlan(reply, RULES)).toThrow(cause);
});

test("takes as many steps as allowed, and none in a review", () => {
  expect(readPlan(ofLength(5), RULES)).toHaveLength(5);
  expect(readPlan(ofLength(0), { ...RULES, review: true })).toEqual([]);
});

test("reads a reply up to the limit on its length and no longer", () => {
  expect(readPlan(lists().padStart(MAX_REPLY_CHARACTERS), RULES)).toHaveLength(2);
  expect(() => readPlan(lists().padStart(MAX_REPLY_CHARACTERS + 1), RULES)).toThrow("longer than");
});

test("reads brackets up to the nesting limit and no deeper", () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  expect(readLiteral(nested(MAX_NESTING), 0)).toHaveProperty("value");
  expect(readLiteral(nested(MAX_NESTING + 1), 0).fault).toContain("nest more than 16 deep");
});

test.each([
  "[",
  " ",
  "a",
  "#",
  "\\",
  '"',
  "'''",
  "subtasks = [",
  'subtasks = "',
  'x = """\n',
  "1",
  "`",
  ": list",
])("finds the plan after half a megabyte of %j", (piece) => {
  const junk = piece.repeat(2 * Math.floor(250_000 / piece.length));
  expect(readPlan(`subtasks = ${junk}\n\n${lists()}`, RULES)).toHaveLength(2);
});
