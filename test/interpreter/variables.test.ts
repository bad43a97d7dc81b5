import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { DEFINITIONS, USES, USES_OUTPUT } from "./definitions.ts";
import { usePython } from "./python.ts";

const python = usePython();
const edit = (variables, from, to) =>
  Buffer.from(Buffer.from(variables, "base64").toString("latin1").replace(from, to), "latin1");

test("data, functions, classes, modules and tools last from cell to cell", async () => {
  const session = python.session();
  expect(await session.output(DEFINITIONS)).toBe("");
  await session.run("saved_again = True");
  expect(await session.output(USES)).toBe(USES_OUTPUT);
});

test.each([
  "decimal.getcontext().rounding = decimal.ROUND_HALF_UP",
  "await weather.x()\ndecimal.setcontext(decimal.Context(rounding=decimal.ROUND_HALF_UP))",
  "context.rounding = decimal.ROUND_HALF_UP",
])("decimal's rounding lasts: %j", async (code) => {
  const session = python.session();
  await session.run("import decimal; context = decimal.getcontext()");
  await session.run(code);
  await session.run("with decimal.localcontext(rounding=decimal.ROUND_DOWN): final_answer(1)");
  expect(await session.output("print(round(decimal.Decimal('2.665'), 2))")).toBe("2.67\n");
});

test("a chosen seed and the library's other settings last", async () => {
  const set = `import calendar, csv, os; from random import random, seed
seed(7); random(); os.environ["A"] = "b"; calendar.setfirstweekday(6); csv.field_size_limit(9)
csv.register_dialect("mine", delimiter=";")`;
  const use = `print(random(), os.environ["A"], calendar.firstweekday(), csv.field_size_limit(),
  csv.get_dialect("mine").delimiter)`;
  const session = python.session();
  expect(await session.output(set)).toBe("");
  expect(await session.output(use)).toBe("0.15084917392450192 b 6 9 ;\n");
});

test("a name that only begins with two underscores lasts", async () => {
  const session = python.session();
  await session.run("__total = 3");
  expect(await session.output("__total")).toBe("3\n");
});

test("variables saved in version 1 of the format open", async () => {
  const saved = gunzipSync(readFileSync(new URL("variables-1.gz", import.meta.url)));
  expect(await python.session(saved.toString("base64")).output(USES)).toBe(USES_OUTPUT);
});

test("variables are summarised, and saved only when they change", async () => {
  const session = python.session();
  const { saved } = await session.run("rows = [{'id': n} for n in range(5)]; city = 'Oslo'");
  expect(saved.summaries).toEqual([
    { name: "rows", type: "list", preview: "[{'id': 0}, {'id': 1}, {'id': 2}, … (5 in all)]" },
    { name: "city", type: "str", preview: "'Oslo'" },
  ]);
  expect((await session.run("print(rows, city)")).saved).toBeNull();
  expect((await session.run("del rows, city")).saved.summaries).toEqual([]);
});

test("a value that cannot be saved costs only its own variable", async () => {
  const session = python.session();
  const output = await session.output(`
class Angry:
    def __reduce__(self): raise SystemExit
a = [1]; nested = [a, (n for n in a)]; b = {"a": a}; angry = Angry()`);
  expect(output).toMatch(/^Not kept for later cells: nested .*, angry .*\n$/);
  expect(await session.output("b['a'] is a")).toBe("True\n");
});

test("a value nested too deeply to save costs no earlier variable", async () => {
  const session = python.session();
  await session.run("x = 1");
  // Whether Python's stack or the engine's ends first depends on how far V8 has optimised.
  expect(await session.output("deep = []\nfor _ in range(100_000): deep = [deep]")).toMatch(
    /^(Not kept for later cells: deep|RecursionError)/,
  );
  expect(await session.output("x")).toBe("1\n");
});

test.each([
  ["raises", "raise ValueError"],
  ["never ends", "while True: pass"],
  ["calls a tool", "weather.x()"],
])("a value that %s as it loads costs only the variables that hold it", async (_, body) => {
  const session = python.session();
  await session.run(`
import datetime
class Bad:
    def __setstate__(self, state):
        ${body}
a = [datetime.date(2026, 1, 2)]; bad = Bad(); bad.a = a; holder = {"bad": [bad]}; b = [a]`);
  expect(await session.run("b[0] is a, a[0].day")).toMatchObject({
    output: "(True, 2)\nCould not be restored from earlier cells: bad, holder\n",
    log: [],
  });
});

test("a cycle that pickle cannot rebuild costs only the cell's classes", async () => {
  const session = python.session();
  await session.run(`
class Node:
    def __hash__(self): return hash(self.name)
node = Node(); node.name = "a"; node.near = {node}; rows = [1]
def first(): return rows[0]`);
  expect(await session.output("first()")).toBe(
    "1\nCould not be restored from earlier cells: Node, node\n",
  );
});

test("a semaphore and a bound method last", async () => {
  const session = python.session();
  const use = `
async def temp(city):
    async with limit: return (await weather.x(city=city))["temp"]
await asyncio.gather(*map(temp, "abc")), exists.__name__`;
  const define = "import pathlib; limit = asyncio.Semaphore(2); exists = pathlib.Path('a').exists";
  expect(await session.output(define + use)).toBe("([11, 11, 11], 'exists')\n");
  expect(await session.output(use)).toBe("([11, 11, 11], 'exists')\n");
});

test("a class that a later Python lacks costs only the variables that hold it", async () => {
  const { saved } = await python.run("x = [__import__('fractions').Fraction(1, 2)]; y = 2");
  const session = python.session(edit(saved.variables, "Fraction", "Friction").toString("base64"));
  expect(await session.output("y")).toBe("2\nCould not be restored from earlier cells: x\n");
});

test("damaged variables do not cost the session", async () => {
  const session = python.session(Buffer.from("baton variables 1\n\x80").toString("base64"));
  expect(await session.output("x = 1")).toContain("could not be restored");
  expect(await session.output("x")).toBe("1\n");
});

test("variables in a newer format are left as they are", async () => {
  const { saved } = await python.run("x = 1");
  const variables = edit(saved.variables, "variables 1", "variables 2").toString("base64");
  const result = await python.run("x", { variables });
  expect(result.status).toBe("stopped");
  expect(result.output).toContain("newer version of Baton");
});

test("past the size limit the largest go, by name, and shared data counts once", async () => {
  const session = python.session();
  const code = "a = 'a' * 3_000_000; b = 'b' * 5_000_000; also = [a]; small = 1";
  expect(await session.output(code)).toBe("");
  expect(await session.output("c = 'c' * 400_000; huge = 'h' * 9_000_000")).toMatch(
    /^Not kept for later cells: huge \(too large[^,]*, b \(too large[^,]*$/,
  );
  expect(await session.output("also[0] is a, len(c), small")).toBe("(True, 400000, 1)\n");
});

test.each([
  ["text", 'text="word ", times=838_000', 4_190_000],
  ["text with an emoji", 'text="word ", times=838_000, end="😀"', 4_190_001],
  ["Chinese text", 'text="中文字", times=466_000', 1_398_000],
  ["rows", 'rows=44_000, note="中😀"', 44_000],
])("a 4 MB result of %s can be used, saved and used again", async (_, keywords, length) => {
  const session = python.session();
  expect(await session.output(`r = weather.x(${keywords}); len(r)`)).toBe(`${length}\n`);
  expect(await session.output("n = sum(1 for _ in r[::10]); len(r)")).toBe(`${length}\n`);
});
