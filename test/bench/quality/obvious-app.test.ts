import { expect, onTestFinished, test } from "vitest";
import { runObviousApp } from "../../../bench/quality/obvious-app.ts";
import type { ListedTool } from "../../../bench/quality/suite.ts";
import { type ScriptedReply, startScriptedModel } from "../../support/scripted-model.ts";

const inputSchema = {
  type: "object",
  properties: { id: { type: "integer" }, note: { type: "string" } },
  required: ["id"],
};
const REFUND = { name: "refund", description: "Refunds an order.", inputSchema };
const READ = { ...REFUND, name: "read", annotations: { readOnlyHint: true } };
const call = (name: string, input: object) => ({ tool_calls: [{ name, arguments: input }] });

async function run(script: (string | ScriptedReply)[], tools: ListedTool[] = [REFUND, READ]) {
  const model = await startScriptedModel(script.map(withRole));
  onTestFinished(model.close);
  const calls: unknown[] = [];
  const error = await runObviousApp({
    suite: { now: "2023-11-30T00:00:00Z", instructions: "Be kind." },
    task: { input: "Refund order 7.", servers: [{ name: "shop", description: "", tools }] },
    sandbox: { call: (_server, tool, input) => ({ calls: calls.push([tool, input]) }) },
    endpoint: { base_url: model.url, model: "scripted" },
    modelCalls: 5,
    search: async (_query, limit) =>
      tools.slice(-limit).map(({ name }) => ({ server: "shop", tool: name })),
  });
  const results = model.requests.at(-1)?.messages.filter(({ role }) => role === "tool");
  return {
    error,
    calls,
    requests: model.requests,
    results: results?.map(({ content }) => content),
  };
}

/** OpenAI's client wants a reply to say whose it is. */
function withRole(reply: string | ScriptedReply): ScriptedReply {
  if (typeof reply !== "string") return { ...reply, chunks: [{ role: "assistant" }] };
  return { chunks: [{ role: "assistant" }, reply] };
}

test("the app feeds back a wrong argument, and leaves out a null", async () => {
  const { calls, results, requests } = await run([
    call("refund", { id: "seven", why: "" }),
    call("refund", { id: 7, note: null }),
    "Refunded.",
  ]);
  expect(calls).toEqual([["refund", { id: 7 }]]);
  expect(results).toEqual([
    expect.stringMatching(/no parameter "why".*id: .*"integer"/),
    '{"calls":1}',
  ]);
  expect(requests[0]?.messages[0]?.content).toMatch(/Thursday, 2023-11-30\.\nBe kind\.$/);
});

test("the app reads again, but changes nothing twice, and then asks for the answer", async () => {
  const both = (name: string) => ({
    tool_calls: [...call("read", { id: 7 }).tool_calls, ...call(name, { id: 8 }).tool_calls],
  });
  const { calls, requests } = await run([both("read"), both("refund"), call("refund", { id: 8 })]);
  expect(calls.map((one) => (one as string[])[0])).toEqual(["read", "read", "read", "refund"]);
  expect(requests.map(({ tools }) => Boolean(tools))).toEqual([true, true, true, false]);
});

test("the app stops at its cap on model calls", async () => {
  const { calls, requests } = await run([1, 2, 3, 4, 5, 6].map((id) => call("refund", { id })));
  expect([calls.length, requests.length]).toEqual([4, 5]);
});

test("the app shows all of 27 tools, and five searched ones of more", async () => {
  const tools = (length: number) =>
    Array.from({ length }, (_, at) => ({ ...REFUND, name: `t${at}` }));
  expect((await run(["No."], tools(27))).requests[0]?.tools).toHaveLength(27);
  const [searched] = (await run(["No."], tools(28))).requests;
  expect(searched?.tools?.map((tool) => tool.function.name).join()).toBe("t23,t24,t25,t26,t27");
});

test("a full context is the app's failure, and any other error is the benchmark's", async () => {
  const refusal = (type: string) => [
    { status: 400, body: { error: { type, message: "Refused" } } },
  ];
  expect((await run(refusal("exceed_context_size_error"))).error).toBe("exceed_context_size_error");
  await expect(run(refusal("invalid_request_error"))).rejects.toThrow("Refused");
});
