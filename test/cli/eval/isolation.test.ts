import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { batonForFile, gate, ok, python, takes } from "../../support/agents.ts";
import { setUpCommand } from "./setup.ts";

const baton = batonForFile();

const call = (tool, order?) => ({ server: "shop", tool, arguments: order && { order } });
const linesOf = (fields) =>
  [1, 2].map((n) => JSON.stringify({ input: `Refund order ${n}`, ...fields(n) })).join("\n");

/** A shop that refuses a second refund, two like agents that ask for it, and one that only says so. */
async function setUp(fields, { worldOf = (_meta) => "shared", beforeRefund = () => {} } = {}) {
  const worlds = new Map();
  const refunded = (meta) => worlds.get(worldOf(meta)) ?? [];
  const inputSchema = takes({ order: "integer" });
  const shop = [
    { name: "reset", handler: (_, { meta }) => worlds.delete(worldOf(meta)) },
    {
      name: "refund",
      inputSchema,
      async handler({ order }, { meta }) {
        await beforeRefund();
        if (refunded(meta).includes(order)) throw new Error("It was refunded before.");
        worlds.set(worldOf(meta), [...refunded(meta), order]);
        return "Done.";
      },
    },
    {
      name: "is_refunded",
      inputSchema,
      annotations: { readOnlyHint: true },
      handler: ({ order }, { meta }) => refunded(meta).includes(order),
    },
  ];
  const script = ({ messages }) => {
    const [, order] = /Refund order (\d)/.exec(JSON.stringify(messages));
    return python(`shop.refund(order=${order})\nfinal_answer("Refunded")`);
  };
  const files = { "tasks.jsonl": linesOf(fields) };
  const options = { script, servers: { shop } };
  const made = await setUpCommand(baton, files, options, { liar: () => "Refunded." });
  await ok(made.tenant.put("/v1/agents/twin", { kind: "tools", model: "model" }));
  await ok(made.tenant.put("/v1/agents/liar", { kind: "tools", model: "liar" }));
  const scores = () => made.report().agents.map(({ score }) => score.mean);
  return { ...made, scores, worlds };
}

test("runs that would share a change stop before it, and take turns once a setup resets it", async () => {
  const verify = (order) => ({ verify: call("is_refunded", order) });
  const { cli, mcp, folder, scores } = await setUp(verify);
  const line = "eval --agent agent twin liar";
  expect(await cli(line, 1)).toMatch(/shop\/refund.*"setup".*--independent.*readOnlyHint/s);
  expect(mcp.shop.calls.map(({ name }) => name)).not.toContain("refund");

  const tasks = linesOf((order) => ({ ...verify(order), setup: call("reset") }));
  writeFileSync(path.join(folder, "tasks.jsonl"), tasks);
  expect(await cli(line)).toContain("one at a time");
  expect(scores()).toEqual([1, 1, 0]);
});

test("--independent runs side by side, each in its own world", async () => {
  const { opened, open } = gate();
  let waiting = 0;
  const { cli, scores, worlds } = await setUp(
    (order) => ({ calls: [call("refund", order)], setup: call("reset") }),
    {
      worldOf: (meta) => meta["baton/episode"],
      beforeRefund: () => (++waiting === 4 ? open() : opened),
    },
  );
  await cli("eval --agent agent liar --repeat 2 --independent");
  expect([scores(), worlds.size]).toEqual([[1, 0], 4]);
});

test("a run's time is from the end of its setup to the start of its verification", async () => {
  const { cli, tenant, report } = await setUp((order) => ({
    setup: call("reset"),
    verify: call("is_refunded", order),
  }));
  await cli("eval --agent agent --limit 1");
  const [{ session, seconds }] = report().runs;
  const { data } = await ok(tenant.get(`/v1/sessions/${session}/events`));
  const at = (type) => Date.parse(data.find((event) => event.type === type).at);
  expect(seconds).toBe((at("verify.called") - at("setup.returned")) / 1000);
});

test("a change is not graded by the reply, and no claim of one is exported", async () => {
  const { cli, worlds } = await setUp(() => ({ answer: "Refunded", setup: call("reset") }));
  expect(await cli("eval --agent liar agent --independent", 1)).toContain(
    "A task that changes something is graded by what it did",
  );
  expect(worlds.size).toBe(0);
  expect(await cli("export evals/tasks", 1)).toContain("No run");
});

test("a call that is denied stops nothing, and one that is approved does", async () => {
  const { cli, tenant, worlds } = await setUp((order) => ({ calls: [call("refund", order)] }));
  const careful = { kind: "tools", model: "model", approve: ["shop/refund"], max_turns: 1 };
  await ok(tenant.put("/v1/agents/careful", careful));
  expect(await cli("eval --agent careful")).toContain("In 2 runs, a call was denied");
  expect(await cli("eval --agent careful --approve", 1)).toContain("shop/refund");
  expect(worlds.size).toBe(0);
});

test("--assume-read-only lets an unmarked tool through, and its results count only with it", async () => {
  const { cli, scores } = await setUp(() => ({ answer: "Refunded" }));
  await cli("eval --agent agent --assume-read-only");
  expect(scores()).toEqual([1]);
  expect(await cli("eval --agent agent", 1)).toContain("--assume-read-only");
});
