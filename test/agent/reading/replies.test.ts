import { expect, test } from "vitest";
import { batonForFile, lastMessage, python, setUpAgent, takes } from "../../support/agents.ts";

const baton = batonForFile();
const servers = {
  shop: [
    { name: "stock", inputSchema: takes({ sku: "string" }), handler: () => ({ units: 7 }) },
    { name: "reorder", inputSchema: takes({ units: "integer" }), handler: () => "ordered" },
    {
      name: "save-note",
      inputSchema: {
        type: "object",
        properties: {
          from: { type: "string" },
          price: { type: "number" },
          tags: { type: "array" },
          extra: {},
        },
      },
      handler: () => "saved",
    },
  ],
};

const native = (name, args, content?) => ({ content, tool_calls: [{ name, arguments: args }] });
const MUG = '{"sku": "mug"}';
const CALL = `{"name": "shop__stock", "arguments": ${MUG}}`;
const STOCK = python('print(shop.stock(sku="mug"))');

/** An agent whose scripted model gives one reply, and then says "Done.". Each has a new session. */
async function agentThatReads(agent = {}) {
  let replies = [];
  const { tenant, model, mcp } = await setUpAgent(baton, {
    servers,
    agent,
    script: () => replies.shift() ?? "Done.",
  });
  let sessions = 0;
  return async (...script) => {
    replies = script;
    const [calls, requests] = [mcp.shop.calls.length, model.requests.length];
    const path = `/v1/sessions/s${sessions++}/runs`;
    const { body: run } = await tenant.post(path, { agent: "agent", input: "Go." });
    const last = model.requests.slice(requests).at(-1);
    return {
      output: run.output,
      calls: mcp.shop.calls.slice(calls).map((call) => [call.name, call.arguments]),
      told: lastMessage(last),
      said: last.messages.at(-2),
      messages: last.messages,
    };
  };
}

