import { expect, test } from "vitest";
import { usePython } from "./python.ts";

const python = usePython();

test.each([
  ["an endless loop", "while True:\n  try: x += 1\n  except: pass", "TimeoutError"],
  ["a regular expression", 're.match(r"(a+)+$", "a" * 60 + "b")', "TimeoutError"],
  ["hashing", "import hashlib\nwhile True: hashlib.sha256(bytes(10**6))", "TimeoutError"],
  ["copying", "data = bytearray(4_000_000)\nwhile True: bytes(data)", "TimeoutError"],
  ["hoarding", "rows = []\nwhile True: rows.append(str(len(rows)) * 99)", "MemoryError"],
  ["a result too large to hold", "r = [weather.x(rows=44_000) for _ in range(9)]", "MemoryError"],
  ["nesting in C", 'json.loads("[" * 100_000)', "RecursionError"],
  ["a crash", "import os; os.abort()", "SystemError"],
])("%s stops the cell and leaves the variables as they were", async (_, code, error) => {
  const session = python.session();
  await session.run("x = 1");
  const result = await session.run(`x = 2; print("before")\n${code}`);
  expect(result.status).toBe("stopped");
  expect(result.output).toMatch(new RegExp(`^before\n${error}: .*\nVariables are as they were`));
  expect(await session.output("x")).toBe("1\n");
});

test("there is fuel for millions of steps, and for a thousand calls", async () => {
  expect(await python.output("sum(n % 7 for n in range(2_000_000))")).toBe("5999995\n");
  expect(await python.output("len([weather.x(n=n) for n in range(1000)])")).toBe("1000\n");
  const gathered = "len(await asyncio.gather(*[weather.x(n=n) for n in range(1000)]))";
  expect(await python.output(gathered)).toBe("1000\n");
});

test("recursion in Python is an ordinary error, past a thousand frames", async () => {
  const depth = "def depth(n): return n and 1 + depth(n - 1)\n";
  expect(await python.output(`${depth}depth(950)`)).toBe("950\n");
  const result = await python.run(`${depth}depth(5000)`);
  expect(result).toMatchObject({ status: "finished", failed: true });
  expect(result.output).toMatch(/^RecursionError/);
});

test("a cell sleeps for a minute in all, or a thousand times", async () => {
  const nap = (seconds, times) => `import time\nfor _ in range(${times}): time.sleep(${seconds})`;
  expect(await python.output(nap(30, 2))).toBe("");
  expect(await python.output(nap(20.001, 3))).toContain("at most 60 seconds in all");
  expect(await python.output(nap(0.001, 1000))).toBe("");
  expect(await python.output(nap(0.001, 1001))).toContain("at most 1000 times");
});

test("arguments and answers have a depth and a size", async () => {
  const nested = (depth) => `v = 0\nfor _ in range(${depth}): v = [v]\n`;
  expect((await python.run(`${nested(118)}weather.x(v=v); final_answer(v)`)).failed).toBe(false);
  expect(await python.output(`${nested(122)}weather.x(v=v)`)).toContain("nested over 120 levels");
  expect(await python.output("v = []; v.append(v); final_answer(v)")).toContain("contains itself");
  expect((await python.run("final_answer('a' * 4_000_000)")).answer.value).toHaveLength(4e6);
  expect(await python.output("final_answer('a' * 2**23)")).toContain("answer is too large");
  expect(await python.output("weather.x(v='a' * 2**23)")).toContain("arguments are over 8 MB");
});

test.each([
  ["text that is not JSON", 'b"{"'],
  ["an unknown action", `b'{"timeout":null,"requests":[{"id":0,"request":{"action":"x"}}]}'`],
  ["a wait for nothing", `b'{"timeout":null,"requests":[]}'`],
  ["one id twice", `b'{"timeout":null,"requests":[%b,%b]}' % (search, search)`],
  ["deep nesting", 'b"[" * 100_000'],
  ["too many bytes", 'b" " * (2**23 + 1)'],
])("%s on the channel stops the cell before the host hears of it", async (_, bytes) => {
  const result = await python.run(`
import os
search = b'{"id":0,"request":{"action":"search_tools","query":""}}'
os.write(3, ${bytes}); os.fsync(3)`);
  expect(result).toMatchObject({ status: "stopped", log: [] });
  expect(result.output).toContain("malformed");
});
