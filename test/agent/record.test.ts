import { describe, expect, test } from "vitest";
import {
  batonForFile,
  eventually,
  gate,
  lastMessage,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../support/agents.ts";

const baton = batonForFile();

const wholePrompt = (request) => request.messages.map(({ content }) => content).join("\n");
const charge = (n) => ({ name: "shop__charge", arguments: { n } });
const DOWN = { status: 401, content: "key revoked" };
const V1 = { prompt_version: 1 };

/** A shop whose receipts all differ, and which holds the charge numbered 3 until the test ends. */
function setUp(options) {
  const held = gate();
  let receipts = 0;
  const handler = async ({ n, hold }) => {
    if (n === 3 && !options.prompt) await held.opened;
    return hold ? "x".repeat(5_000_000) : { receipt: `r${++receipts}` };
  };
  const shop = [
    { name: "charge", handler },
    { name: "refund" },
    { name: "note" },
    { name: "set_price", annotations: { idempotentHint: true } },
    { name: "look", annotations: { readOnlyHint: true } },
  ];
  return setUpAgent(baton, { servers: { shop }, ...options });
}

function expectAlternating({ messages }) {
  const roles = messages.slice(1).map(({ role }) => role);
  expect(roles.join(" ")).not.toMatch(/user user|assistant assistant|tool user/);
}

describe("the run after one that was stopped", () => {
  const cell = python("for n in (1, 2, 3): shop.charge(n=n)");
  const native = { tool_calls: [1, 2, 3].map(charge) };

  test.each([
    ["cancel", {}, cell],
    ["interrupt", V1, cell],
    ["interrupt", { calling: "json" }, native],
    ["cancel", { calling: "json", ...V1 }, native],
  ])("by %s, with %j, is told of the stop and of each charge", async (how, agent, reply) => {
    const answer = "The cards were charged.";
    const { session, model, mcp } = await setUp({ agent, script: [reply, answer] });
    const run = await session.start("Charge the cards.");
    await eventually(async () => {
      expect(mcp.shop.calls).toHaveLength(3);
      expect(await session.events("tool.returned")).toHaveLength(2);
    });
    if (how === "cancel") await session.cancel(run);
    const next = await session.run("Charge them, I said.", { if_busy: "interrupt" });

    // Its answer is not sent back as unfounded, which would urge it to charge again.
    expect(next).toMatchObject({ output: answer, usage: { model_calls: 1 } });
    const [told, task] = model.requests[1].messages.slice(-2).map(({ content }) => content);
    expect(told).toMatch(
      /I was stopped.*\n.*already taken effect: (shop\/charge \{"n":[12]\}.+){2}/,
    );
    expect(told).toContain('may have taken effect: shop/charge {"n":3}.');
    expect(task).toBe("Charge them, I said.");
    expect(wholePrompt(model.requests[1])).toMatch(reply === cell ? /not kept/ : /"receipt":"r2"/);
    expectAlternating(model.requests[1]);
  });

  test("is told of a call that still waited for approval, and not of a queued task", async () => {
    const { session, model } = await setUp({
      agent: { approve: ["shop/refund"] },
      script: [python("shop.refund(n=5)"), "No."],
    });
    await session.run();
    await session.start("Withdrawn.");
    await session.run("Well?", { if_busy: "interrupt" });
    const prompt = wholePrompt(model.requests[1]);
    expect(prompt).toContain('got no approval, so they were not made: shop/refund {"n":5}');
    expect(prompt).not.toMatch(/Withdrawn|taken effect/);
  });

  test("by a failure is told too, across a restart", async () => {
    const { session, model } = await setUp({
      script: [python("x = shop.charge(n=1)"), DOWN, "Ok."],
    });
    expect((await session.run()).status).toBe("failed");
    await baton.restart();
    await session.run("Again.");
    expect(model.requests[2].messages.at(-2).content).toContain('effect: shop/charge {"n":1}.');
    expectAlternating(model.requests[2]);
  });
});

describe("a cell", () => {
  const toldOf = async (code, options?) => {
    const { session, model } = await setUp({
      prompt: true,
      script: [python(code), "Ok."],
      ...options,
    });
    await session.run();
    return lastMessage(model.requests[1]);
  };

  test("that fails lists its writes, idempotent ones too, with every argument", async () => {
    const told = await toldOf(
      'for n in range(30): shop.charge(n=n)\nshop.set_price(why="w" * 900, cents=2**53 + 1)\nshop.look()\n1 / 0',
    );
    expect(told.match(/shop\/charge/g)).toHaveLength(30);
    expect(told).toMatch(/shop\/set_price \{"why":"w+…","cents":9007199254740993\}\.\n/);
    expect(told).not.toContain("shop/look");
  });

  test("that fails after very many calls says where each kind stopped", async () => {
    const told = await toldOf("shop.charge(n=7)\nfor n in range(150): shop.note(n=n)\n1 / 0", {
      agent: V1,
    });
    const [, more] = /charge \{"n":7\}, shop\/note \{"n":0\}, (\d+) more to shop\/note, then/.exec(
      told,
    );
    expect(told.match(/shop\/note \{/g)).toHaveLength(150 - Number(more));
    expect(told).toMatch(/\{"n":148\}, shop\/note \{"n":149\}\.$/);
    expect(told.length).toBeLessThan(2500);
  });

  test("whose result was too large has made its call, which is not sent again", async () => {
    const cell = python("shop.charge(hold=True)");
    const { session, model, mcp } = await setUp({ script: [cell, cell, "Ok."] });
    await session.run();
    expect(lastMessage(model.requests[1])).toContain("already taken effect: shop/charge");
    expect(mcp.shop.calls).toHaveLength(1);
  });

  test.each([
    ["shop exited during the call, whose outcome is unknown", true],
    ["MCP error -32000: Connection closed", true],
    ["MCP error -32001: Request timed out", true],
    ["Invalid params", false],
  ])("whose proxy says %j may have made its call: %s", async (message, inDoubt) => {
    const intercept = ({ body: { id, method } }, response) =>
      method === "tools/call" &&
      response.end(JSON.stringify({ id, error: { code: -32603, message } }));
    const told = await toldOf("shop.charge(n=1)", {
      servers: { shop: { tools: [{ name: "charge" }], intercept } },
    });
    expect(told).toContain(message);
    expect(told.includes('may have taken effect: shop/charge {"n":1}')).toBe(inDoubt);
  });

  test("that answers and drops a variable leaves the notice for the next turn", async () => {
    const cell = python("rows = (n for n in range(3))\nfinal_answer(3)");
    const { session, model } = await setUp({ script: [cell, "Ok."] });
    expect((await session.run()).output).toBe(3);
    await session.run("Show the rows.");
    expect(wholePrompt(model.requests[1])).toMatch(/Not kept for later cells: rows.*\n3\nShow the/);
    expectAlternating(model.requests[1]);
  });

  test("that swallows a denial cannot hide it from the model", async () => {
    const { session, model } = await setUp({
      agent: { approve: ["shop/refund"] },
      script: [python('try: shop.refund(n=5)\nexcept ToolError: pass\nprint("fine")'), "Ok."],
    });
    const run = await session.run();
    await ok(session.resume(run, { id: run.waiting_for[0].id, approve: false }));
    expect(lastMessage(model.requests[1])).toMatch(/fine.*denied.*shop\/refund \{"n":5\}/s);
  });
});

describe("a compaction", () => {
  test.each([{}, { ...V1, calling: "json" }])(
    "keeps a charge and a denial, in their run and the next, with %j",
    async (agent) => {
      const step = (name, values) =>
        agent.calling
          ? { tool_calls: [{ name: `shop__${name}`, arguments: values }] }
          : python(`print(shop.${name}(**${JSON.stringify(values)}))`);
      const filler = Array.from({ length: 24 }, (_, n) =>
        step("note", { n, text: "1 ".repeat(1200) }),
      );
      const { session, model } = await setUp({
        agent: { ...agent, approve: ["shop/refund"], max_turns: 30 },
        script: [
          step("charge", { n: 1 }),
          step("refund", { n: 2 }),
          ...filler,
          "Ok.",
          ...filler,
          "Ok.",
        ],
      });
      const run = await session.run();
      await ok(
        session.resume(run, { id: run.waiting_for[0].id, approve: false, reason: "Fraud." }),
      );
      const first = model.requests.at(-1);
      await session.run("More notes.");
      for (const [request, when] of [
        [first, "during this task"],
        [model.requests.at(-1), "During earlier tasks"],
      ]) {
        const note = request.messages.find(({ content }) => content.includes("were removed"));
        const record = note.content.split(when)[1];
        expect(record).toContain('already taken effect: shop/charge {"n":1}');
        expect(record).toContain('not made: shop/refund {"n":2} (the reason: "Fraud.")');
      }
    },
  );

  test("keeps what the user said when the answers have gone", async () => {
    const { session, model } = await setUp({
      script: (_, at) => `Answer ${at}. ${"word ".repeat(300)}`,
      endpoint: { context_tokens: 8192 },
    });
    const tasks = [
      "Never write to customer 17.",
      ...Array.from({ length: 30 }, (_, n) => `Task ${n}!`),
    ];
    for (const task of tasks) await session.run(task);
    const prompt = wholePrompt(model.requests.at(-1));
    expect(prompt).not.toContain("Answer 0.");
    for (const task of tasks) expect(prompt).toContain(task);
  });
});

describe("a model that repeats a charge", () => {
  test.each([
    ["in one cell", V1, () => python("print(shop.charge(n=1))"), 2],
    ["as a native call", { ...V1, calling: "json" }, () => ({ tool_calls: [charge(1)] }), 2],
    ["in cells that differ", V1, (at) => python(`print(${at}, shop.charge(n=1))`), 3],
    ["with a new key", {}, () => python("import uuid\nshop.charge(key=str(uuid.uuid4()))"), 2],
    ["between notes", {}, (at) => python(at % 2 ? "shop.note()" : "shop.charge(n=1)"), 3],
  ])("%s is warned, and then stopped", async (_, agent, reply, charges) => {
    const { session, model, mcp } = await setUp({ agent, script: (_, at) => reply(at) });
    expect((await session.run()).error).toEqual({
      code: "stuck",
      message: expect.stringContaining("same changes"),
    });
    expect(wholePrompt(model.requests.at(-1))).toContain("sent twice. Do not make them again");
    expect(mcp.shop.calls.filter(({ name }) => name === "charge")).toHaveLength(charges);
  });

  test("is not one that polls a tool with no hints, unless the name tells of a change", async () => {
    const polls = ["jira_get_issue", "GetRun", "build_status", "check_job", "wait_for_export"];
    const changes = [
      "post_status",
      "check_out",
      "find_and_replace",
      "get_or_create",
      "add_list_item",
    ];
    const { tenant } = await setUp({
      agent: V1,
      servers: { ci: [...polls, ...changes].map((name) => ({ name })) },
      script: ({ messages }) => {
        const task = messages.findLastIndex(({ content }) => content.startsWith("Call "));
        const code = `print(ci.${/^Call (\w+)/.exec(messages[task].content)[1]}(job=7))`;
        return messages.length - task > 6 ? "Ready." : python(code);
      },
    });
    for (const name of [...polls, ...changes]) {
      const { output, error } = await sessionOf(baton, tenant, name).run(`Call ${name}`);
      expect(output ?? error.code, name).toBe(polls.includes(name) ? "Ready." : "stuck");
    }
  });

  test("may go through a list with one cell, and commit after each step", async () => {
    const steps = Array(4).fill(["shop.charge(n=todo.pop())", "shop.note()"]).flat();
    const script = [...["todo = [4, 5, 6, 7]", ...steps].map(python), "Ok."];
    const { session, model } = await setUp({ agent: V1, script });
    expect((await session.run()).output).toBe("Ok.");
    expect(wholePrompt(model.requests.at(-1))).not.toContain("Warning");
  });
});

test.each([
  [{}, "", /3 replies.*empty/],
  [
    V1,
    { content: "I will", finish_reason: "length" },
    /3 replies.*length limit.*max_output_tokens/,
  ],
  [{ max_turns: 2 }, { reasoning: "Hm", finish_reason: "length" }, /2 replies.*length limit/],
])("with %j, a run whose every reply is %j ends early and says why", async (agent, reply, why) => {
  const { session, model } = await setUpAgent(baton, { agent, script: [reply] });
  expect((await session.run()).error).toEqual({
    code: "stuck",
    message: expect.stringMatching(why),
  });
  expect(model.requests).toHaveLength(agent.max_turns ?? 3);
});

test("an answer in code does not end the run over a native call that came with it", async () => {
  const both = { content: python('final_answer("Charged.")'), tool_calls: [charge(1)] };
  const { session, mcp } = await setUp({ script: [both, python("shop.charge(n=1)"), "Done."] });
  expect((await session.run()).output).toBe("Done.");
  expect(mcp.shop.calls).toHaveLength(1);
});

test("a task far too long for the endpoint is not sent, though the endpoint would take it", async () => {
  const { session, model } = await setUpAgent(baton, { script: ["Done."] });
  for (const task of ["word ".repeat(60_000), "x".repeat(300_000)]) {
    expect((await session.run(task)).error).toEqual({
      code: "context_overflow",
      message: expect.stringContaining("context_tokens 32768"),
    });
  }
  expect(model.requests).toEqual([]);
  expect((await session.run("A short one.")).output).toBe("Done.");
  expect(wholePrompt(model.requests[0]).length).toBeLessThan(100_000);
});