const FAMILIES = {
  Hermes: `<tool_call>\n${CALL}\n</tool_call>`,
  "Hermes after a sentence": `Let me check. <tool_call>${CALL}</tool_call>`,
  "Hermes with a brace and a full stop too many": `<tool_call>${CALL}}</tool_call>.`,
  "Hermes with no closer": `<tool_call>${CALL}`,
  "Hermes with sloppy JSON":
    "<tool_call>{name: 'shop.stock', arguments: {'sku': 'mug',},}</tool_call>",
  "arguments encoded twice": `<tool_call>{"name": "shop__stock", "arguments": ${JSON.stringify(MUG)}}</tool_call>`,
  "Qwen-Coder": "<function=shop__stock><parameter=sku>mug</parameter></function>",
  "Qwen-Coder on lines":
    "<tool_call>\n<function=shop__stock>\n<parameter=sku>\nmug\n</parameter>\n</function>\n</tool_call>",
  Mistral: `[TOOL_CALLS][${CALL}]`,
  "later Mistral": `[TOOL_CALLS]shop__stock[ARGS]${MUG}`,
  "Llama's JSON": `<|python_tag|>{"name": "shop__stock", "parameters": ${MUG}}<|eom_id|>`,
  "Llama's JSON with no tag": `{"type": "function", "name": "shop__stock", "parameters": ${MUG}}`,
  "Llama's tag": `<function=shop__stock>${MUG}</function>`,
  "Llama's Python": '<|python_tag|>shop.stock(sku="mug")',
  "a pythonic list": "[shop__stock(sku='mug')]",
  LFM: '<|tool_call_start|>[shop__stock(sku="mug")]<|tool_call_end|>',
  "DeepSeek V3": `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>shop__stock\n\`\`\`json\n${MUG}\n\`\`\`<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  "DeepSeek V3.1": `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>shop__stock<｜tool▁sep｜>${MUG}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  "DeepSeek V3.2":
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="shop__stock">\n<｜DSML｜parameter name="sku" string="true">mug</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
  Kimi: `<|tool_calls_section_begin|><|tool_call_begin|>functions.shop__stock:0<|tool_call_argument_begin|>${MUG}<|tool_call_end|><|tool_calls_section_end|>`,
  GLM: "<tool_call>shop__stock\n<arg_key>sku</arg_key>\n<arg_value>mug</arg_value>\n</tool_call>",
  MiniMax:
    '<minimax:tool_call><invoke name="shop__stock"><parameter name="sku">mug</parameter></invoke></minimax:tool_call>',
  Gemma: '<|tool_call>call:shop__stock{sku:<|"|>mug<|"|>}<tool_call|>',
  FunctionGemma:
    "<start_function_call>call:shop__stock{sku:<escape>mug<escape>}<end_function_call>",
  "a tool_code fence": '```tool_code\nprint(shop.stock(sku="mug"))\n```',
  "gpt-oss": `<|channel|>analysis<|message|>Look.<|end|><|start|>assistant<|channel|>commentary to=functions.shop__stock <|constrain|>json<|message|>${MUG}<|call|>`,
  "gpt-oss, recipient first": `<|start|>assistant to=functions.shop__stock<|channel|>commentary json<|message|>${MUG}`,
  Granite: `<|tool_call|>[${CALL}]`,
  Phi: `functools[${CALL}]`,
  InternLM: `<|action_start|><|plugin|>${CALL}<|action_end|>`,
  Command: `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "shop__stock", "parameters": ${MUG}}]<|END_ACTION|>`,
  "a JSON fence alone": `\`\`\`json\n${CALL}\n\`\`\``,
  "markup in a fence alone": `\`\`\`xml\n<tool_call>${CALL}</tool_call>\n\`\`\``,
  "a bare call": 'shop.stock(sku="mug")',
  "a bare call by position": '`shop.stock("mug")`',
  "a native call after a sentence": native("shop__stock", MUG, "Let me check."),
  "native arguments in single quotes": native("shop__stock", "{'sku': 'mug'}"),
  "native arguments with a trailing comma": native("shop__stock", '{"sku": "mug",}'),
};

test.each(["code", "json"])('calling "%s" makes the call of every family', async (calling) => {
  const read = await agentThatReads({ calling });
  for (const [family, reply] of Object.entries(FAMILIES)) {
    const { calls, output, told, said, messages } = await read(reply);
    expect.soft(calls, family).toEqual([["stock", { sku: "mug" }]]);
    expect.soft([output, told], family).toEqual(["Done.", expect.stringMatching(/units.: ?7/)]);
    if (calling === "code") expect.soft(said.tool_calls, family).toBeUndefined();
    else {
      const id = messages.at(-1).tool_call_id;
      expect
        .soft(said.tool_calls, family)
        .toMatchObject([{ id, function: { name: "shop__stock" } }]);
    }
  }
});

test.each(["code", "json"])('calling "%s" keeps what only quotes a call', async (calling) => {
  const read = await agentThatReads({ calling });
  for (const answer of [
    '{"name": "Blue mug", "units": 3}',
    '{"name": "Blue mug", "parameters": {"size": 3}}',
    '{"name": "shop.stock"}',
    JSON.stringify({ how: "<function=shop__stock></function>" }),
    `Qwen writes \`<tool_call>${CALL}</tool_call>\``,
    `Qwen writes <tool_call>${CALL}</tool_call> to make a call.`,
    "<tool_call> opens a call, and [TOOL_CALLS] does so for Mistral.",
    `Qwen writes:\n\`\`\`\n<tool_call>${CALL}</tool_call>\n\`\`\``,
    `> <tool_call>${CALL}</tool_call>`,
    `\`\`\`text\nshop.stock(sku="mug")\n\`\`\``,
    'I called shop.stock(sku="mug") and found 7.',
    'Use <code>shop.stock(sku="mug")</code> for that.',
    "Run this:\n```\nls -l\nprint(1)\n```",
    "sqrt(2)",
    "The <|end|> token ends a message.",
  ]) {
    expect.soft(await read(answer)).toMatchObject({ output: answer, calls: [] });
  }
});

