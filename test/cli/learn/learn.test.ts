import { existsSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { batonForFile, eventually, gate, ok, python, takes } from "../../support/agents.ts";
import { setUpCommand } from "../eval/setup.ts";

const baton = batonForFile();

const LEARN = "learn tasks.jsonl --agent agent --teacher strong";
const ORDERS = { Ada: 11, Bo: 12, Cy: 13 };
const NAMES = Object.keys(ORDERS);
const lines = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
const change = (tool, name) => ({ server: "shop", tool, arguments: { order: ORDERS[name] } });
const inputOf = (tool, name) => `Please ${tool} the order of ${name}`;
const tasksOf = (tool) =>
  NAMES.map((name) => ({
    input: inputOf(tool, name),
    calls: [change(tool, name)],
    setup: { server: "shop", tool: "reset" },
  }));

const shop = [
  { name: "reset", handler: () => "ready" },
  {
    name: "find",
    inputSchema: takes({ name: "string" }),
    annotations: { readOnlyHint: true },
    handler: ({ name }) => ({ number: ORDERS[name] }),
  },
  ...["refund", "cancel"].map((name) => ({
    name,
    inputSchema: takes({ order: "integer" }),
    handler: () => "Done.",
  })),
];

const skillOf = (name, key = "number") => `def ${name}(name: str):
    """Does a ${name.split("_")[0]} of a customer's order.

    Task: ${inputOf(name.split("_")[0], "Zed")}
    ${name}(name="Zed")
    """
    order = shop.find(name=name)["${key}"]
    shop.${name.split("_")[0]}(order=order)
    return f"Done, for \${order}."`;

const shownIn = (request) =>
  [...request.matchAll(/^## Task \d\n\n.* (\w+)$/gm)].map(([, name]) => name);
const tasksBlocks = (request, cell) =>
  shownIn(request)
    .map((name, at) => `### Task ${at + 1}\n${python(cell(name))}`)
    .join("\n\n");
const skillReply = (request, name, key?) =>
  `### Skill\n${python(skillOf(name, key))}\n\n${tasksBlocks(request, (who) => `print(${name}(name="${who}"))`)}`;

/** A scripted teacher, which groups by the task's verb and has `write` answer the rest. */
const teacher =
  (write = skillReply) =>
  ({ messages }) => {
    const request = messages.at(-1).content;
    const [, name, round] = /^# Write the skill (\w+), round (\d)/.exec(request) ?? [];
    if (name)
      return write === skillReply ? write(request, name) : write(request, name, Number(round));
    const tasks = [...request.matchAll(/^(\d+)\. Please (\w+)/gm)];
    return [...Map.groupBy(tasks, ([, , verb]) => verb)]
      .map(([verb, own]) => `${verb}_order: ${own.map(([, number]) => number).join(", ")}`)
      .join("\n");
  };

/** A scripted small model. It can refund if it is shown how, and can never cancel. */
function small({ messages }) {
  const [, verb, name] = /^Please (\w+) the order of (\w+)$/m.exec(
    messages
      .findLast(({ content }) => /^Please /m.test(content))
      .content.split("\n")
      .findLast((line) => line.startsWith("Please ")),
  );
  const prompt = JSON.stringify(messages);
  const skill = /refund_order\w*/.exec(prompt)?.[0];
  if (verb === "refund" && skill) return python(`final_answer(${skill}(name="${name}"))`);
  if (verb !== "refund" || !prompt.includes("shop.refund(order=shop.find")) return "I cannot.";
  return python(`final_answer(shop.refund(order=shop.find(name="${name}")["number"]))`);
}

async function setUp(rows, write?, script = small) {
  const options = { script, servers: { shop }, endpoint: { price: { input: 1, output: 1 } } };
  const made = await setUpCommand(baton, { "tasks.jsonl": lines(rows) }, options, {
    strong: teacher(write),
  });
  const names = async (what) =>
    (await ok(made.tenant.get(`/v1/${what}`))).data.map(({ name }) => name);
  return {
    ...made,
    asked: () => made.requests.strong.map(({ messages }) => messages.at(-1).content),
    report: () => JSON.parse(made.read("learned/agent/report.json")),
    stored: async () =>
      [await names("agents"), await names("skills"), await names("examples")].flat(),
  };
}

test("a skill is mended, kept only where it helps, and live only once it is applied", async () => {
  const look = `### Look\n${python('print(shop.find(name="Bo"))')}`;
  const { cli, asked, report, read, stored, session, model, tenant, folder } = await setUp(
    [...tasksOf("refund"), ...tasksOf("cancel")],
    (request, name, round) =>
      name === "cancel_order" || round === 3
        ? skillReply(request, name)
        : [look, skillReply(request, name, "id")][round - 1],
  );
  await ok(
    tenant.put("/v1/agents/agent", {
      kind: "tools",
      model: "model",
      escalate: { model: "strong" },
      // The copies that it tries have no version 2.
      candidate: { version: 1, share: 0 },
    }),
  );
  const output = await cli(LEARN);
  expect(output).toMatch(/refund_order +skill kept +3 +3 +100.0 +0 of 1 +1 of 1/);
  expect(output).toMatch(/cancel_order +skill dropped +3 +1 +100.0 +- +0 of 1/);
  expect(report().after).toMatchObject({ runs: 2, score: { mean: 0.5 } });
  expect(report().after.cost).toBeGreaterThan(0);

  const [, ...written] = asked();
  expect(written).toHaveLength(4);
  const mend = written.find((request) => request.includes("round 3"));
  for (const part of [
    "shop.find(name: str)",
    "{'number': 12}",
    "KeyError: 'id'",
    "Task 1 came out WRONG",
  ]) {
    expect(mend).toContain(part);
  }
  for (const line of read("learned/agent/set-aside.jsonl").trim().split("\n")) {
    expect(written.join()).not.toContain(JSON.parse(line).input);
  }

  expect(await stored()).toEqual(["agent"]);
  expect(existsSync(path.join(folder, "learned/agent/skills/cancel_order.py"))).toBe(false);
  const paid = model.requests.length;
  await cli(LEARN);
  expect([asked().length, model.requests.length]).toEqual([5, paid]);
  await cli(`${LEARN} --full`);
  expect(report()).toMatchObject({ before: { runs: 2 }, final: { runs: 2, score: { mean: 0.5 } } });

  await cli("apply learned/agent/baton.jsonc");
  expect(await stored()).toEqual(["agent", "refund_order"]);
  expect((await session.run(inputOf("refund", "Cy"))).output).toBe("Done, for $13.");
});

test("a live skill is neither replaced nor missing from the trials", async () => {
  const { cli, tenant, report } = await setUp(tasksOf("refund"));
  const live = { code: skillOf("refund_order"), agents: ["agent"] };
  await ok(tenant.put("/v1/skills/refund_order", live));
  const output = await cli(LEARN, 1);
  expect(output).toContain("No lesson made the agent better");
  expect(output).not.toContain("goes on from there");
  expect(report().kinds).toMatchObject([
    { name: "refund_order_2", before: [{ score: 1 }], kept: false },
  ]);
  expect((await ok(tenant.get("/v1/skills"))).data).toMatchObject([live]);
});

test("after a kill nothing is paid for twice, and what was left is cleared", async () => {
  const [writing, trying] = [gate(), gate()];
  const { cli, start, asked, model, stored, session } = await setUp(
    tasksOf("refund"),
    (request, name) => writing.opened.then(() => skillReply(request, name)),
    (request) =>
      JSON.stringify(request).includes("refund_order")
        ? trying.opened.then(() => small(request))
        : small(request),
  );
  for (const [reached, held] of [
    [() => asked().length === 2, writing],
    [() => model.requests.length === 1, trying],
  ]) {
    const command = start(LEARN);
    await eventually(() => expect(reached()).toBe(true));
    await command.stop("SIGKILL");
    held.open();
  }
  expect(await stored()).toContain("refund_order");
  expect((await session.run(inputOf("refund", "Cy"))).output).toBe("I cannot.");
  expect(await cli(LEARN)).toContain("Kept 1 lesson");
  expect([asked().length, model.requests.length]).toEqual([2, 3]);
  expect(await stored()).toEqual(["agent"]);
});

test("past runs are checked by their changes, under an evaluation's rules, and no end user's is used", async () => {
  const runOf = (name, fields?) => ({
    run: name,
    input: inputOf("refund", name),
    user: null,
    score: null,
    answer: "Refunded.",
    messages: [],
    calls: [
      {
        server: "shop",
        tool: "find",
        arguments: { name },
        read_only: true,
        result: { number: ORDERS[name] },
      },
      { ...change("refund", name), result: "Done." },
    ],
    ...fields,
  });
  const runs = [
    ...NAMES.map((name) => runOf(name)),
    runOf("Private", { user: "u1" }),
    runOf("Botched redacted_0123abcd", { score: 0 }),
  ];
  const { cli, asked, mcp, read, stored } = await setUp(runs, (request) =>
    tasksBlocks(request, (name) => `print(shop.refund(order=shop.find(name="${name}")["number"]))`),
  );
  expect(await cli(LEARN, 1)).toContain("The runs would share what it changes");
  expect(mcp.shop.calls.map(({ name }) => name)).toEqual(["find"]);

  const output = await cli(`${LEARN} --setup shop/reset`);
  expect(output).toContain("Left out 1 run of end users");
  expect(output).toContain("made-up values from redaction in 1 run");
  expect(output).toMatch(/refund_order +examples kept/);
  expect(asked().join() + read("learned/agent/baton.jsonc")).not.toMatch(/Private|Botched/);
  expect(await stored()).toEqual(["agent"]);
  const evaluate = "eval learned/agent/set-aside.jsonl --agent agent";
  expect(await cli(evaluate)).toMatch(/^agent +0.0/m);
  await cli("apply learned/agent/baton.jsonc");
  expect(await stored()).toHaveLength(3);
  expect(await cli(evaluate)).toMatch(/^agent +100.0/m);
});

test("runs are fetched from the server once, so that a later one costs no new request", async () => {
  const { cli, asked, session, tenant } = await setUp([], undefined, ({ messages }) =>
    python(`final_answer(shop.refund(order=${ORDERS[messages.at(-1).content.split(" ").at(-1)]}))`),
  );
  const run = (name, user?) =>
    ok(
      tenant.post(`/v1/sessions/${name}/runs`, {
        agent: "agent",
        input: inputOf("refund", name),
        user,
      }),
    );
  await Promise.all([run("Ada"), run("Bo"), run("Cy", "u1")]);
  await eventually(async () =>
    expect((await ok(tenant.get("/v1/runs?status=completed"))).data).toHaveLength(3),
  );
  const line =
    "learn --from agent --since 1h --agent agent --teacher strong --independent --stop-after writing";
  const output = await cli(line);
  expect(output).toMatch(/refund_order +1 +100.0/);
  expect(output).toContain("Left out 1 run of end users. Their data is theirs alone.");
  await session.run(inputOf("cancel", "Ada"));
  expect(await cli(line)).toContain("Going on with the runs in");
  expect(await cli(`${line} --until 30m`, 1)).toContain("No run of agent was found");
  expect(await cli(line.replace("--from agent", "--from other"), 1)).toContain(
    "No run of other was found",
  );
  expect(asked()).toHaveLength(2);
  expect(asked().join()).not.toContain("Cy");
});

test("a kind that the teacher fails is asked for again, and a skill that is refused goes back to it", async () => {
  let down = true;
  const { cli, asked, model } = await setUp(
    [...tasksOf("refund"), ...tasksOf("cancel")],
    (request, name, round) => {
      if (name === "cancel_order") return down ? { status: 400 } : skillReply(request, name);
      return round === 1 ? skillReply(request, "other_name") : "DONE";
    },
  );
  const output = await cli(`${LEARN} --stop-after writing`);
  expect(output).toContain("1 kind lacked a reply");
  expect(output).toContain('no usable reply. Endpoint "strong"');
  expect(output).toMatch(/refund_order has no lesson\..* defines no function named refund_order/);
  expect(asked().join()).toContain("defines no function named refund_order");
  down = false;
  expect(await cli(`${LEARN} --stop-after writing`)).toMatch(/cancel_order +1 +100.0/);
  expect([asked().length, model.requests.length]).toEqual([5, 0]);
});
