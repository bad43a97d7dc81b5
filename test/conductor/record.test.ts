import { describe, expect, test } from "vitest";
import { eventually, gate, ok, python } from "../support/agents.ts";
import { ACCEPT, DOWN, lastMessage, plan, useConductors, wholePrompt } from "./setup.ts";

const { setUp } = useConductors();

const PAY = python("print(bank.pay(n=1))");
const PAID = 'already taken effect: bank/pay {"n":1}.';
const withClerk = (options) =>
  setUp({
    servers: { bank: [{ name: "pay" }] },
    agents: { clerk: { kind: "tools", model: "a" }, other: { kind: "tools", model: "b" } },
    ...options,
    conductor: { workers: [{ agent: "clerk" }, { model: "b" }], ...options.conductor },
  });

describe("what a worker has changed is told", () => {
  test("to the worker that stands in for it, and to the steps after", async () => {
    const { session, requests } = await withClerk({
      policy: [plan([0, "pay"], [1, "report", [0]])],
      models: { a: [PAY, DOWN], b: ["It is paid."] },
    });
    await session.run();
    expect(requests.b.map(wholePrompt)).toEqual(Array(2).fill(expect.stringContaining(PAID)));
    expect(requests.b.map((one) => wholePrompt(one).includes("cannot call"))).toEqual([
      true,
      false,
    ]);
  });

  test("to the review and to a later round, whose worker may then say so", async () => {
    const { session, requests } = await withClerk({
      policy: [plan([0, "pay"]), plan([0, "check"]), ACCEPT],
      models: { a: [PAY, "Ok.", "I have paid it."], b: ["unused"] },
      conductor: { max_rounds: 3 },
    });
    expect((await session.run("Pay it.")).output).toBe("I have paid it.");
    expect(lastMessage(requests.policy[1])).toContain(PAID);
    expect(requests.a.slice(2).map(lastMessage)).toEqual([expect.stringContaining(PAID)]);
  });

  test("to the run that interrupts its conductor", async () => {
    const held = gate();
    const { session, requests } = await withClerk({
      policy: [plan([0, "pay"])],
      models: { a: [python("bank.pay(n=1)\nbank.wire(n=2)")], b: ["Ok."] },
      servers: { bank: [{ name: "pay" }, { name: "wire", handler: () => (sent = held.opened) }] },
    });
    let sent: unknown;
    await session.start("Pay it.");
    await eventually(() => expect(sent).toBeDefined());
    await session.run("Well?", { agent: "other", if_busy: "interrupt" });
    expect(wholePrompt(requests.b[0])).toMatch(
      /Pay it\.\n\(I was stopped.*taken effect: bank\/pay.*may have taken effect: bank\/wire.*Well\?$/s,
    );
  });
});

test("a run fails if an agent's step does, and no later step would have said so", async () => {
  const { session } = await withClerk({
    policy: [plan([0, "pay"], [1, "thank"])],
    models: { a: [DOWN], b: (request) => (/pay$/.test(lastMessage(request)) ? DOWN : "Thanks.") },
  });
  expect((await session.run()).error.message).toContain("Step 0 of round 1 failed");
});

describe("a session has one conversation", () => {
  test("whichever kinds of agent take turns in it", async () => {
    const { session, requests } = await withClerk({
      policy: [plan([0, "pay"]), plan([1, "say"])],
      models: { a: [PAY, "Receipt 9."], b: (_, at) => `Reply ${at}.` },
    });
    await session.run("Hello.", { agent: "other" });
    await session.run("Pay it.");
    await session.run("Which receipt?", { agent: "other" });
    await session.run("Thanks.", { agent: "other" });
    expect(requests.b[2].messages.slice(-7).map(({ content }) => content)).toEqual([
      ...["Hello.", "Reply 0.", "Pay it.", `Receipt 9.\n\nThese calls had ${PAID}`],
      ...["Which receipt?", "Reply 1.", "Thanks."],
    ]);
    await session.run("And now?");
    for (const request of [requests.policy[1], requests.b[3]]) {
      expect(wholePrompt(request)).toMatch(/Hello.*Receipt 9.*Thanks.*taken effect: bank\/pay/s);
    }
  });

  test("in which an instruction outlasts 30 runs of a conductor", async () => {
    const { session, requests } = await setUp({
      models: { a: ["word ".repeat(400)] },
      conductor: { workflow: "single" },
    });
    await session.run("Never write to customer 17.");
    for (let n = 0; n < 30; n++) await session.run(`Task ${n}.`);
    expect(wholePrompt(requests.a.at(-1))).toContain("Never write to customer 17.");
  });
});

describe("a reply that is cut at the length limit", () => {
  const CUT = { content: "The total is 12", finish_reason: "length" };

  test("is never the answer", async () => {
    const { session } = await setUp({
      policy: [plan([0, "x"])],
      models: { a: [CUT], b: ["1250"] },
    });
    expect((await session.run()).output).toBe("1250");
    const alone = await session.run("Go.", { workers: [0], grade: { answer: "1250" } });
    expect(alone).toMatchObject({
      error: { code: "step_failed", message: expect.stringContaining("max_output_tokens") },
      reward: { score: 0, value: 0.5 },
    });
  });

  test("is marked for a step that sees it", async () => {
    const { session, requests } = await setUp({
      policy: [plan([0, "x"], [1, "y", [0]])],
      models: { a: [CUT], b: ["1250"] },
    });
    await session.run();
    expect(wholePrompt(requests.b[0])).toMatch(/The total is 12\n\n.*cut off/);
  });
});

test("a question goes whole to a worker that has room for it, or the run fails", async () => {
  const question = "word ".repeat(60_000);
  const { session, requests, tenant, agent } = await withClerk({
    models: { a: ["small"], b: ["large"] },
    endpoints: { b: { context_tokens: 128_000 } },
    conductor: { workers: [{ model: "a" }, { agent: "other" }], workflow: "single" },
  });
  expect((await session.run(question)).output).toBe("large");
  expect(lastMessage(requests.b[0])).toBe(question);
  await ok(tenant.put("/v1/agents/agent", { ...agent, workers: [{ model: "a" }] }));
  expect((await session.run(question)).error.message).toContain("context_tokens 32768");
  expect(requests.a).toEqual([]);
});