test("tool code is a cell however it is set apart", async () => {
  const read = await agentThatReads();
  const code = 'sku = "mug"\nprint(shop.stock(sku=sku))';
  for (const reply of [
    `I will look.\n<code>\n${code}\n</code>`,
    `I will look.\n\`\`\`\n${code}\n\`\`\``,
    `\`\`\`tool_code\n${code}\n\`\`\``,
    `<|channel|>analysis to=python code<|message|>${code}<|call|>`,
    '<code>shop.stock(sku="mug")</code>',
    code,
    native("python", { code }),
  ]) {
    const { calls, told } = await read(reply);
    expect
      .soft([calls, told], JSON.stringify(reply))
      .toEqual([[["stock", { sku: "mug" }]], expect.stringContaining("'units': 7")]);
  }
});

test("a call joins a code agent's conversation as the cell that it became", async () => {
  const read = await agentThatReads();
  const { said } = await read(native("shop__stock", MUG, "<think>Hm.</think>Let me check."));
  expect(said).toEqual({ role: "assistant", content: `<think>Hm.</think>Let me check.\n${STOCK}` });
});

test.each(["code", "json"])('calling "%s" loads, and then takes a bare name', async (calling) => {
  const read = await agentThatReads({ calling });
  const { calls } = await read(
    native("load_server", { server: "shop" }),
    '<function=load_tools><parameter=server>shop</parameter><parameter=tools>["stock", "reorder"]</parameter></function>',
    `<tool_call>{"name": "stock", "arguments": ${MUG}}</tool_call>`,
    native("reorder", { units: 2 }),
  );
  expect(calls).toEqual([
    ["stock", { sku: "mug" }],
    ["reorder", { units: 2 }],
  ]);
});

test.each(["code", "json"])('calling "%s" changes no value', async (calling) => {
  const read = await agentThatReads({ calling });
  const from = 'a "b" \\n \\ /\n```\n\u2028 😀 \0 null';
  const args = { from, price: -1.5e-7, tags: [true, null, "true"], extra: { "a b": [{}] } };
  const marked = `<tool_call>${JSON.stringify({ name: "shop/save-note", arguments: args })}</tool_call>`;
  expect((await read(marked)).calls).toEqual([["save-note", args]]);
  expect((await read(native("shop__save_note", args))).calls).toEqual([["save-note", args]]);

  const tagged = { from: " 007 ", price: "19.90", tags: "['a', True]", extra: "3.10" };
  const parameters = Object.entries(tagged).map(
    ([key, text]) => `<parameter=${key}>${text}</parameter>`,
  );
  expect((await read(`<function=shop__save_note>${parameters.join("")}</function>`)).calls).toEqual(
    [["save-note", { from: " 007 ", price: 19.9, tags: ["a", true], extra: "3.10" }]],
  );
  expect((await read(native("shop__stock", '{"sku": 1234567890123456789}'))).calls).toEqual([
    ["stock", { sku: "1234567890123456789" }],
  ]);
});

