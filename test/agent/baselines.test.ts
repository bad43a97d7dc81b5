import { expect, test } from "vitest";
import {
  batonForFile,
  eventually,
  gate,
  lastMessage,
  python,
  setUpAgent,
  takes,
} from "../support/agents.ts";

const baton = batonForFile();
const servers = {
  maths: [
    { name: "add", inputSchema: takes({ a: "number", b: "number" }), handler: ({ a, b }) => a + b },
    { name: "negate", inputSchema: takes({ a: "number" }), handler: ({ a }) => -a },
  ],
};
const calls = (...pairs) => ({
  tool_calls: pairs.map(([name, args]) => ({ name, arguments: args })),
});
const offered = (request) => request.tools.map((tool) => tool.function.name);

test('loading "servers" shows every signature when a server is opened', async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { loading: "servers" },
    script: [python('load_server("maths")'), "Done."],
  });
  await session.run();
  expect(model.requests[0].messages[0].content).not.toContain("negate");
  expect(lastMessage(model.requests[1])).toMatch(/add\(.*negate\(/s);
  expect(await session.events("tools.loaded")).toMatchObject([{ tools: ["add", "negate"] }]);
});

test('loading "eager" has every signature in the first prompt, and loads nothing', async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { loading: "eager" },
    script: [python("final_answer(maths.add(a=1, b=2))")],
  });
  expect((await session.run()).output).toBe(3);
  expect(model.requests[0].messages[0].content).toMatch(/add\(.*negate\(/s);
  expect(await session.events("tools.loaded")).toEqual([]);
});

test('calling "json" offers a tool once it is loaded, and returns results as tool messages', async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { calling: "json", loading: "tools" },
    script: [
      calls(["load_server", { server: "maths" }]),
      calls(["load_tools", { server: "maths", tools: ["add"] }]),
      calls(
        ["maths__add", { a: 1, b: 2 }],
        ["maths__add", { a: 1 }],
        ["nothing", {}],
        ["load_server", []],
      ),
      python("print(3)"),
    ],
  });
  expect((await session.run()).output).toBe(python("print(3)"));
  const loading = ["search_tools", "load_server", "load_tools"];
  expect(model.requests.slice(1, 3).map(offered)).toEqual([loading, [...loading, "maths__add"]]);
  const [asked, ...results] = model.requests[3].messages.slice(-5);
  expect(results.map((result) => result.tool_call_id)).toEqual(
    asked.tool_calls.map((call) => call.id),
  );
  expect(results.map((result) => result.content.slice(0, 6))).toEqual([
    "3",
    "Error:",
    "Error:",
    "Error:",
  ]);
});

test('calling "json" with loading "eager" offers every tool and nothing else', async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { calling: "json", loading: "eager" },
    script: ["Done."],
  });
  await session.run();
  expect(offered(model.requests[0])).toEqual(["maths__add", "maths__negate"]);
});

test("a native call that was cut is neither run nor sent back", async () => {
  const { session, model, mcp } = await setUpAgent(baton, {
    servers,
    agent: { calling: "json" },
    script: [calls(["maths__add", '{"a":1,"b":']), "Done."],
  });
  await session.run();
  expect(mcp.maths.calls).toEqual([]);
  expect(JSON.stringify(model.requests[1].messages)).not.toContain("tool_calls");
  expect(lastMessage(model.requests[1])).toContain("cut off");
});

test("a provider's signature on a call is returned after a restart", async () => {
  const extra_content = { google: { thought_signature: "c2ln" } };
  const call = {
    index: 0,
    id: "a",
    function: { name: "maths__negate", arguments: '{"a":1}' },
    extra_content,
  };
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { calling: "json" },
    script: [{ chunks: [{ tool_calls: [call] }], finish_reason: "tool_calls" }, "Done."],
  });
  await session.run();
  await baton.restart();
  await session.run();
  expect(model.requests[2].messages[2].tool_calls).toMatchObject([{ extra_content }]);
});

test("calls that a cancel left without results get one before the next task", async () => {
  const held = gate();
  const { session, model, mcp } = await setUpAgent(baton, {
    servers: { shop: [{ name: "pay", handler: () => held.opened }] },
    agent: { calling: "json" },
    script: [calls(["shop__pay", {}]), "Done."],
  });
  const run = await session.start();
  await eventually(() => expect(mcp.shop.calls).toHaveLength(1));
  await session.cancel(run);
  await session.run();
  const roles = model.requests[1].messages.map((message) => message.role);
  expect(roles).toEqual(["system", "user", "assistant", "tool", "assistant", "user"]);
});
