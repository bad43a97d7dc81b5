import { describe, expect, test } from "vitest";
import { eventsOf, eventually, gate, ok } from "../support/agents.ts";
import {
  ACCEPT,
  DOWN,
  lastMessage,
  plan,
  signs,
  subtaskOf,
  useConductors,
  wholePrompt,
} from "./setup.ts";

const { setUp } = useConductors();
const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });

describe("a workflow", () => {
  test("shows each worker the question, its subtask and its access list, and nothing else", async () => {
    const { session, requests } = await setUp({
      policy: [
        `Secret reasoning.\n${plan([0, "one"], [1, "two"], [1, "three", [0]], [0, "four", ["all"]])}`,
      ],
      conductor: { workers: [{ model: "a", instructions: "Be brief." }, { model: "b" }] },
    });
    const run = await session.run("Why?");

    expect(run).toMatchObject({
      status: "completed",
      output: "a did four",
      usage: { model_calls: 5 },
    });
    const sent = (subtask) =>
      [...requests.a, ...requests.b].find((request) => subtaskOf(request) === subtask).messages;
    const first = [user("Why?\n\nYour subtask: one"), assistant("a did one")];
    expect(sent("two")).toEqual([user("Why?\n\nYour subtask: two")]);
    expect(sent("three")).toEqual([...first, user("Your subtask: three")]);
    expect(sent("four")).toEqual([
      { role: "system", content: "Be brief." },
      ...first,
      ...[user("Your subtask: two"), assistant("b did two")],
      ...[user("Your subtask: three"), assistant("b did three")],
      user("Your subtask: four"),
    ]);

    const [planned] = await session.events("workflow.planned");
    expect(planned.steps.map((step) => step.access)).toEqual([[], [], [0], [0, 1, 2]]);
    const started = await session.events("step.started");
    expect(started.map(({ messages }) => messages)).toEqual(
      ["one", "two", "three", "four"].map(sent),
    );
    expect(started.at(-1)).toMatchObject({ round: 1, step: 3, worker: 0, model: "a", final: true });
  });

  test("starts a step when what it sees is done, whatever else is still running", async () => {
    const slow = gate();
    const { session, requests } = await setUp({
      policy: [plan([0, "slow"], [1, "quick"], [1, "next", [1]], [1, "last", ["all"]])],
      models: { a: () => slow.opened.then(() => "late"), b: signs("b") },
    });
    const run = await session.start();
    await eventually(async () => expect(await session.events("step.finished")).toHaveLength(2));
    expect(requests.b.map(subtaskOf)).toEqual(["quick", "next"]);
    slow.open();
    expect((await session.reaches(run, "completed")).output).toBe("b did last");
  });

  test("streams the final step's text, without its reasoning", async () => {
    const { session } = await setUp({
      policy: [plan([0, "draft"], [1, "finish", [0]])],
      models: {
        a: ["<think>private</think>rough"],
        b: [{ chunks: ["<think>hm</think>", "The ", "end"], delayMs: 5 }],
      },
    });
    const body = { agent: "agent", input: "Go." };
    const events = await Array.fromAsync(eventsOf(await session.stream("/runs", { body })));
    const final = events.find((event) => event.final);
    const deltas = events.filter(
      (event) => event.type === "model.delta" && event.step === final.step,
    );
    expect(deltas.map((delta) => delta.text).join("")).toBe("The end");
    expect(final.messages[1]).toEqual(assistant("rough"));
    expect(events.at(-1)).toMatchObject({ type: "run.completed", output: "The end" });
  });

  test("clips a long reply visibly, for the worker with a small window alone", async () => {
    const long = `START ${"word ".repeat(6000)}END`;
    const { session, requests } = await setUp({
      policy: [plan([0, "write"], [1, "read", [0]], [0, "read", [0]])],
      models: { a: [long, "fine"], b: ["fine"] },
      endpoints: { b: { context_tokens: 1000 } },
    });
    await session.run("Why?");
    expect(requests.a[1].messages[1].content).toBe(long);
    const [question, reply, subtask] = requests.b[0].messages.map(({ content }) => content);
    expect([question, subtask]).toEqual(["Why?\n\nYour subtask: write", "Your subtask: read"]);
    expect(reply).toMatch(/^START .*clipped: 30009 characters.* END$/s);
    expect(reply.length).toBeLessThan(3000);
  });

  test("gives the policy and the workers the conversation before a follow-up", async () => {
    const { session, requests } = await setUp({
      policy: [plan([0, "say"])],
      models: { a: ["Oslo", "700,000"] },
    });
    await session.run("Norway's capital?");
    await session.run("How many live there?");
    expect(lastMessage(requests.policy[1])).toMatch(
      /Norway's capital\?.*Oslo.*How many live there\?$/s,
    );
    expect(requests.policy[1].messages[0]).toEqual(requests.policy[0].messages[0]);
    expect(requests.a[1].messages).toEqual([
      user("Norway's capital?"),
      assistant("Oslo"),
      user("How many live there?\n\nYour subtask: say"),
    ]);
  });

  test("numbers a narrowed pool from 0 again", async () => {
    const { session, requests } = await setUp({
      policy: [plan([2, "x"]), plan([0, "x"])],
      models: { a: signs("a"), b: signs("b"), c: signs("c") },
      endpoints: {
        a: { description: "Adds." },
        b: { description: "Bakes." },
        c: { description: "Counts." },
      },
    });
    expect((await session.run("Go.", { workers: [2, 0] })).output).toBe("c did x");
    expect(requests.policy[0].messages[0].content).toMatch(/\n0: Counts.\n1: Adds.$/);
    expect(lastMessage(requests.policy[1])).toContain("unknown worker 2");
  });
});

