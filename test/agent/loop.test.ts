import { expect, test } from "vitest";
import {
  batonForFile,
  conversationOf,
  lastMessage,
  ok,
  python,
  runsItsInput,
  setUpAgent,
  takes,
} from "../support/agents.ts";

const baton = batonForFile();

const servers = {
  "weather-api": [
    {
      name: "get-forecast",
      description: "The forecast for a city, with its chance of rain.",
      inputSchema: takes({ city: "string" }),
      handler: ({ city }) => {
        if (city === "Atlantis") throw new Error("unknown city: Atlantis");
        return { city, temp: 10 + city.length };
      },
    },
  ],
};

test("loads a server, then a tool, calls it and answers", async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { loading: "tools" },
    script: [
      python('search_tools("rain tomorrow")'),
      python('load_server("weather-api")'),
      python('load_tools("weather-api", ["get-forecast"])'),
      python('day = weather_api.get_forecast(city="Oslo")\nday["temp"]'),
      "It is 14 degrees.",
    ],
    endpoint: { price: { input: 1, output: 2 } },
  });
  const run = await session.run("How warm is Oslo?");

  expect(run).toMatchObject({ status: "completed", output: "It is 14 degrees.", error: null });
  const { input_tokens, output_tokens, cost, ...calls } = run.usage;
  expect(calls).toEqual({ model_calls: 5, tool_calls: 1 });
  expect(cost).toBeCloseTo((input_tokens + 2 * output_tokens) / 1e6, 9);

  const [first, searched, opened, loaded, called] = model.requests;
  expect(first.messages[0].content).toContain("weather-api");
  expect(lastMessage(first)).toBe("How warm is Oslo?");
  expect(lastMessage(searched)).toContain("get_forecast");
  expect(lastMessage(opened)).toContain("get_forecast");
  expect(lastMessage(opened)).not.toContain("city");
  expect(lastMessage(loaded)).toMatch(/get_forecast\(.*city: str/);
  expect(lastMessage(called).trim()).toBe("Output:\n14");
  expect(called.messages.slice(0, -2)).toEqual(loaded.messages);

  const events = await session.events();
  expect(events.map((event) => event.seq)).toEqual(events.map((_, index) => index + 1));
  const cell = (...inside) => ["model.replied", "cell.started", ...inside, "cell.finished"];
  expect(events.map((event) => event.type)).toEqual([
    ...["run.queued", "run.started", "prompt.extended"],
    ...cell("tools.searched"),
    ...cell("server.loaded"),
    ...cell("tools.loaded"),
    ...cell("tool.called", "tool.returned"),
    ...["model.replied", "run.completed"],
  ]);
  expect(await session.variables()).toMatchObject([{ name: "day", type: "dict" }]);
});

test("final_answer ends the run with any JSON value, and variables reach the next run", async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    script: [
      python(
        'def temp(city): return weather_api.get_forecast(city=city)["temp"]\nfinal_answer({"n": [1]})',
      ),
      python('final_answer(temp("Rome"))'),
    ],
  });
  expect((await session.run("first")).output).toEqual({ n: [1] });
  await baton.restart();
  expect((await session.run("second")).output).toBe(14);
  const [first, second] = model.requests;
  expect(second.messages.slice(0, -2)).toEqual(first.messages);
  expect(conversationOf(second).map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
});

test("a tool that was not loaded is loaded on use, once", async () => {
  const { session } = await setUpAgent(baton, { servers, script: runsItsInput });
  const run = await session.run('[weather_api.get_forecast(c)["temp"] for c in ["Rome", "Paris"]]');
  expect(run.output).toBe("Output: [14, 15]");
  expect(await session.events("server.loaded")).toMatchObject([
    { server: "weather-api", on_use: true },
  ]);
  expect(await session.events("tools.loaded")).toMatchObject([
    { tools: ["get-forecast"], on_use: true },
  ]);
});

