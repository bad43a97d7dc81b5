import { createCipheriv } from "node:crypto";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { usePython } from "./python.ts";

const python = usePython();

/** Starts a cell and returns once it waits at its gate. */
async function paused(code) {
  const session = python.session();
  const result = session.run(code);
  await session.send("arrival");
  return { session, result, resume: () => session.send("open").then(() => result) };
}

const KEEP_SECRET = 'math.tau = 1; secrets = ["SECRET" * n for n in range(500)]\n';
const inMemory = (text) => python.session().send("find", { text });

test.each([
  ["finished", ""],
  ["crashed", "import os; os.abort()"],
  ["was stopped by its host", "weather.reject()"],
  ["ran out of memory", "while True: secrets.append('SECRET' * len(secrets))"],
])("no byte of a cell that %s is left for the next", async (_, ending) => {
  await python.run(KEEP_SECRET + ending);
  expect(await inMemory("SECRETSECRET")).toBe(true);
  expect(await python.output("math.tau > 6")).toBe("True\n");
  expect(await inMemory("SECRETSECRET")).toBe(false);
});

test.each([
  ["random bytes", "import os; data = os.urandom(100_000)"],
  ["a reply", "data = weather.x(text='reply', times=20_000)"],
  ["a module", "import sqlite3; sqlite3.connect(':memory:').execute('select 1').fetchall()"],
  ["the time", "import time; time.time(), time.gmtime(), time.mktime(time.localtime())"],
  ["a long copy", "data = bytearray(b'abc') * 999_999; data[1:] = data[:-1]"],
])("memory that took in %s is all put back", async (_, code) => {
  expect((await python.run(code)).failed).toBe(false);
  expect(await python.allWritesAreMarked()).toBe(true);
});

test("a waiting cell's bytes, even far above the heap, leave with it and come back", async () => {
  await python.run("len(bytes(10_000_000))");
  const waiting = await paused(`${KEEP_SECRET}weather.x(gate=1); secrets[2], math.tau`);
  const found = async () => [await inMemory("SECRETSECRET"), await inMemory("PLANTED")];
  await python.session().send("plant", { text: "PLANTED" });
  expect(await found()).toEqual([true, true]);
  await python.run("1");
  expect(await found()).toEqual([false, false]);
  expect((await waiting.resume()).output).toBe("('SECRETSECRET', 1)\n");
  expect(await found()).toEqual([true, true]);
});

test("a cell cannot reach a server on loopback", async () => {
  let connections = 0;
  const server = createServer((_, response) => response.end()).on("connection", () => {
    connections++;
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const { port } = server.address();
  for (const code of [
    `import urllib.request; urllib.request.urlopen("http://127.0.0.1:${port}")`,
    `import socket; socket.create_connection(("127.0.0.1", ${port}))`,
  ]) {
    expect(await python.output(code)).toContain("reached only through tools");
  }
  server.close();
  expect(connections).toBe(0);
});

test("a cell cannot reach JavaScript or the environment", async () => {
  for (const name of ["js", "pyodide", "pyodide_js", "_pyodide_core", "ctypes"]) {
    expect(await python.output(`import ${name}`)).toContain("ModuleNotFoundError");
  }
  expect(await python.output("import os; dict(os.environ)")).toBe("{}\n");
});

test("the same inputs give the same requests, whatever runs in between", async () => {
  const code = `
import os, random, time, uuid
async def job(name):
    await asyncio.sleep(random.random())
    await weather.x(ms=random.randrange(900), at=time.time(), id=uuid.uuid4(), address=id(object()))
await asyncio.gather(*[job(name) for name in {"Oslo", "Rome", "Lima"}])
weather.x(gate=1); weather.x(address=id([]), order=[repr(x) for x in {object(), "a", "b"}])
os.urandom(16).hex()`;
  const first = await (await paused(code)).resume();
  const second = await paused(code);
  await python.run("rows = [str(n) for n in range(100_000)]");
  expect(await second.resume()).toEqual(first);
  expect(first.failed).toBe(false);
});

test("random bytes are AES-256-CTR under the cell's seed", async () => {
  const draw = (seed) => python.run("import os; print(os.urandom(32).hex())", { seed });
  for (const seed of ["00".repeat(32), `${"00".repeat(31)}01`]) {
    const cipher = createCipheriv("aes-256-ctr", Buffer.from(seed, "hex"), Buffer.alloc(16));
    const stream = cipher.update(Buffer.alloc(8192)).toString("hex");
    expect(stream).toContain((await draw(seed)).output.match(/^[0-9a-f]{64}/)[0]);
  }
});

test("twenty sessions take turns, each with its own variables", async () => {
  const code = (n) => `total = ${n}
for _ in range(3): total += weather.x(city="a", pause=${5 + (n % 4)})["temp"]
total`;
  const numbers = Array.from({ length: 20 }, (_, n) => n);
  const outputs = await Promise.all(numbers.map((n) => python.session().output(code(n))));
  expect(outputs).toEqual(numbers.map((n) => `${n + 33}\n`));
});

test("an object aborted in mid-call holds up no other", async () => {
  const survivor = await paused("x = 'kept'; weather.x(gate=1); x");
  const victim = await paused("weather.x(gate=1)");
  const failure = expect(victim.result).rejects.toThrow();
  await expect(victim.session.send("abort")).rejects.toThrow();
  await failure;
  expect((await survivor.resume()).output).toBe("'kept'\n");
  expect(await victim.session.output("weather.x(city='a')['temp']")).toBe("11\n");
});

test("a waiting cell too large to park is evicted only if another runs", async () => {
  const code = "size = len([b'x' * 26_000_000, weather.x(gate=1)][0]); size";
  expect((await (await paused(code)).resume()).output).toBe("26000000\n");
  const large = await paused(code);
  await python.run("1");
  expect((await large.resume()).status).toBe("evicted");
});
