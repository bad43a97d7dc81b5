import { text as bodyOf } from "node:stream/consumers";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Baton, Numeral } from "../../client/index.ts";
import { plan } from "../conductor/setup.ts";
import {
  batonForFile,
  eventually,
  lastMessage,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../support/agents.ts";
import { jsonObjectText } from "../support/json-texts.ts";
import { serveOnLoopback } from "../support/loopback.ts";

const baton = batonForFile();
const HARD = '{"30":9007199254740993,"10":12345678901234567.89,"__proto__":[1.0,"\\ud800"]}';
const textBlock = (text: string) => JSON.stringify({ type: "text", text });
const TYPED = {
  type: "object",
  properties: {
    id: { type: "integer", maximum: 2 ** 63 },
    amount: { type: "number" },
    text: { type: "string" },
    file: { type: "string", contentEncoding: "base64" },
    lines: { type: "array", items: { properties: { units: { type: "integer" } } } },
  },
};
const IN_RESULT = {
  type: "object",
  properties: { result: { type: "array", items: { type: "integer" } } },
};

/** A scripted model that runs what follows "Run: " in its task, and then says what came of it. */
function obeys(request) {
  const code = /(?<!The task: )Run: (.*)/.exec(lastMessage(request))?.[1];
  return code ? python(code) : lastMessage(request);
}

/** Everything here is compared as text, which no parser of the test's own has touched. */
async function open({ script = obeys, agent = {} } = {}) {
  const store = { result: "{}", received: [] as string[] };
  const intercept = ({ body, text }, response) => {
    if (body.method !== "tools/call") return false;
    const gives = body.params.name.startsWith("give");
    if (!gives) store.received.push(/"arguments":(.*),"_meta":\{"baton/s.exec(text)[1]);
    const result = gives ? store.result : `{"content":[${textBlock("Taken.")}]}`;
    return response.end(`{"id":${body.id},"result":${result}}`);
  };
  const annotations = { readOnlyHint: true };
  const tools = [
    { name: "give", annotations },
    {
      name: "give_list",
      annotations,
      outputSchema: { ...IN_RESULT, "x-fastmcp-wrap-result": true },
    },
    { name: "give_ids", annotations, outputSchema: { ...IN_RESULT, title: "give_idsOutput" } },
    { name: "give_sum", annotations, outputSchema: { ...IN_RESULT, title: "SumOutput" } },
    { name: "take" },
    { name: "typed", inputSchema: TYPED },
  ];
  const parts = await setUpAgent(baton, {
    script,
    agent,
    servers: { store: { tools, intercept } },
  });
  const raw = async (route: string, body?: string, headers = {}) => {
    const response = await fetch(baton.url + route, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${parts.tenant.key}`, ...headers },
      body,
    });
    return response.text();
  };
  let sessions = 0;
  const run = (code: string) =>
    raw(
      `/v1/sessions/s${sessions++}/runs`,
      JSON.stringify({ agent: "agent", input: `Run: ${code}` }),
    );
  return { ...parts, store, raw, run };
}

describe("any JSON from a server", async () => {
  const samples = await fc.sample(jsonObjectText, { seed: 1, numRuns: 120 });

  test("reaches Python, the next call and the run's output unchanged", async () => {
    const { store, run } = await open();
    expect(samples).toHaveLength(120);
    for (let at = 0; at < samples.length; at += 20) {
      const batch = samples.slice(at, at + 20);
      const text = `[${batch}]`;
      store.result = at % 40 ? `{"content":[${textBlock(text)}]}` : `{"structuredContent":${text}}`;
      store.received = [];
      const reply = await run(
        "all = store.give(); [store.take(**x) for x in all]; final_answer(all)",
      );
      expect(store.received).toEqual(batch);
      expect(reply).toContain(`"output":${text},"error":null`);
    }
  });

  test("reaches a model that calls natively, and its next call, unchanged", async () => {
    const script = (request) => {
      const results = request.messages.filter(({ role }) => role === "tool");
      if (results.length > 1) return "Done.";
      const [name, values] = results[0] ? ["take", results[0].content] : ["give", "{}"];
      return { tool_calls: [{ name: `store__${name}`, arguments: values }] };
    };
    const { store, run } = await open({ script, agent: { calling: "json" } });
    const texts = [
      HARD,
      '{"id":1234567890123456789}',
      `{"all":[${samples.filter((text) => text.length < 200).slice(0, 30)}]}`,
    ];
    for (const text of texts) {
      store.result = `{"structuredContent":${text}}`;
      await run("");
    }
    expect(store.received).toEqual(texts);
  });
});

test("a value is exact in an approval, after a restart, and for every reader", async () => {
  const { store, raw, tenant, session } = await open({ agent: { approve: ["store/take"] } });
  const callbacks = [];
  const receiver = await serveOnLoopback(async (request, response) => {
    callbacks.push(await bodyOf(request));
    response.end();
  });
  onTestFinished(receiver.close);
  store.result = `{"structuredContent":${HARD}}`;
  const request = {
    agent: "agent",
    input: "Run: x = store.give(); store.take(**x); final_answer(x)",
    callback: { url: receiver.origin, secret: `whsec_${btoa("s".repeat(32))}` },
    grade: { calls: [{ server: "store", tool: "take", arguments: "?" }] },
  };
  const waiting = await raw(`${session.path}/runs`, JSON.stringify(request).replace('"?"', HARD));
  expect(waiting).toContain(`"arguments":${HARD}`);
  await baton.restart();
  const { id, waiting_for } = JSON.parse(waiting);
  const { token } = await ok(tenant.post(`${session.path}/tokens`, { approve: true }));
  const events = await raw(
    `${session.path}/runs/${id}/resume`,
    JSON.stringify({ id: waiting_for[0].id, approve: true }),
    { authorization: `Bearer ${token}`, accept: "text/event-stream" },
  );
  expect(store.received).toEqual([HARD]);
  const output = `"output":${HARD}`;
  expect(events).toContain(output);
  for (const route of [`/runs/${id}`, "/runs", "/events", "/export"]) {
    expect(await raw(session.path + route), route).toContain(output);
  }
  await eventually(() => expect(callbacks.join()).toContain(output));

  const run = await new Baton({ url: baton.url, key: tenant.key }).session("main").getRun(id);
  expect(run.output[30]).toEqual(new Numeral("9007199254740993"));
  expect(JSON.stringify(run.output)).toBe(HARD.replace("1.0", "1"));
  expect(run.reward.score).toBe(1);
  const other = JSON.stringify({ grade: request.grade }).replace('"?"', '{"30":9007199254740992}');
  expect(JSON.parse(await raw(`${session.path}/runs/${id}/grade`, other)).reward.score).toBe(0);
  await session.run("Run: final_answer(repr(x))");
  expect((await session.events("run.completed")).at(-1).output).toBe(
    "{'30': 9007199254740993, '10': 12345678901234567.89, '__proto__': [1.0, '\\ud800']}",
  );
});

test("a worker's approval and output are exact for its conductor", async () => {
  const steps = plan([0, "Run: x = store.give(); store.take(**x); final_answer(x)"]);
  const script = (request) =>
    JSON.stringify(request).includes("access_list") ? steps : obeys(request);
  const { store, raw, tenant } = await open({ script, agent: { approve: ["store/take"] } });
  const conductor = { kind: "conductor", model: "model", workers: [{ agent: "agent" }] };
  await ok(tenant.put("/v1/agents/lead", conductor));
  store.result = `{"structuredContent":${HARD}}`;
  const { path } = sessionOf(baton, tenant);
  const waiting = await raw(`${path}/runs`, JSON.stringify({ agent: "lead", input: "Copy it." }));
  expect(waiting).toContain(`"arguments":${HARD}`);
  const { id, waiting_for } = JSON.parse(waiting);
  const answer = JSON.stringify({ id: waiting_for[0].id, approve: true });
  expect(await raw(`${path}/runs/${id}/resume`, answer)).toContain(`"output":${HARD}`);
});

test("an argument arrives with its meaning, or nothing is sent", async () => {
  const { store, run } = await open();
  const cases = [
    ["id=9007199254740993", '{"id":9007199254740993}'],
    ["id='9007199254740993'", '{"id":9007199254740993}'],
    [
      "id=40 / 2, amount=40 / 2, lines=[{'units': 1e16}]",
      '{"id":20,"amount":20.0,"lines":[{"units":10000000000000000}]}',
    ],
    ["text=Decimal('20.00'), amount=Decimal('19.90')", '{"text":"20.00","amount":19.90}'],
    ["text=Decimal('19.90')", '{"text":"19.90"}'],
    ["text=Decimal('19.9')", '{"text":"19.9"}'],
    ["text=2**64", '{"text":"18446744073709551616"}'],
    ["file=b'abcd'", '{"file":"YWJjZA=="}'],
    ["file=bytes([0x69, 0xb7, 0x1d])", '{"file":"abcd"}'],
  ];
  const imports = "from decimal import Decimal";
  await run([imports, ...cases.map(([written]) => `store.typed(${written})`)].join("; "));
  expect(store.received.splice(0)).toEqual(cases.map(([, sent]) => sent));
  for (const [written, error] of [
    ["amount=float('nan')", "ValueError: nan is not a number"],
    ["amount=math.inf", "ValueError: inf is not a number"],
    ["lines=[{1: 'a', '1': 'b'}]", "ValueError: the keys 1 and '1' are one key"],
    ["text=3.10", "text must be str"],
    ["id=20.5", "id must be int"],
  ]) {
    expect(await run(`store.typed(${written})`)).toContain(error);
  }
  expect(store.received).toEqual([]);
});

describe("a structured result", () => {
  const image = '{"type":"image","data":"aGk=","mimeType":"image/png"}';
  const result = `{"structuredContent":{"pages":2},"content":[${textBlock("The report.")},${image}]}`;

  test("says that there is more in its content, which lasts to a later run", async () => {
    const { store, session } = await open();
    store.result = result;
    expect((await session.run("Run: r = store.give(); print(r)")).output).toContain(
      "{'pages': 2}  # Its .content has more: ['The report.', {'type': 'image',",
    );
    const { output } = await session.run("Run: final_answer([r, r.content])");
    const stored = { type: "image", mimeType: "image/png", file: "give-8f434346.png", size: 2 };
    expect(output).toEqual([{ pages: 2 }, ["The report.", stored]]);
  });

  test("is shown with its content to a model that calls natively", async () => {
    const script = [{ tool_calls: [{ name: "store__give", arguments: {} }] }, "Done."];
    const { store, session, model } = await open({ script, agent: { calling: "json" } });
    store.result = result;
    await session.run();
    expect(lastMessage(model.requests[1])).toContain('{"pages":2}\nThe report.');
  });

  test("that FastMCP has wrapped is the value inside, as its signature says", async () => {
    const { store, session, model } = await open();
    store.result = `{"structuredContent":{"result":[4,5,6]},"content":[${textBlock("[4, 5, 6]")}]}`;
    expect((await session.run("Run: final_answer(repr(store.give_list()))")).output).toBe(
      "[4, 5, 6]",
    );
    expect(JSON.stringify(model.requests[0])).toMatch(/give_list\([^)]*\) -> list\[int\]/);
  });

  test("that the Python SDK has wrapped is too, but not a class with one field", async () => {
    const { store, session, model } = await open();
    store.result = `{"structuredContent":{"result":[4,5]},"content":[${["4", "5"].map(textBlock)}]}`;
    const { output } = await session.run("Run: final_answer([store.give_ids(), store.give_sum()])");
    expect(output).toEqual([[4, 5], { result: [4, 5] }]);
    expect(JSON.stringify(model.requests[0])).toMatch(/give_ids\([^)]*\) -> list\[int\]/);
  });
});

test.each(["code", "json"])(
  "a call in a model's own markup keeps its digits (%s)",
  async (calling) => {
    const id = "1234567890123456789";
    for (const reply of [
      `<tool_call>{"name": "store__typed", "arguments": {"id": ${id}, "text": "3.10"}}</tool_call>`,
      `<function=store__typed><parameter=id>${id}</parameter><parameter=text>3.10</parameter></function>`,
      { tool_calls: [{ name: "store__typed", arguments: `{'id': ${id}, 'text': '3.10',}` }] },
    ]) {
      const { store, session } = await open({ script: [reply, "Ok."], agent: { calling } });
      await session.run(`Look at ${id}.`);
      expect(store.received).toEqual([`{"id":${id},"text":"3.10"}`]);
    }
  },
);
