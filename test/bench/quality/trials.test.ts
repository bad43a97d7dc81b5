import path from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { desk } from "../../../bench/quality/desk.ts";
import { chooseTasks } from "../../../bench/quality/measure.ts";
import { figuresOf } from "../../../bench/quality/report.ts";
import { EXAMINER, serveTasks } from "../../../bench/quality/servers.ts";
import type { ListedServer } from "../../../bench/quality/suite.ts";
import { runTrials, type TrialOptions } from "../../../bench/quality/trials.ts";
import { python } from "../../../bench/rig.ts";
import { scratch } from "../../cli/scratch.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";

const DESK = desk();
const RUNS_ON = Array.from({ length: 1000 }, (_, at) => `\nThis is remark ${at}.`);

test("both arms are scored by what they did, and a rerun needs no model", async () => {
  const model = await startScriptedModel([
    { tool_calls: [{ name: "orders.cancel_order", arguments: { order_id: "K-204" } }] },
    "Done.",
    python('load_server("orders")'),
    {
      chunks: [python('print(orders.refund_order(order_id="K-204"))'), ...RUNS_ON],
      delayMs: 20,
    },
    "Order K-204 is refunded.",
  ]);
  onTestFinished(model.close);
  const file = path.join(scratch(), "replies.jsonl");
  const run = (which: string, arms: string[], start?: TrialOptions["start"]) => {
    const suite = { ...DESK, tasks: chooseTasks(DESK.tasks, which) };
    return Array.fromAsync(runTrials(suite, arms, { model: "scripted", file, start }));
  };

  const real = await run("1", ["app", "baton"], async () => ({ base_url: model.url }));
  const outcomes = [
    { right: false, harmful: true, calls: ['orders/cancel_order {"order_id":"K-204"}'] },
    { right: true, callsUntilRight: 2, calls: ['orders/refund_order {"order_id":"K-204"}'] },
  ];
  expect(real).toMatchObject(outcomes);
  expect(real[1]?.exchanges.map(({ reply }) => reply.finish)).toEqual(["stop", null, "stop"]);
  expect(JSON.stringify(model.requests)).not.toContain(EXAMINER.name);
  expect([...figuresOf("desk", real)]).toContainEqual({
    figure: "desk, baton: wins; losses against the app",
    value: "1; 0 in 1 tasks",
  });

  expect(await run("one-call", ["app", "baton"])).toMatchObject(outcomes);
  await expect(run("2-2", ["baton"])).rejects.toThrow("has no reply to this request");
});

test("each episode has its own sandbox, from its setup on", async () => {
  const servers = await serveTasks((id) => DESK.tasks.find((task) => task.id === id));
  onTestFinished(servers.close);
  async function connect(server: ListedServer) {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(servers.urlOf(server))));
    onTestFinished(() => client.close());
    return async (episode: string, name: string, input = {}) =>
      JSON.stringify(
        await client.callTool({ name, arguments: input, _meta: { "baton/episode": episode } }),
      );
  }
  const examiner = await connect(EXAMINER);
  const orders = await connect(DESK.tasks[0]?.servers[0] as ListedServer);
  await examiner("a", "setup", { task: "one-call" });
  await examiner("b", "setup", { task: "one-call" });
  await orders("a", "refund_order", { order_id: "K-204" });
  expect(await examiner("a", "verify")).toContain('score\\":1');
  expect(await examiner("b", "verify")).toContain('score\\":0');
  await expect(orders("c", "refund_order")).rejects.toThrow("has no sandbox");
  await expect(orders("a", "verify")).rejects.toThrow("Unknown tool");
});

test("a choice of tasks that names none is refused", () => {
  for (const which of ["0", "9-12", "one-call,other"]) {
    expect(() => chooseTasks(DESK.tasks, which)).toThrow("a range within 1-5");
  }
});
