import { expect, test } from "vitest";
import * as z from "zod";
import { Baton } from "../../../client/index.ts";
import { readOutput } from "../../../src/runs/output/typed-output.ts";
import { OUTPUT_WORDS } from "../../../src/runs/output/wording.ts";
import { batonForFile, lastMessage, ok, python, setUpAgent } from "../../support/agents.ts";

const baton = batonForFile();
const TOTAL = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
const PROSE = "Sure! The total is 12.";
const CONSTRAINED = { constrained_decoding: "llama.cpp" };

test.for([
  ['{"total": 12345678901234567890.10}', '{"total":12345678901234567890.10}'],
  ['Here it is [1]:\r\n```json\r\n{"total": 12}\r\n```\r\nAnything else?', '{"total":12}'],
  ["{'total': 12, 'paid': True,}", '{"total":12,"paid":true}'],
  ['{"total": "12"}', /At \$\.total: The type "string"/],
  ['{"total": 1} or {"total": 2}', /several/],
  ['{"all": [{"total": 1}, {"tot', /cannot be read/],
  ['{"order": {"total": 1}}', /required property "total"/],
  [PROSE, /no JSON/],
])("reads %j", ([text, expected]) => {
  const reading = readOutput(OUTPUT_WORDS, TOTAL, text);
  if (typeof expected === "string") expect(JSON.stringify(reading.value)).toBe(expected);
  else expect(reading.fault).toMatch(expected);
});

test("a string that Python gave is not read again, and one that the model wrote is", () => {
  const read = (text, isValue) => readOutput(OUTPUT_WORDS, { type: "string" }, text, isValue).value;
  expect([read('"a"', true), read('"a"', false), read("12", false)]).toEqual(['"a"', "a", "12"]);
});

test.for(["code", "json"])(
  "a misfit goes back, and only that turn is constrained: %s",
  async (calling) => {
    const { model, session } = await setUpAgent(baton, {
      script: [PROSE, '{"total": 12}'],
      agent: { calling, output_schema: TOTAL, ask_user: true },
      endpoint: CONSTRAINED,
    });
    expect((await session.run()).output).toEqual({ total: 12 });
    const [first, second] = model.requests;
    expect(lastMessage(first)).toContain(JSON.stringify(TOTAL));
    expect([first.grammar, Boolean(first.tools)]).toEqual([undefined, calling === "json"]);
    expect(lastMessage(second)).toContain("It holds no JSON.");
    expect([second.grammar, second.tools]).toEqual([expect.stringContaining("total"), undefined]);
  },
);

test("Python may put its own answer right, and the client knows the type", async () => {
  const { tenant, model } = await setUpAgent(baton, {
    script: [
      python('x = "12"\nfinal_answer({"total": x})'),
      python('final_answer({"total": int(x)})'),
    ],
    agent: { output_schema: { type: "array" } },
    endpoint: CONSTRAINED,
  });
  const session = new Baton({ url: baton.url, key: tenant.key }).session("typed");
  const output_schema = z.object({ total: z.number() });
  const run = await session.run({ agent: "agent", input: "Add.", output_schema });
  expect(run.status === "completed" && run.output.total).toBe(12);
  expect(model.requests.map(({ grammar }) => grammar)).toEqual([undefined, undefined]);
});

test("a model that never fits fails the run, and a bad schema starts none", async () => {
  const { tenant, model, session } = await setUpAgent(baton, { script: [PROSE] });
  const run = await session.run("Add.", { output_schema: TOTAL });
  expect([run.output, run.error.code, model.requests.length]).toEqual([null, "invalid_output", 4]);
  for (const output_schema of [{ type: "money" }, { description: "x".repeat(64_000) }]) {
    const saved = await tenant.put("/v1/agents/a", {
      kind: "tools",
      model: "model",
      output_schema,
    });
    for (const { status, body } of [saved, await session.post("Add.", { output_schema })]) {
      expect([status, body.error.message]).toEqual([400, expect.stringContaining("output_schema")]);
    }
  }
});

test("a conductor's answer is rewritten by a model, and its agent does not run again", async () => {
  const { tenant, model, session } = await setUpAgent(baton, {
    script: [PROSE, "12", '{"total": 12}', PROSE],
    endpoint: CONSTRAINED,
  });
  const lead = { kind: "conductor", model: "model", workflow: "single", output_schema: TOTAL };
  await ok(tenant.put("/v1/agents/lead", { ...lead, workers: [{ agent: "agent" }] }));
  expect((await session.run("Add.", { agent: "lead" })).output).toEqual({ total: 12 });
  expect(lastMessage(model.requests[0])).toContain(JSON.stringify(TOTAL));
  expect(model.requests.map(({ grammar }) => Boolean(grammar))).toEqual([false, true, true]);
  expect(await session.events("child.started")).toHaveLength(1);
  expect((await session.run("Add.", { agent: "lead" })).error.code).toBe("invalid_output");
});

test("response_format gives JSON or an error, and never prose", async () => {
  const { tenant } = await setUpAgent(baton, {
    script: [PROSE, '```json\n{"total": 12.50}\n```', "yes", python('ask_user("Why?")'), PROSE],
  });
  const ask = (type, schema) =>
    tenant.post("/v1/chat/completions", {
      model: "agent",
      messages: [{ role: "user", content: "Add." }],
      response_format: { type, json_schema: schema && { name: "x", strict: true, schema } },
    });
  const content = async (reply) => (await ok(reply)).choices[0].message.content;
  expect(await content(ask("json_schema", TOTAL))).toBe('{"total":12.50}');
  expect(await content(ask("json_schema", { enum: ["yes", "no"] }))).toBe('"yes"');
  expect((await ask("json_object")).body.error.message).toMatch(/^Why\?/);
  expect(await ask("json_object")).toMatchObject({
    status: 424,
    body: { error: { code: "invalid_output" } },
  });
  expect((await ask("json_schema", { type: 1 })).body.error.message).toMatch(/^response_format/);
  expect((await ask("json_schema")).body.error.message).toMatch(/schema: this is missing/);
});
