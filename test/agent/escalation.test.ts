import { expect, onTestFinished, test } from "vitest";
import {
  batonForFile,
  conversationOf,
  eventually,
  gate,
  lastMessage,
  ok,
  python,
  setUpAgent,
  takes,
} from "../support/agents.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

const baton = batonForFile();

async function setUp(small, large, agent = {}, endpoint = {}) {
  const charges = [];
  const charge = {
    name: "charge",
    inputSchema: takes({ cents: "integer" }),
    handler: ({ cents }) => ({ receipt: charges.push(cents) }),
  };
  const made = await setUpAgent(baton, { script: small, servers: { pay: [charge] }, endpoint });
  const larger = await startScriptedModel(large);
  onTestFinished(larger.close);
  const config = { base_url: larger.url, model: "scripted", price: { input: 10, output: 10 } };
  await ok(made.tenant.put("/v1/endpoints/large", config));
  const escalating = { kind: "tools", model: "model", escalate: { model: "large" }, ...agent };
  await ok(made.tenant.put("/v1/agents/agent", escalating));
  return { ...made, larger, charges };
}

const alternates = (request) =>
  conversationOf(request).every(
    ({ role }, at, all) => role === "tool" || role !== all[at - 1]?.role,
  );

test("the larger model goes on with the variables and the record of calls, also after a restart", async () => {
  const held = gate();
  const { session, model, larger, charges } = await setUp(
    [python("paid = pay.charge(cents=500)\nescalate('too hard')"), "Hello."],
    async (request, at) => {
      if (at === 0) await held.opened;
      return lastMessage(request).includes("take over") ? python("paid['receipt']") : "Receipt 1.";
    },
  );
  const started = await session.start("Charge 500 cents.");
  await eventually(() => expect(larger.requests).toHaveLength(1));
  await baton.restart();
  held.open();
  const run = await session.reaches(started, "completed");

  expect(run.output).toBe("Receipt 1.");
  expect(run.usage.cost).toBeGreaterThan(0);
  expect(charges).toEqual([500]);
  expect(model.requests).toHaveLength(1);
  expect(lastMessage(larger.requests[0])).toMatch(/charge.*500[\s\S]*paid \(dict\)/);
  expect(lastMessage(larger.requests.at(-1))).toBe("Output:\n1\n");
  expect(larger.requests.every(alternates)).toBe(true);
  expect(await session.events("run.escalated")).toMatchObject([
    { reason: "requested", model: "large", turn: 2 },
  ]);
  expect((await session.run("Say hello.")).output).toBe("Hello.");
});

test("a transcript has the hand-over, in its own run and in the next", async () => {
  const { session, tenant, model, larger } = await setUp(
    [python("escalate('too hard')"), "Hello."],
    ["Over."],
  );
  const said = (messages) => messages.map(({ role, content }) => [role, content]);
  for (const [asked, answer] of [
    [larger, "Over."],
    [model, "Hello."],
  ]) {
    const run = await session.run("Say hello.");
    const { data } = await ok(tenant.get(`${session.path}/runs/${run.id}/transcript`));
    const sent = said(asked.requests.at(-1).messages);
    expect(JSON.stringify(sent)).toContain("take over");
    expect(said(data[0].messages)).toEqual([...sent, ["assistant", answer]]);
  }
});

test("an example from an escalated run has the whole job, and none of the small model's dead ends", async () => {
  const charge = "paid = pay.charge(cents=500)";
  const { session, tenant } = await setUp(
    ["print('hm')", "1 / 0", `${charge}\nescalate('too hard')`].map((code) => python(code)),
    [python("print(paid['receipt'])"), "Receipt 1."],
  );
  const run = await session.run("Charge 500 cents.");
  expect(await ok(tenant.put("/v1/examples/pay", { session: "main", run: run.id }))).toMatchObject({
    cells: [charge, "print(paid['receipt'])"],
    outputs: ["", "1\n"],
  });
});

test.each([
  ["print('paid')", 400],
  ["print(pay.charge(cents=500))", 200],
])(
  "a run whose failed cell made a change, and that went on with %s, is copied with %i",
  async (next, status) => {
    const script = [python("pay.charge(cents=500)\n1 / 0"), python(next), "Paid."];
    const { session, tenant, charges } = await setUp(script, ["unused"]);
    const run = await session.run("Charge 500 cents.");
    const reply = await tenant.put("/v1/examples/pay", { session: "main", run: run.id });
    expect([charges, reply.status]).toEqual([[500], status]);
  },
);

const counting = (_, at) => python(`print(${at})`);
test.each([
  ["repeats", [python("print(1)")], 3],
  ["repeats", [python("pay.charge(cents=1)\npay.charge(cents=2)")], 3],
  ["errors", (_, at) => python(`print(missing_${at})`), 3],
  ["errors", [""], 2],
  ["no_tool", ["I can't do that with these tools."], 1],
  ["doubtful_answer", ["I have charged the card."], 2],
  ["max_turns", counting, 4],
  ["context", [{ status: 413 }], 0],
])("escalates for %s", async (reason, script, turns) => {
  const { session, model, larger, charges } = await setUp(script, ["Over."], { max_turns: 4 });
  expect((await session.run("Charge the card.")).output).toBe("Over.");
  const [event] = await session.events("run.escalated");
  expect(event.reason).toBe(reason);
  expect(event.turn - 1).toBeLessThanOrEqual(turns);
  expect(new Set(charges).size).toBe(charges.length);
  expect(alternates(larger.requests[0])).toBe(true);
  expect(JSON.stringify(model.requests)).not.toContain("one reply left");
});

test("an answer is not escalated, nor is a report that a person refused", async () => {
  const { session, larger } = await setUp(
    ["Hello.", python("pay.charge(cents=5)"), "I couldn't: it was refused."],
    ["Over."],
    { approve: ["pay/charge"] },
  );
  expect((await session.run("Say hello.")).output).toBe("Hello.");
  const waiting = await session.run("Charge 5 cents.");
  await ok(session.resume(waiting, { id: waiting.waiting_for[0].id, approve: false }));
  expect((await session.reaches(waiting, "completed")).output).toMatch(/refused/);
  expect(larger.requests).toEqual([]);
});

test("a run escalates once, and the larger model has its own turns", async () => {
  const { session, larger } = await setUp(
    [{ tool_calls: [{ name: "escalate", arguments: {} }] }],
    (_, at) => ({ tool_calls: [{ name: "escalate", arguments: { reason: `${at}` } }] }),
    { calling: "json", max_turns: 2 },
  );
  expect((await session.run()).error.code).toBe("max_turns");
  expect(larger.requests).toHaveLength(2);
  expect(lastMessage(larger.requests[1])).toMatch(/no stronger model[\s\S]*one reply left/);
});

test("an external policy is never taken over, and the endpoint must exist", async () => {
  const { session, tenant, larger } = await setUp([], ["Over."], { max_turns: 1 });
  const waiting = await session.run("Go.", { policy: "external" });
  await ok(session.resume(waiting, { id: waiting.waiting_for[0].id, reply: python("escalate()") }));
  expect((await session.reaches(waiting, "failed")).error.code).toBe("max_turns");
  expect(larger.requests).toEqual([]);
  expect((await tenant.delete("/v1/endpoints/large")).status).toBe(409);
  const agent = { kind: "tools", model: "model", escalate: { model: "lage" } };
  expect((await tenant.put("/v1/agents/agent", agent)).body.error.message).toContain("lage");
});
