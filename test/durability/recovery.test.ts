import { expect, onTestFinished, test } from "vitest";
import { eventually, gate, ok, python, sessionOf, setUpAgent, takes } from "../support/agents.ts";
import { startReceiver } from "./receiver.ts";
import { childOf, journalWrite, sessionNamed, sessionsOf, startRig } from "./rig.ts";
import { insist } from "./stage.ts";

/** The first attempt, and four more from the same place. */
const ATTEMPTS = 5;

async function newRig() {
  const rig = await startRig();
  onTestFinished(rig.close);
  return rig;
}

/** Starts a run. `ended` waits for its callback, so the session hears nothing more from the test. */
async function startAndLeave(session) {
  const { callback, deliveries, close } = await startReceiver();
  onTestFinished(close);
  await session.start("Do the task.", { callback });
  const ended = () =>
    eventually(() => {
      expect(deliveries).toHaveLength(1);
      return deliveries[0].data;
    });
  return { ended };
}

test("a run that crashes on every attempt fails after a fixed number of them", async () => {
  const rig = await newRig();
  const streaming = await setUpAgent(rig, {
    script(_request, _index, response) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const chunk = { choices: [{ index: 0, delta: { content: "The answer" } }] };
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
      setTimeout(() => rig.abort(sessionsOf(streaming.tenant)), 100);
    },
  });
  // As when a cell takes its isolate past its memory: no I/O comes between a replay and the crash.
  const computing = [];
  for (const code of ["total = sum(range(100))", "bank.pay()\ntotal = sum(range(100))"]) {
    const agent = await setUpAgent(rig, {
      script: [python(code)],
      servers: { bank: [{ name: "pay" }] },
    });
    const object = sessionsOf(agent.tenant);
    await rig.control("plan", [{ object, write: journalWrite("cell.finished"), when: "before" }]);
    computing.push(agent);
  }

  const started = await Promise.all(
    [streaming, ...computing].map(({ session }) => startAndLeave(session)),
  );
  for (const { ended } of started) {
    expect(await ended()).toMatchObject({ status: "failed", error: { code: "too_many_attempts" } });
  }
  expect(streaming.model.requests).toHaveLength(ATTEMPTS);
  expect(await streaming.session.events("model.abandoned")).toHaveLength(ATTEMPTS);
  expect(computing.map(({ model }) => model.requests.length)).toEqual([1, 1]);
  expect(computing[1].mcp.bank.calls).toHaveLength(1);
  const faults = await rig.control("faults");
  expect(faults.map(({ struck }) => struck.length)).toEqual([ATTEMPTS, ATTEMPTS]);
});

test("the alarm alone ends a turn after a restart in it, and another during the recovery", async () => {
  const rig = await newRig();
  const never = gate();
  let looks = 0;
  const { session, model, mcp } = await setUpAgent(rig, {
    script: [python("paid = bank.pay()\nseen = bank.look()"), python("final_answer([paid, seen])")],
    servers: {
      bank: [
        { name: "pay", handler: () => "paid" },
        {
          name: "look",
          annotations: { readOnlyHint: true },
          handler: () => (++looks < 3 ? never.opened : "seen"),
        },
      ],
    },
  });
  const { ended } = await startAndLeave(session);
  for (const count of [1, 2]) {
    await eventually(() => expect(looks).toBe(count));
    await rig.restart();
  }

  expect(await ended()).toMatchObject({ status: "completed", output: ["paid", "seen"] });
  expect(mcp.bank.calls.map(({ name }) => name)).toEqual(["pay", "look", "look", "look"]);
  expect(model.requests).toHaveLength(2);
});