test.each([
  ["a wrong server", 'load_server("wether-api")', "weather-api"],
  ["a wrong tool", 'weather_api.get_forcast(city="Oslo")', "get_forecast"],
  ["a tool without its server", 'get_forecast(city="Oslo")', "weather_api.get_forecast"],
  ["a wrong argument", 'weather_api.get_forecast(town="Oslo")', "city: str"],
  ["a missing argument", "weather_api.get_forecast()", "city: str"],
])("%s gets a hint, and nothing is sent", async (_, code, hint) => {
  const agent = { loading: "tools" };
  const { session, mcp } = await setUpAgent(baton, { servers, agent, script: runsItsInput });
  expect((await session.run(code)).output).toContain(hint);
  expect(mcp["weather-api"].calls).toEqual([]);
});

test("an agent reaches only its own servers", async () => {
  const { session, mcp, model } = await setUpAgent(baton, {
    servers: { ...servers, vault: [{ name: "open" }] },
    agent: { servers: ["weather-api"] },
    script: runsItsInput,
  });
  await session.run('load_server("vault").open()');
  await session.run('search_tools("open vault")');
  expect(mcp.vault.calls).toEqual([]);
  expect(JSON.stringify(model.requests[0].messages.slice(0, -1))).not.toContain("vault");
  expect(await session.events("tools.searched")).toMatchObject([{ matches: [] }]);
});

test("a cut or empty reply is not run and is not the answer", async () => {
  const { session, model } = await setUpAgent(baton, {
    script: [{ content: python("x = 1"), finish_reason: "length" }, "", "Done."],
  });
  expect((await session.run()).output).toBe("Done.");
  expect(await session.events("cell.started")).toEqual([]);
  expect(model.requests.slice(1).map(lastMessage)).toEqual([
    expect.stringContaining("cut off"),
    expect.stringContaining("empty"),
  ]);
});

test("code inside reasoning never runs, and the reply stays whole in the prompt", async () => {
  const reply = `<think>${python("print(5)")}</think>${python("print(7)")}`;
  const { session, model } = await setUpAgent(baton, { script: [reply, "try 5</think>7"] });
  expect((await session.run()).output).toBe("7");
  expect(await session.events("cell.started")).toMatchObject([{ code: "print(7)" }]);
  expect(model.requests[1].messages.at(-2).content).toBe(reply);
});

test("a run fails after max_turns, having warned the model, and the session goes on", async () => {
  const { session, model } = await setUpAgent(baton, {
    agent: { max_turns: 2 },
    script: [python("1"), python("2"), "Fine."],
  });
  expect(await session.run()).toMatchObject({ status: "failed", error: { code: "max_turns" } });
  expect(lastMessage(model.requests[1])).toContain("one reply left");
  expect((await session.run()).output).toBe("Fine.");
  const roles = model.requests[2].messages.slice(1).map((message) => message.role);
  expect(roles).toEqual(roles.map((_, index) => (index % 2 ? "assistant" : "user")));
});

test("a dead server is a ToolError that names it, and a dead endpoint fails only its run", async () => {
  const { session, mcp, tenant } = await setUpAgent(baton, { servers, script: runsItsInput });
  await mcp["weather-api"].close();
  const { output } = await session.run('x = 1\nweather_api.get_forecast(city="Oslo")');
  expect(output).toMatch(/ToolError.*weather-api/s);

  await ok(tenant.put("/v1/endpoints/dead", { base_url: mcp["weather-api"].url, model: "none" }));
  await ok(tenant.put("/v1/agents/mute", { kind: "tools", model: "dead" }));
  const { error } = await session.run("x", { agent: "mute" });
  expect(error).toEqual({ code: "endpoint_unavailable", message: expect.stringContaining("dead") });
  expect((await session.run("x + 1")).output).toBe("Output: 2");
});