describe("a bad plan", () => {
  test("is repaired once the policy is told the cause", async () => {
    const bad = plan([0, "x", [1]], [1, "y"]);
    const { session, requests } = await setUp({ policy: [bad, plan([1, "y"])] });
    expect((await session.run()).output).toBe("b did y");
    const [first, second] = requests.policy;
    expect(second.messages.slice(0, -1)).toEqual([...first.messages, assistant(bad)]);
    expect(lastMessage(second)).toContain("names step 1, which is not an earlier step");
    expect(await session.events("workflow.rejected")).toMatchObject([
      { error: { code: "invalid_plan" } },
    ]);
  });

  test("fails the run after two repairs, and a cut reply is never run", async () => {
    const cut = { content: plan([0, "x"]), finish_reason: "length" };
    const { session, requests } = await setUp({ policy: [cut, cut, "It is 4."] });
    const { error } = await session.run();
    expect(error).toEqual({
      code: "invalid_plan",
      message: expect.stringContaining("model_id is missing"),
    });
    expect([requests.policy.length, requests.a.length]).toEqual([3, 0]);
  });

  test("is ruled out by a grammar where the endpoint takes one", async () => {
    const endpoints = {
      policy: { constrained_decoding: "llama.cpp" },
      a: { constrained_decoding: "llama.cpp" },
    };
    const { session, requests } = await setUp({ policy: [plan([0, "x"])], endpoints });
    await session.run();
    expect(requests.policy[0].grammar).toContain('worker ::= ("0" | "1")');
    expect(requests.a[0].grammar).toBeUndefined();
  });
});

describe("a review", () => {
  test('plans another round, in which only "all" shows the answer before, until it accepts', async () => {
    const { session, requests } = await setUp({
      policy: [plan([0, "try"]), plan([0, "afresh"], [1, "mend", ["all"]]), ACCEPT],
      conductor: { max_rounds: 5 },
    });
    expect((await session.run()).output).toBe("b did mend");
    expect(requests.policy.slice(1).map(lastMessage)).toEqual([
      expect.stringContaining("a did try"),
      expect.stringContaining("b did mend"),
    ]);
    expect(wholePrompt(requests.a[1])).not.toContain("a did try");
    expect(wholePrompt(requests.b[0])).toMatch(/a did try.*a did afresh/s);
  });

  test("stops at max_rounds", async () => {
    const { session, requests } = await setUp({
      policy: [plan([0, "again"])],
      conductor: { max_rounds: 3 },
    });
    expect((await session.run()).status).toBe("completed");
    expect([requests.policy.length, requests.a.length]).toEqual([3, 3]);
  });

  test.each([
    ["invalid_plan", "Looks fine."],
    ["endpoint_rejected", DOWN],
  ])("that ends in %s leaves the answer standing", async (code, reply) => {
    const { session } = await setUp({
      policy: [plan([0, "try"]), reply],
      conductor: { max_rounds: 2 },
    });
    expect(await session.run()).toMatchObject({ status: "completed", output: "a did try" });
    expect((await session.events("workflow.rejected")).at(-1)).toMatchObject({
      round: 2,
      error: { code },
    });
  });
});

