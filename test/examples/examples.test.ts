// @module-tag slow
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Baton } from "../../client/index.ts";
import { baton } from "../cli/command.ts";
import { keyIn, launch, ROOT, start } from "../cli/local/baton.ts";
import { scratch } from "../cli/scratch.ts";
import { lastMessage, python } from "../support/agents.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

// Each starts workerd, three MCP servers and its commands, which a busy machine makes slow.
vi.setConfig({ testTimeout: 240_000 });

/** Starts Baton in an example's folder, with a scripted model in place of the local one. */
async function startExample(name, script, env = {}) {
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  const [cwd, home] = [path.join(ROOT, "examples", name), scratch()];
  const state = ["--state", path.join(home, ".baton")];
  const server = start(cwd, ["--endpoint", model.url, "--model", "scripted", ...state], env);
  const client = new Baton({ url: await server.ready(), key: keyIn(home, "tenant") });
  expect(server.output).toContain("Applied baton.jsonc.");
  return { cwd, model, server, client, command: (...args) => baton([...args, ...state], { cwd }) };
}

test("refunds: the order is refunded only once a person approves", async () => {
  const cell = [
    'load_server("shop")',
    'before = shop.get_order(order_id=1001)["status"]',
    'after = shop.refund_order(order_id=1001)["status"]',
    'final_answer(f"{before}, then {after}")',
  ];
  const { command } = await startExample("refunds", [python(cell.join("\n"))]);
  const asked = await command("run", "support", "Order 1001 arrived broken.", "--session", "ada");
  expect([asked.status, asked.stdout]).toEqual([3, ""]);
  expect(asked.stderr).toContain("shop/refund_order needs approval");
  const approved = await command("sessions", "resume", "ada", "--approve");
  expect([approved.status, approved.stdout]).toEqual([0, "delivered, then refunded\n"]);
});

test("triage: a signed delivery gets its issue labelled", async () => {
  const env = { GITHUB_WEBHOOK_SECRET: "only for this test" };
  const cell = 'final_answer(load_server("tracker").label_issue(number=41, label="bug"))';
  const { cwd, model, server, client } = await startExample("triage", [python(cell)], env);
  const [, url] = /takes deliveries at (\S+)/.exec(server.output);
  const sender = launch(process.execPath, ["deliver.js", url], cwd, env);
  await sender.ended;
  const { run } = JSON.parse(sender.output.replace(/^202 /, ""));
  const events = await Array.fromAsync(client.session("issue-41").follow({ run }));
  expect(events.at(-1).output).toBe("Issue 41 is now labelled bug.");
  expect(lastMessage(model.requests[0])).toContain("Title: Crash on start");
});

test("conductor: the writer sees what the clerk read with its tool", async () => {
  const { command } = await startExample("conductor", (request, turn) =>
    [
      'model_id = [0, 1]\nsubtasks = ["Find the city.", "Invite people."]\naccess_list = [[], [0]]',
      python('final_answer(load_server("filesystem").read_text_file(path="shop.json"))'),
      `Come to ${/Galway/.exec(JSON.stringify(request.messages))}!`,
    ].at(turn),
  );
  const { status, stdout, stderr } = await command("run", "manager", "Invite people to the shop.");
  expect([status, stdout]).toEqual([0, "Come to Galway!\n"]);
  expect(stderr).toMatch(/→ step 0, by clerk[\s\S]+→ step 1, by local/);
});
