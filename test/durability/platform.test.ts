// Limits of Cloudflare that local workerd does not enforce.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { gate, ok, python, setUpAgent, takes } from "../support/agents.ts";
import { startBaton } from "../support/baton.ts";
import { readDatabases, tablesOf } from "./databases.ts";
import { startReceiver } from "./receiver.ts";
import { startRig } from "./rig.ts";

const ROW_BYTES = 2_000_000;
const CONNECTIONS = 6;
const CJK = "漢".repeat(900_000);

function largestRows(database) {
  return tablesOf(database).map(({ name, columns }) => {
    const size = columns.map((column) => `coalesce(octet_length(${column}), 0)`).join(" + ");
    const { bytes } = database.prepare(`SELECT max(${size}) AS bytes FROM "${name}"`).get();
    return { table: name, bytes };
  });
}

test("no row of any table passes 2 MB, whatever the sizes in a run", {
  timeout: 180_000,
}, async () => {
  const storage = mkdtempSync(path.join(tmpdir(), "baton-"));
  onTestFinished(() => rmSync(storage, { recursive: true }));
  const baton = await startBaton({ storage });
  try {
    await largeValues(baton);
    await manyTurns(baton);
  } finally {
    await baton.close();
  }
  const rows = readDatabases(storage, largestRows).flatMap(([, tables]) => tables);
  expect(rows.filter(({ bytes }) => bytes > ROW_BYTES)).toEqual([]);
  expect(rows.some(({ bytes }) => bytes > ROW_BYTES / 4)).toBe(true);
});

/** Input, a reply, results, arguments under approval, variables, output and a pending callback. */
async function largeValues(baton) {
  const receiver = await startReceiver(() => 503);
  onTestFinished(receiver.close);
  const { session, mcp } = await setUpAgent(baton, {
    endpoint: { context_tokens: 10_000_000, max_output_tokens: 5_000_000 },
    agent: { max_turns: 5, approve: ["files/write"], instructions: CJK.slice(0, 100_000) },
    servers: {
      files: [
        { name: "read", handler: () => CJK },
        { name: "wordy", description: CJK },
        { name: "dump", handler: () => "x".repeat(9_000_000) },
        { name: "fail", handler: () => Promise.reject(new Error(CJK)) },
        { name: "write", inputSchema: takes({ text: "string" }), handler: () => "written" },
      ],
    },
    script: [
      `${CJK}\n${python("text = files.read()\nlen(text)")}`,
      python("files.dump()"),
      python("files.fail()"),
      python("files.write(text=text)"),
      python("final_answer(text)"),
    ],
  });
  const run = await session.run(CJK, { callback: receiver.callback });
  expect(run.status).toBe("waiting");
  const ended = await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true }));
  expect(ended.output === CJK && mcp.files.calls.at(-1).arguments.text === CJK).toBe(true);
  const [read, dumped] = await session.outputs();
  expect(read.trim()).toBe("900000");
  expect(dumped).toMatch(/ToolError.*4 MB/s);
}

async function manyTurns(baton) {
  const turns = 300;
  const { session } = await setUpAgent(baton, {
    agent: { max_turns: turns + 1 },
    servers: { files: [{ name: "page", handler: () => "p".repeat(20_000) }] },
    script: (_request, index) =>
      index < turns
        ? `${"word ".repeat(4000)}\n${python(`page = files.page(at=${index})`)}`
        : "Done.",
  });
  const run = await session.run();
  expect(run).toMatchObject({ output: "Done.", usage: { tool_calls: turns } });
}

/** Holds each request for long enough that all which are sent together overlap. */
function gauge() {
  let open = 0;
  const meter = {
    most: 0,
    async hold() {
      meter.most = Math.max(meter.most, ++open);
      await sleep(150);
      open--;
    },
  };
  return meter;
}