describe("an external policy", () => {
  const reply = (session, run, text) =>
    ok(session.resume(run, { id: run.waiting_for[0].id, reply: text }));

  test("gets the prompts of serving, each beginning with the last and its reply", async () => {
    const replies = [`<think>hm</think>\n${plan([0, "try"])} \n`, plan([1, "mend", "all"]), ACCEPT];
    const served = await setUp({ policy: replies, conductor: { max_rounds: 3 } });
    await served.session.run("Why?");
    const { session, requests } = await setUp({ conductor: { max_rounds: 3 } });

    let run = await session.run("Why?", { policy: "external" });
    let before = [];
    for (const [round, text] of replies.entries()) {
      const { messages } = run.waiting_for[0];
      expect(messages).toEqual(served.requests.policy[round].messages);
      expect(messages.slice(0, before.length)).toEqual(before);
      before = [...messages, assistant(text)];
      run = await reply(session, run, text);
    }
    expect(run).toMatchObject({
      status: "completed",
      output: "b did mend",
      usage: { model_calls: 2 },
    });
    expect([requests.policy.length, requests.a.length]).toEqual([0, 1]);
  });

  test.each([
    ["invalid_plan", ["no plan"]],
    ["invalid_plan", [plan([0, "try"]), "no plan"]],
    ["step_failed", [plan([1, "down"], [0, "last", "all"])]],
  ])("gets no repair and no other worker: %s after %j", async (code, replies) => {
    const { session } = await setUp({
      models: { a: signs("a"), b: [DOWN] },
      conductor: { max_rounds: 2 },
    });
    let run = await session.run("Why?", { policy: "external" });
    for (const text of replies) run = await reply(session, run, text);
    expect(run).toMatchObject({ status: "failed", error: { code } });
    expect(run.usage.model_calls).toBe(replies.length - 1);
  });
});

describe("a fixed workflow", () => {
  const own = [
    { worker: 1, subtask: "draft" },
    { worker: 0, subtask: "edit", access: "all" },
  ];

  test.each([
    ["single", undefined, ["a"], [[]]],
    ["single", [1], ["b"], [[]]],
    ["self_reflection", undefined, ["a", "a", "a"], [[], [0], [0, 1]]],
    ["mixture_of_agents", undefined, ["a", "b", "a"], [[], [], [0, 1]]],
    ["mixture_of_agents", [1], ["b", "b"], [[], [0]]],
    [own, undefined, ["b", "a"], [[], [0]]],
    [own, [1, 0], ["b", "a"], [[], [0]]],
    [own, [1], ["b", "b"], [[], [0]]],
  ])(
    "%j with the workers %j runs without the policy",
    async (workflow, workers, models, access) => {
      const { session, requests } = await setUp({ conductor: { workflow } });
      const run = await session.run("Why?", { workers });
      expect(run.output).toMatch(`${models.at(-1)} did `);
      expect((await session.events("step.started")).map((event) => event.model)).toEqual(models);
      expect(
        (await session.events("workflow.planned"))[0].steps.map((step) => step.access),
      ).toEqual(access);
      expect(requests.policy).toEqual([]);
    },
  );

  test("router passes the question as it is to the one worker that the policy picks", async () => {
    const policy = ["model_id = [0, 1]", "The second.\nmodel_id = [1]"];
    const { session, requests } = await setUp({ policy, conductor: { workflow: "router" } });
    expect((await session.run("Why?")).output).toBe("b did Why?");
    expect(requests.b[0].messages).toEqual([user("Why?")]);
  });

  test("is refused with its cause when it could not run", async () => {
    const { tenant, agent } = await setUp({});
    const step = { worker: 0, subtask: "x" };
    for (const [fields, cause] of [
      [{ workflow: "moa" }, /workflow: .*mixture_of_agents/],
      [{ workflow: [] }, /workflow: give 1 to 64/],
      [{ workflow: Array(65).fill(step) }, /workflow: .*64/],
      [{ workflow: [{ worker: 0 }] }, /subtask: this is missing/],
      [{ workflow: [{ ...step, worker: 2 }] }, /workflow\[0\].worker: there is no worker 2/],
      [
        { workflow: [step, { ...step, access: [1] }] },
        /workflow\[1\].access: step 1 cannot see step 1/,
      ],
      [{ workflow: "single", max_rounds: 2 }, /max_rounds: a fixed workflow has one round/],
    ]) {
      const { status, body } = await tenant.put("/v1/agents/agent", { ...agent, ...fields });
      expect([status, body.error?.message]).toEqual([400, expect.stringMatching(cause)]);
    }
    await ok(tenant.put("/v1/agents/agent", { ...agent, workflow: Array(64).fill(step) }));
  });
});