test.each(["code", "json"])('calling "%s" is told what was wrong', async (calling) => {
  const read = await agentThatReads({ calling, loading: "tools" });
  const good = `<tool_call>${CALL}</tool_call>\n`;
  for (const [reply, fault] of [
    [`${good}<tool_call>{"name": "shop__stock", "arguments": {"sku": "mu`, "never closed"],
    [`<tool_call>{"name": "shop__stock", "arguments": ${MUG}</tool_call>`, "closing bracket"],
    ["<function=shop__reorder><parameter=units>5</parameter>", "closing tag"],
    ["<function=shop__stock><parameter=sku>a<parameter=b>c</parameter></function>", "is missing"],
    [`${good}<tool_call>{"name": "shop__stok", "arguments": {}}</tool_call>`, 'no tool "stok"'],
    [`<tool_call>${CALL}, "size": 2}}</tool_call>`, "the end of the call"],
    ["reorder(units=5)", 'is on the server "shop"'],
    ["(no reply)", "empty"],
    ['shop.stok(sku="mug")', 'no tool "stok"'],
    [native("shop__stock", '{"sku": mug}'), "expected a value at: mug}"],
    [native("shop__stock", '{"sku": "a", sku: "b"}'), "given twice"],
    [native("shop__reorder", '{"units": 5'), "cut off"],
    ['You could run:\nshop.stock(sku="mug")', "Do you mean to make it?"],
    [`I will call:\n\`\`\`json\n${CALL}\n\`\`\``, "Do you mean to make it?"],
  ]) {
    const { calls, told, said } = await read(reply);
    expect.soft([calls, told], JSON.stringify(reply)).toEqual([[], expect.stringContaining(fault)]);
    expect.soft(said).toEqual({ role: "assistant", content: expect.stringMatching(/\S/) });
  }
});

test("final_answer needs no fence", async () => {
  const [code, json] = [await agentThatReads(), await agentThatReads({ calling: "json" })];
  for (const reply of [
    "final_answer(42)",
    "That is all.\nfinal_answer(42)",
    native("final_answer", { result: 42 }),
  ]) {
    expect([(await code(reply)).output, (await json(reply)).output]).toEqual([42, "42"]);
  }
  expect((await code("final_answer(6 * 7)")).output).toBe(42);
});

test("an example is shown as Python, and never run", async () => {
  const read = await agentThatReads();
  const answer = (language) =>
    `Like so:\n\`\`\`${language}\nshop.reorder(units=5)\n\`\`\`\nThat is all.`;
  expect(await read(answer("py-example"))).toMatchObject({ output: answer("python"), calls: [] });
});

test("a block in any family's reasoning does not run", async () => {
  const read = await agentThatReads();
  const thought = `\n${python("shop.reorder(units=500)")}\nNo, I have it.`;
  for (const reply of [
    `<|channel>thought${thought}<channel|>Seven.`,
    `[THINK]${thought}[/THINK]Seven.`,
    `<|channel|>analysis<|message|>${thought}<|end|><|start|>assistant<|channel|>final<|message|>Seven.<|return|>`,
  ]) {
    expect.soft(await read(reply)).toMatchObject({ output: "Seven.", calls: [] });
  }
});

const REORDER = python("shop.reorder(units=500)");
const PROSE = "This code asks the shop how many mugs it has, and then prints what the shop says. ";

test("nothing after an invented output runs, or joins the conversation", async () => {
  const read = await agentThatReads();
  for (const invented of [
    "Output: {'units': 0}",
    "**Result:** none are left",
    "```\n{'units': 0}\n```",
    "{'units': 0}",
    "<tool_response>0</tool_response>",
    "It returned 0.",
  ]) {
    const { calls, said } = await read(`${STOCK}\n${invented}\n${REORDER}`);
    expect.soft([calls, said.content], invented).toEqual([[["stock", { sku: "mug" }]], STOCK]);
  }
});

test("two honest blocks both run", async () => {
  const read = await agentThatReads();
  const slowly = {
    chunks: [STOCK, "\nNow print the result:\n", "``", REORDER.slice(2)],
    delayMs: 10,
  };
  for (const reply of [`${STOCK}\n${PROSE}\n${REORDER}`, slowly]) {
    expect((await read(reply)).calls.map(([name]) => name)).toEqual(["stock", "reorder"]);
  }
});

/** A reply that sends its deltas and never ends. `hungUp` settles when Baton closes it. */
function endless(...deltas) {
  const { promise: hungUp, resolve } = Promise.withResolvers();
  const reply = (_request, _index, response) => {
    response.on("close", resolve);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const delta of deltas) {
      const choice = { delta: typeof delta === "string" ? { content: delta } : delta };
      response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    }
  };
  return { reply, hungUp };
}