test("a deploy with other prompts changes nothing that a run or a wait had recorded", async () => {
  const rig = await newRig();
  const never = gate();
  const servers = { bank: [{ name: "pay", inputSchema: takes({ n: "integer" }) }] };
  const setUp = python("rate = 3\ndef scaled(n): return n * rate");
  const paying = python("first = bank.pay(n=1)\nsecond = bank.pay(n=scaled(2))");
  const ending = python('final_answer([first["n"], second["n"], scaled(5)])');
  const running = await setUpAgent(rig, {
    servers,
    script: (_request, index) => [setUp, never.opened, paying, ending][index] ?? "Done.",
  });
  const waiting = await setUpAgent(rig, {
    servers,
    script: [setUp, paying, ending],
    agent: { approve: ["bank/pay"] },
  });
  const approve = (run) =>
    ok(waiting.session.resume(run, { id: run.waiting_for[0].id, approve: true }));
  const paused = await approve(await waiting.session.run());
  const { ended } = await startAndLeave(running.session);
  await eventually(() => expect(running.model.requests).toHaveLength(2));
  const events = await waiting.session.events();

  await rig.deploy((code) =>
    code
      .replace("You do tasks by calling tools from Python.", "Deployed. $&")
      .replace(/prompts\d*\.observation\(/, '"Deployed. " + $&'),
  );
  expect(await ended()).toMatchObject({ output: [1, 6, 15] });
  expect(await waiting.session.get(paused)).toEqual(paused);
  expect(await approve(paused)).toMatchObject({ output: [1, 6, 15] });
  expect((await waiting.session.events()).slice(0, events.length)).toEqual(events);

  for (const { model, mcp } of [running, waiting]) {
    const [before, last] = [model.requests[1].messages, model.requests.at(-1).messages];
    expect(JSON.stringify(before)).not.toContain("Deployed");
    expect(last.slice(0, -2)).toEqual(before);
    expect(last.at(-1).content).toMatch(/^Deployed/);
    expect(mcp.bank.calls.map((call) => call.arguments.n)).toEqual([1, 6]);
  }
  await sessionOf(rig, running.tenant, "new").run();
  expect(running.model.requests.at(-1).messages[0].content).toContain("Deployed");
});

test("parallel approvals answered at once after an eviction each reach their own call", async () => {
  const rig = await newRig();
  const { session, tenant, mcp } = await setUpAgent(rig, {
    servers: { bank: [{ name: "log" }, { name: "pay", inputSchema: takes({ n: "integer" }) }] },
    agent: { approve: ["bank/pay"] },
    script: [
      python(`done = await asyncio.gather(bank.log(), bank.pay(n=1), bank.pay(n=2), return_exceptions=True)
final_answer([type(each).__name__ for each in done])`),
    ],
  });
  const run = await session.run();
  const answers = run.waiting_for.map((wait) => ({ id: wait.id, approve: wait.arguments.n === 2 }));
  await rig.abort(sessionsOf(tenant));
  await Promise.all([...answers, ...answers].map((answer) => ok(session.resume(run, answer))));

  expect((await session.reaches(run, "completed")).output).toEqual(["dict", "ToolError", "dict"]);
  expect(mcp.bank.calls.map((call) => [call.name, call.arguments])).toEqual([
    ["log", {}],
    ["pay", { n: 2 }],
  ]);
});

test("a cancel reaches a worker's session through a crash of either", async () => {
  const rig = await newRig();
  const never = gate();
  const plan = 'model_id = [0]\nsubtasks = ["Pay."]\naccess_list = [[]]';
  const crashes = [sessionNamed, childOf].flatMap((object) =>
    ["before", "after"].map((when) => ({ object, when })),
  );
  const cancelWith = async ({ object, when }, index) => {
    const { tenant, mcp } = await setUpAgent(rig, {
      script: [plan, python("bank.hang()\nbank.pay()")],
      servers: { bank: [{ name: "hang", handler: () => never.opened }, { name: "pay" }] },
    });
    const team = { kind: "conductor", model: "model", workers: [{ agent: "agent" }] };
    await ok(tenant.put("/v1/agents/team", team));
    const name = `team-${index}`;
    await rig.control("plan", [
      { object: object(name), write: journalWrite("run.cancelled"), nth: 1, when },
      // A worker that recovers before the cancel arrives again fails at its next model call.
      { object: childOf(name), write: journalWrite("run.(cancelled|failed)"), witness: name },
    ]);
    const session = sessionOf(rig, tenant, name);
    const run = await session.start("Pay.", { agent: "team" });
    await eventually(() => expect(mcp.bank.calls).toHaveLength(1));
    await insist(() => tenant.post(`${session.path}/runs/${run.id}/cancel`));

    await eventually(async () =>
      expect(await rig.alarms(sessionsOf(tenant))).toEqual([null, null]),
    );
    const witness = (await rig.control("faults")).find((fault) => fault.witness === name);
    expect(witness.seen).toBe(object === childOf && when === "before" ? 2 : 1);
    expect(await session.events("run.cancelled")).toHaveLength(1);
    expect(mcp.bank.calls).toHaveLength(1);
    const { total } = await ok(tenant.get("/v1/usage"));
    expect(total).toMatchObject({ model_calls: 2, tool_calls: 1 });
  };
  await Promise.all(crashes.map(cancelWith));
});