test.for(["code", "json"])("a run has at most 6 requests open at once: %s", async (calling) => {
  const baton = await startBaton();
  onTestFinished(baton.close);
  const meter = gauge();
  const names = Array.from({ length: 9 }, (_, index) => `s${index}`);
  let measuring = false;
  const intercept = () => measuring && meter.hold();
  const nativeCalls = ({ tools }) => ({
    tool_calls: [...tools, ...tools].map((tool) => ({ name: tool.function.name, arguments: {} })),
  });
  const gathered = python(
    `await asyncio.gather(${[...names, ...names].map((name) => `${name}.ping()`)})`,
  );
  const { session } = await setUpAgent(baton, {
    agent: { calling, loading: "eager" },
    servers: Object.fromEntries(
      names.map((name) => [name, { tools: [{ name: "ping" }], intercept }]),
    ),
    script: (request, index) =>
      index > 0 ? "Done." : calling === "code" ? gathered : nativeCalls(request),
  });
  measuring = true;
  expect(await session.run()).toMatchObject({ output: "Done.", usage: { tool_calls: 18 } });
  expect(meter.most).toBeLessThanOrEqual(CONNECTIONS);
  expect(meter.most).toBeGreaterThan(1);
});

test("servers that never answer on their own stream leave room for calls", async () => {
  const baton = await startBaton();
  onTestFinished(baton.close);
  const silent = new Set();
  let most = 0;
  const intercept = ({ method }, response) => {
    if (method !== "GET") return false;
    most = Math.max(most, silent.add(response).size);
    return response.on("close", () => silent.delete(response));
  };
  const names = Array.from({ length: 9 }, (_, index) => `s${index}`);
  const { session } = await setUpAgent(baton, {
    servers: Object.fromEntries(
      names.map((name) => [name, { tools: [{ name: "ping" }], intercept }]),
    ),
    script: [
      python(`final_answer(await asyncio.gather(${names.map((name) => `${name}.ping()`)}))`),
    ],
  });
  expect((await session.run()).output).toEqual(names.map(() => ({})));
  expect(most).toBeGreaterThan(0);
  expect(most).toBeLessThan(CONNECTIONS);
});

test("a conductor has at most 6 requests open at once", async () => {
  const baton = await startBaton();
  onTestFinished(baton.close);
  const meter = gauge();
  const list = (entry, last = entry) => `[${Array(11).fill(entry)}, ${last}]`;
  const plan = `model_id = ${list(0)}
subtasks = ${list('"Answer."')}
access_list = ${list("[]", '["all"]')}`;
  const { session } = await setUpAgent(baton, {
    agent: { kind: "conductor", workers: [{ model: "model" }], max_steps: 12 },
    script: async (_request, index) => (index === 0 ? plan : meter.hold().then(() => "Done.")),
  });
  expect(await session.run()).toMatchObject({ output: "Done.", usage: { model_calls: 13 } });
  expect(meter.most).toBeLessThanOrEqual(CONNECTIONS);
  expect(meter.most).toBeGreaterThan(1);
});

test("nothing needs the clock to move without I/O", async () => {
  const rig = await startRig();
  onTestFinished(rig.close);
  expect(await rig.control("freezeClock")).toMatchObject({ movedMs: 0 });
  const never = gate();
  const { session } = await setUpAgent(rig, {
    agent: { approve: ["bank/pay"], wait_seconds: 0.3 },
    servers: {
      bank: {
        tools: [{ name: "pay" }, { name: "hang", handler: () => never.opened }],
        config: { timeout_seconds: 1 },
      },
    },
    script: [
      { status: 503, content: "Try again." },
      python("while True: pass"),
      python("import time\nend = time.time() + 1\nwhile time.time() < end: pass\nprint('over')"),
      python(
        "import time\nstart = time.time()\ntime.sleep(0.2)\nawait asyncio.sleep(0.0001)\nawait asyncio.sleep(0)\ntime.time() - start >= 0.2",
      ),
      python("await asyncio.wait_for(bank.hang(), 0.1)"),
      python("bank.pay()"),
      "Done.",
    ],
  });
  await session.reaches(await session.start(), "completed");
  const [runaway, watching, slept, timedOut, expired] = await session.outputs();
  expect(runaway).toContain("computed for too long");
  expect(watching).toMatch(/over|computed for too long/);
  expect(slept.trim()).toBe("True");
  expect(timedOut).toContain("TimeoutError");
  expect(expired).toContain("its approval expired");
});