test("a tool that a server adds in mid-run can be used in that run", async () => {
  const tools = [{ name: "unlock", handler: () => "ok" }];
  const { session, mcp } = await setUpAgent(baton, {
    servers: { box: tools },
    script: runsItsInput,
  });
  mcp.box.setTools([...tools, { name: "take", handler: () => "gold" }]);
  expect((await session.run("box.unlock()\nprint(box.take())")).output).toBe("Output: gold");
});

test("a server's MCP session outlives changes to other servers, but not to itself", async () => {
  const { session, mcp, tenant } = await setUpAgent(baton, {
    servers: { box: [{ name: "take" }] },
    script: runsItsInput,
  });
  const { url, calls } = mcp.box;
  await session.run("box.take()");
  await ok(tenant.put("/v1/servers/other", { url }));
  await session.run("box.take()");
  await ok(tenant.put("/v1/servers/box", { url, headers: { "x-key": "new" } }));
  await session.run("box.take()");
  const [first, second, third] = calls.map((call) => call.headers);
  expect(second["mcp-session-id"]).toBe(first["mcp-session-id"]);
  expect(third["x-key"]).toBe("new");
});

test("a variable that hides a built-in function lasts only for its cell", async () => {
  const { session } = await setUpAgent(baton, { script: runsItsInput });
  expect((await session.run("final_answer = 5")).output).toContain(
    "final_answer (it hid a built-in)",
  );
  expect((await session.run("final_answer(6)")).output).toBe(6);
});

test("with examples, the conversation opens with worked turns, and outputs recall the task", async () => {
  const cell = python('weather_api.get_forecast(city="Rome")');
  const { session, model } = await setUpAgent(baton, {
    servers,
    agent: { loading: "tools", examples: true },
    script: [cell, cell, "Dry."],
  });
  await session.run("Will it rain in Rome?");
  const [first, second, third] = model.requests;
  const roles = first.messages.slice(1).map((message) => message.role);
  expect(roles.length).toBeGreaterThan(10);
  expect(roles).toEqual(roles.map((_, index) => (index % 2 ? "assistant" : "user")));
  expect(JSON.stringify(first).length).toBeLessThan(6000);
  expect(lastMessage(first)).toMatch(/^Will it rain in Rome\?.*"weather-api"$/s);
  expect(lastMessage(second)).toMatch(/14.*: Will it rain in Rome\?$/s);
  expect(lastMessage(third)).toContain("same code ran twice");
});

test("a changed agent gets a new system prompt over the same conversation", async () => {
  const { session, model, tenant } = await setUpAgent(baton, { script: ["One.", "Two."] });
  await session.run("first");
  await ok(
    tenant.put("/v1/agents/agent", { kind: "tools", model: "model", instructions: "Be terse." }),
  );
  await session.run("second");
  const [system, ...rest] = model.requests[1].messages.map((message) => message.content);
  expect(system).toContain("Be terse.");
  expect(rest).toEqual(["first", "One.", "second"]);
});

test("a large catalog shows the servers that bear on each task, and counts the rest", async () => {
  const { session, model, tenant, mcp } = await setUpAgent(baton, {
    servers,
    agent: { loading: "tools" },
    script: ["Done."],
  });
  const { url } = mcp["weather-api"];
  for (let index = 0; index < 150; index++) {
    await ok(
      tenant.put(`/v1/servers/server-${index}`, {
        url,
        description: `Records of kind${index} for the office`,
      }),
    );
  }
  await ok(tenant.put("/v1/servers/zoo", { url, description: "Feeds the giraffes" }));
  await ok(tenant.put("/v1/servers/yard", { url, description: "Repairs submarines" }));
  await session.run("Feed the giraffes.");
  await session.run("Repair the submarines.");
  const [first, second] = model.requests;
  expect(JSON.stringify(first.messages).length).toBeLessThan(6000);
  expect(first.messages[0].content).toMatch(/zoo.*\d+ more/s);
  expect(first.messages[0].content).not.toContain("yard");
  expect(second.messages[0]).toEqual(first.messages[0]);
  expect(lastMessage(second)).toContain("yard");
});
