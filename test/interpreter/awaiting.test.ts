import { expect, test } from "vitest";
import { usePython } from "./python.ts";

const python = usePython();
const CALL = "weather.x(city=c, ms=100)";
const OWN = `async def f(c): return await ${CALL}\n`;
const batches = ({ log }) => log.flatMap((entry) => entry.started?.length ?? []);

test.each([
  `r = ${CALL}`,
  `r = await ${CALL}`,
  `r = ${CALL}\nr = await r`,
  `def f(): return await ${CALL}\nr = await f()`,
  `r = asyncio.run(${CALL})`,
  `r = await asyncio.wait_for(${CALL}, 500)`,
  `${OWN}r = f(c)`,
  `${OWN}r = asyncio.run(f(c))`,
  `${OWN}async def g(): return f(c)\nr = await g()`,
  `${OWN}r = asyncio.get_event_loop().run_until_complete(f(c))`,
  `class A:\n  async def f(self): return await ${CALL}\nr = A().f()`,
  `await asyncio.sleep(0.01)\n[r] = asyncio.gather(${CALL})`,
  `r = await asyncio.to_thread(weather.x, city=c)`,
  `r = ${CALL}\nawait crm.create_task(r)`,
])("one result: %j", async (code) => {
  expect(await python.output(`c = "a"\n${code}\nr["temp"]`)).toBe("11\n");
});

test.each([
  `r = await asyncio.gather(*[${CALL} for c in cs])`,
  `r = asyncio.gather(*(${CALL} for c in cs))`,
  `from asyncio import gather\nr = gather(*[${CALL} for c in cs])`,
  `jobs = [${CALL} for c in cs]\nr = await asyncio.gather(*jobs)`,
  `jobs = []\nfor c in cs:\n  job = ${CALL}\n  jobs.append(job)\nr = await asyncio.gather(*jobs)`,
  `jobs = {c: ${CALL} for c in cs}\nr = await asyncio.gather(*jobs.values())`,
  `jobs = [asyncio.create_task(${CALL}) for c in cs]\nr = [await job for job in jobs]`,
  `r = [await job for job in asyncio.as_completed([${CALL} for c in cs])]`,
  `${OWN}r = await asyncio.gather(*map(f, cs))`,
  `${OWN}jobs = [f(c) for c in cs]\nr = asyncio.gather(*jobs)`,
  `${OWN}async def main(): return await asyncio.gather(*[f(c) for c in cs])\nr = main()`,
  `${OWN}async with asyncio.TaskGroup() as g: jobs = [g.create_task(f(c)) for c in cs]
r = [job.result() for job in jobs]`,
])("three calls at once: %j", async (code) => {
  const result = await python.run(`cs = ["a", "bb", "ccc"]\n${code}\n[x["temp"] for x in r]`);
  expect(result.output).toBe("[11, 12, 13]\n");
  expect(batches(result)).toEqual([3]);
});

test("a quick task does not wait for a slow one", async () => {
  const output = await python.output(`
import time
start = time.time()
async def job(name, ms, times):
    for _ in range(times): await weather.x(ms=ms)
    print(name, round(time.time() - start, 3))
_ = await asyncio.gather(job("slow", 900, 1), job("quick", 10, 3))`);
  expect(output).toBe("quick 0.03\nslow 0.9\n");
});

test("each gathered coroutine catches its own tool's error", async () => {
  const output = await python.output(`
async def temp(city):
    try: return (await weather.x(city=city))["temp"]
    except ToolError as error: return str(error)
await asyncio.gather(temp("Atlantis"), temp("Oslo"), temp("Atlantis"))`);
  expect(output).toBe("['unknown city: Atlantis', 14, 'unknown city: Atlantis']\n");
});

test("a pending call awaited twice is sent once", async () => {
  const result = await python.run(`
call = weather.x(city="Oslo")
a, b = await asyncio.gather(call, call)
a["temp"], b["temp"], (await call)["temp"]`);
  expect(result.output).toBe("(14, 14, 14)\n");
  expect(batches(result)).toEqual([1]);
});

test("a task that nothing awaits still makes its call, and its failure is shown", async () => {
  const output = await python.output("asyncio.create_task(weather.x(city='Atlantis')); None");
  expect(output).toContain("never awaited failed: ToolError: unknown city");
});

const START = "jobs = [asyncio.create_task(weather.x(city=c)) for c in";

test("the failures of tasks that a variable holds are shown, unless the cell took them", async () => {
  const start = `${START} ['Atlantis', 'Oslo', 'Atlantis']]`;
  const shown = "2 tasks that were never awaited failed: ToolError: unknown city: Atlantis\n";
  expect(await python.output(start)).toBe(shown);
  expect(await python.output(`${start}\nawait jobs[1]\nawait weather.x()\n1 / 0`)).toContain(shown);
  expect(await python.output(`${start}\n_ = asyncio.gather(*jobs, return_exceptions=True)`)).toBe(
    "",
  );
});

test.each([
  `${START} ['a', 'b']]\nfinal_answer("charged")`,
  `${START} ['a', 'b']]\nawait asyncio.sleep(0)\nfinal_answer("charged")`,
  `async def f(c):\n  await ${CALL}\n  final_answer("charged")\nawait asyncio.gather(f("a"), f("b"))`,
])("started tasks run before an answer: %j", async (code) => {
  const result = await python.run(code);
  expect(result.log.filter((entry) => "delivered" in entry)).toHaveLength(2);
  expect(result).toMatchObject({ failed: false, answer: { value: "charged" } });
});

test.each([
  [`${START} ['Atlantis']]`, "failed: ToolError: unknown city"],
  [
    "async def f():\n  await asyncio.sleep(5)\n  await weather.x()\njob = asyncio.create_task(f())",
    "still asleep",
  ],
])("an answer is refused if started work did not succeed: %j", async (code, why) => {
  const result = await python.run(`${code}\nfinal_answer("charged")`);
  expect(result).toMatchObject({ failed: true, answer: null });
  expect(result.output).toMatch(new RegExp(`${why}.*\nThe answer was not sent`));
});

test("sleeps and timeouts are deadlines, not requests", async () => {
  const result = await python.run(`
import time
time.sleep(1); asyncio.sleep(0.25); await asyncio.sleep(0.001)
try: await asyncio.wait_for(weather.x(ms=5000), 2)
except TimeoutError: print("late")`);
  expect(result.output).toBe("late\n");
  expect(result.log.flatMap((entry) => entry.timer ?? [])).toEqual([1000, 1250, 1251, 3251]);
  expect(batches(result)).toEqual([1]);
});

test("tasks that wait for each other fail instead of hanging", async () => {
  expect(await python.output("await asyncio.Event().wait()")).toContain("deadlock");
});