test.each([
  ["prose", `\n${PROSE}`],
  ["an invented output", "\nOutput:\n{'uni"],
  ["an invented output and half a block", `\nOutput: 0\n${REORDER.slice(0, -4)}`],
])("Baton hangs up on %s after a cell, and counts the tokens", async (_, rest) => {
  const { reply, hungUp } = endless(STOCK, rest);
  const { session, mcp, model } = await setUpAgent(baton, {
    servers,
    script: (request, index, response) => (index ? "Done." : reply(request, index, response)),
  });
  expect((await session.run()).output).toBe("Done.");
  await hungUp;
  expect(mcp.shop.calls.map((call) => call.name)).toEqual(["stock"]);
  expect(model.requests[1].messages.at(-2).content).toBe(STOCK);
  const [{ finish_reason, usage }] = await session.events("model.replied");
  expect(finish_reason).toBe("ended_early");
  expect(Math.min(usage.input_tokens, usage.output_tokens)).toBeGreaterThan(10);
});

test("Baton does not hang up inside reasoning, even if the template opened it", async () => {
  const read = await agentThatReads();
  const slowly = (opening) => ({
    chunks: [`${opening}\n${REORDER}\n`, PROSE, PROSE, "</think>Seven."],
    delayMs: 10,
  });
  for (const script of [
    [slowly("<think>")],
    [slowly("Okay, the user wants mugs.")],
    [`A look first.</think>${python("1")}`, slowly("Mugs.")],
  ]) {
    expect(await read(...script)).toMatchObject({ output: "Seven.", calls: [] });
  }
});

const SORRY = "I am sorry, I will try that again. ".repeat(30);
test.each([
  ["text", SORRY],
  ["code", `\`\`\`python\n${"shop.reorder(units=500)\n".repeat(40)}`],
  ["whole blocks", `${REORDER}\n`.repeat(30)],
  ["reasoning", { reasoning: SORRY }],
  [
    "a native call",
    { tool_calls: [{ function: { name: "f", arguments: `{"a": "${SORRY.repeat(5)}` } }] },
  ],
])("a loop in %s is ended, runs nothing and stays out of the conversation", async (_, delta) => {
  const { reply, hungUp } = endless(delta);
  const { session, mcp, model } = await setUpAgent(baton, {
    servers,
    script: (request, index, response) => (index ? "Done." : reply(request, index, response)),
  });
  expect((await session.run()).output).toBe("Done.");
  await hungUp;
  expect(mcp.shop.calls).toEqual([]);
  expect(model.requests[1].messages.slice(-2)).toEqual([
    { role: "assistant", content: "(no reply)" },
    { role: "user", content: expect.stringContaining("repeating itself") },
  ]);
});

test("a reply that arrives whole is read as if it had been ended", async () => {
  const read = await agentThatReads();
  const looping = python("shop.reorder(units=500)\n".repeat(40));
  expect(await read(looping)).toMatchObject({
    calls: [],
    told: expect.stringContaining("repeating"),
  });
  const capped = await read({ content: `${STOCK}\n${SORRY}`, finish_reason: "length" });
  expect([capped.calls.length, capped.said.content]).toEqual([1, STOCK]);
});

test("an external policy's reply stays as it was sent", async () => {
  const { session, mcp } = await setUpAgent(baton, { servers, script: [] });
  const run = await session.run("Go.", { policy: "external" });
  const reply = `<tool_call>${CALL}</tool_call>\nOutput: 0\n${REORDER}`;
  const { body } = await session.resume(run, { id: run.waiting_for[0].id, reply });
  expect(body.waiting_for[0].messages.at(-2)).toEqual({ role: "assistant", content: reply });
  expect(mcp.shop.calls.map((call) => call.name)).toEqual(["stock"]);
});
