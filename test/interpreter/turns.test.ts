import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { CELL_LIMITS } from "../../src/interpreter/limits.ts";
import { usePython } from "./python.ts";

const python = usePython();

const BACKTRACK = 're.match(r"(a+)+$", "a" * 60 + "b")';
const STEP_MS = CELL_LIMITS.stalledMs / 50;
const LARGE = "held = b'x' * 26_000_000\n";
const SLOW_TO_RESTORE = `class Slow:
    def __setstate__(self, _): ${LARGE.trim()}; ${BACKTRACK}
slow = Slow(); slow.n = 1`;

/** Starts a cell and returns once it is past `before`, and computing. */
async function computing(before, code) {
  const session = python.session();
  const cell = { ended: false, session };
  cell.result = session.run(`${before}weather.x(gate="open")\n${code}`).finally(() => {
    cell.ended = true;
  });
  await session.send("arrival");
  return cell;
}

test("other cells run to their end while one runs away, even in C", async () => {
  const runaway = await computing("", BACKTRACK);
  expect(await python.output("weather.x(city='a', pause=1)['temp']")).toBe("11\n");
  expect(runaway.ended).toBe(false);
  await expect(runaway.session.send("abort")).rejects.toThrow();
  await expect(runaway.result).rejects.toThrow();
});

test("cells that compute in turns each keep their own memory", async () => {
  const code = (n) => `math.tau = ${n}; rows = sorted(str(n * math.tau) for n in range(40_000))
sum(map(int, rows))`;
  const outputs = await Promise.all([1, 2, 3].map((n) => python.output(code(n))));
  expect(outputs).toEqual([1, 2, 3].map((n) => `${n * 799_980_000}\n`));
});

test("a computing cell too large to park is waited for", async () => {
  const large = await computing(LARGE, "sum(range(2_000_000)) + len(vars().pop('held'))");
  expect(await python.output("1")).toBe("1\n");
  expect((await large.result).output).toBe("2000025000000\n");
});

/** Lets time pass in steps of `ms`, and runs other cells if asked, until the result has come. */
async function meanwhile(result, ms, { crowded = true } = {}) {
  let ended = false;
  const repeat = async (step) => {
    while (!ended) await step();
  };
  const end = result.finally(() => {
    ended = true;
  });
  await Promise.all([
    crowded && repeat(async () => expect(await python.output("1")).toBe("1\n")),
    repeat(() => python.session().send("skip", { ms })),
  ]);
  return end;
}

test("it has all of its fuel, however long others have waited", async () => {
  const large = await computing(LARGE, BACKTRACK);
  const { output } = await meanwhile(large.result, STEP_MS);
  expect(output).toMatch(/^TimeoutError: the cell computed for too long and was stopped/);
});

test("it goes to its shelf for others, and comes back with every byte", async () => {
  const code = `import zlib
held = bytes(range(251)) * 104_000
math.tau = 7
weather.x(gate="open")
re.match(r"(a+)+$", "a" * 23 + "b")
zlib.crc32(vars().pop("held")), math.tau`;
  const session = python.session();
  const large = session.run(code);
  await session.send("arrival");
  // Where the shelved cell's bytes were, this one finds none, and leaves its own.
  expect(await python.output("len(b'y' * 30_000_000), math.tau < 7")).toBe("(30000000, True)\n");
  const { output, log } = await meanwhile(large, STEP_MS, { crowded: false });
  expect(log).toContainEqual({ swapped: true });
  const held = Buffer.alloc(
    251 * 104_000,
    Uint8Array.from({ length: 251 }, (_, at) => at),
  );
  expect(output).toBe(`(${crc32(held)}, 7)\n`);
});

test("a shelf that fails stops its own cell, and costs no variable", async () => {
  const session = python.session();
  await session.run(SLOW_TO_RESTORE);
  const result = await meanwhile(session.run("1", { brokenShelf: true }), STEP_MS);
  expect(result.rejected).toContain("no such table");
});

test("several large cells all make way at once, and are stopped when they are cancelled", async () => {
  const large = [await computing(LARGE, BACKTRACK), await computing(LARGE, BACKTRACK)];
  const calls = "sum(weather.x(city='a', pause=1)['temp'] for _ in range(8))";
  expect(await python.output(calls)).toBe("88\n");
  expect(large.map(({ ended }) => ended)).toEqual([false, false]);
  for (const { session, result } of large) {
    await session.send("cancel");
    expect((await result).rejected).toBe("cancelled");
  }
  await python.session().send("skip", { ms: CELL_LIMITS.makeWayMs });
});

test("it is not waited for once its object is gone", async () => {
  const large = await computing(LARGE, BACKTRACK);
  await Promise.allSettled([large.session.send("abort"), large.result]);
  expect(await meanwhile(python.output("1"), STEP_MS, { crowded: false })).toBe("1\n");
});

test("being evicted while restoring costs no variable", async () => {
  const session = python.session();
  await session.run(SLOW_TO_RESTORE);
  const restoring = session.run("1");
  await expect.poll(() => python.session().send("find", { text: "x".repeat(9_999) })).toBe(true);
  const stalled = session.send("stall");
  expect((await meanwhile(restoring, STEP_MS)).status).toBe("evicted");
  await stalled;
});
