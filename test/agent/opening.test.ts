import { expect, test } from "vitest";
import {
  batonForFile,
  lastMessage,
  ok,
  python,
  runsItsInput,
  setUpAgent,
  takes,
} from "../support/agents.ts";

const baton = batonForFile();

const tool = (name, description, parameters = {}) => ({
  name,
  description,
  inputSchema: takes(parameters),
});
const filler = (count) =>
  Array.from({ length: count }, (_, at) =>
    tool(`ledger_${at}`, `Gives page ${at} of the ledger. ${"It is a long book. ".repeat(12)}`),
  );
const LARGE = {
  zoo: [tool("feed_animal", "Feeds an animal.", { animal: "string" }), ...filler(30)],
  aviation: [tool("book_flight", "Books a flight.", { city: "string" }), ...filler(30)],
  house: [tool("dim_lights", "Dims the lights in a room.", { room: "string" })],
};
const promptOf = (request) => request.messages.map(({ content }) => content).join("\n");

test("a simple task takes one cell and an answer, with its tool in the first prompt", async () => {
  const { session, model, mcp, tenant } = await setUpAgent(baton, {
    servers: LARGE,
    script: [python('print(feed_animal(animal="giraffe"))'), "Fed."],
  });
  const run = await session.run("Feed the giraffe.");
  expect(run).toMatchObject({ output: "Fed.", usage: { model_calls: 2, tool_calls: 1 } });
  expect(mcp.zoo.calls).toMatchObject([{ name: "feed_animal", arguments: { animal: "giraffe" } }]);
  const [first] = model.requests;
  expect(promptOf(first)).toContain("feed_animal(animal: str)");
  expect(promptOf(first)).not.toContain("book_flight");
  expect(lastMessage(first)).toBe("Feed the giraffe.");
  const roles = first.messages.slice(1).map(({ role }) => role);
  expect(roles).toEqual(roles.map((_, at) => (at % 2 ? "assistant" : "user")));
  expect(await ok(tenant.get("/v1/agents/agent"))).toMatchObject({
    loading: "search",
    prompt_version: 2,
  });
});

test("a later task adds only the tools and the date that are new", async () => {
  const { session, model } = await setUpAgent(baton, { servers: LARGE, script: ["Fine."] });
  await session.run("Feed the giraffe.", { now: "2031-03-02T23:30:00-08:00" });
  await session.run("Feed the lion.", { now: "2031-03-02T23:40:00-08:00" });
  await session.run("Book a flight.", { now: "2031-03-03T08:00:00-08:00" });
  const [first, second, third] = model.requests;
  expect(first.messages[0].content).toContain("Today is Sunday, 2031-03-02.");
  expect(lastMessage(second)).toBe("Feed the lion.");
  expect(lastMessage(third)).toMatch(/Monday, 2031-03-03.*book_flight\(city: str\)/s);
  expect(third.messages.slice(0, -2)).toEqual(second.messages);
});

test("Python's clock starts from the run's now, and goes on from there", async () => {
  const { session } = await setUpAgent(baton, { servers: LARGE, script: runsItsInput });
  const code = `import datetime, time\ntime.sleep(0.01)\nzoo.ledger_1()\nprint(datetime.date.today())`;
  const { output } = await session.run(code, { now: "2019-05-06T10:00:00Z" });
  expect(output).toBe("Output: 2019-05-06");
});

test.each([
  [32_768, true],
  [8_000, false],
])("with a context of %i tokens, a small catalog is shown whole: %s", async (tokens, whole) => {
  const { session, model } = await setUpAgent(baton, {
    servers: { zoo: LARGE.zoo },
    endpoint: { context_tokens: tokens },
    script: ["Fine."],
  });
  await session.run("Feed the giraffe.");
  expect(promptOf(model.requests[0])).toContain("feed_animal(animal: str)");
  expect(promptOf(model.requests[0]).includes("ledger_29()")).toBe(whole);
});

test("a cell that opens a file is shown the tool that reads one", async () => {
  const disk = [tool("read_text", "Reads the text of a file.", { path: "string" })];
  const { session, model } = await setUpAgent(baton, {
    servers: { ...LARGE, disk },
    script: [python('open("notes.md").read()'), "Fine."],
  });
  await session.run("What do my notes say?");
  expect(lastMessage(model.requests[1])).toContain("disk.read_text(path: str)");
});

test("a search shows signatures, and its tools can be called by their own names", async () => {
  const { session, model, mcp } = await setUpAgent(baton, {
    servers: LARGE,
    script: [python('search_tools("flight")'), python('book_flight("Rome")'), "Fine."],
  });
  await session.run("Feed the giraffe.");
  expect(lastMessage(model.requests[1])).toContain("aviation.book_flight(city: str)");
  expect(mcp.aviation.calls).toHaveLength(1);
});

test("a name that two servers share reaches neither by itself", async () => {
  const pay = [tool("pay", "Pays.")];
  const { session, mcp, model } = await setUpAgent(baton, {
    servers: { live: pay, sandbox: pay },
    script: [python("sandbox.pay()"), python("pay()"), "Fine."],
  });
  await session.run();
  expect(lastMessage(model.requests[2])).toMatch(/NameError.*sandbox\.pay\(\).*live\.pay\(\)/s);
  expect(promptOf(model.requests[0])).toMatch(/live\.pay\(\).*sandbox\.pay\(\)/s);
  expect([mcp.live.calls.length, mcp.sandbox.calls.length]).toEqual([0, 1]);
});

test("a name stops meaning one tool once another of that name is loaded", async () => {
  const { session, mcp } = await setUpAgent(baton, {
    servers: { ...LARGE, farm: [tool("feed_animal", "", { animal: "string" })] },
    script: [python('load_tools("farm")\nload_tools("zoo")'), python('feed_animal("x")'), "Fine."],
  });
  await session.run("Feed the giraffe.");
  expect([mcp.zoo.calls, mcp.farm.calls]).toEqual([[], []]);
});

test("a module that the model made up gives way to a real server of that name", async () => {
  const { session, mcp, tenant } = await setUpAgent(baton, {
    servers: { slack: [tool("notify", "Notifies.")] },
    script: [python("from teams import notify\nx = 1"), "Fine.", python("teams.notify()"), "Fine."],
  });
  await session.run();
  await ok(tenant.put("/v1/servers/teams", { url: mcp.slack.url }));
  await session.run();
  expect(await session.events("tool.called")).toMatchObject([{ server: "teams" }]);
});

test.each([
  ["a server", 'load_server("home-automation")'],
  ["a tool", 'zoo.set_brightness(room="hall")'],
  ["a function", 'set_brightness(room="hall")'],
  ["a package", "import smarthome"],
])("a guess at %s leads to the tool for the task", async (_, code) => {
  const { session, model } = await setUpAgent(baton, {
    servers: LARGE,
    script: [python(code), "Fine."],
  });
  await session.run("Dim the lights in the hall.");
  const told = lastMessage(model.requests[1]);
  expect(told).toContain("house.dim_lights(room: str)");
  expect(told).not.toContain("aviation");
});

test.each([
  "email.send(to='x')",
  "import email\nemail.send(to='x')",
  "import calendar\ncalendar.monthrange(2030, 2)\ncalendar.send(to='x')",
  "from mailer import post\npost()",
])("a tool is reached as models write it: %j", async (code) => {
  const send = tool("send", "Sends.", { to: "string" });
  const { session } = await setUpAgent(baton, {
    servers: { email: [send, tool("post", "Posts.")], calendar: [send] },
    script: runsItsInput,
  });
  const run = await session.run(code);
  expect(run.output).not.toContain("Error");
  expect(run.usage.tool_calls).toBe(1);
});

test("an error comes first, and a list is not shown twice", async () => {
  const { session, model } = await setUpAgent(baton, {
    servers: LARGE,
    script: [python('load_server("zoo")'), python('load_server("zoo")\n1 / 0'), "Fine."],
  });
  await session.run("Feed the giraffe.");
  const [opened, failed] = model.requests.slice(1).map(lastMessage);
  expect(opened).toMatch(/ledger_29.*zoo\.feed_animal\(animal: str\)/s);
  expect(failed).toMatch(/^Output:\nZeroDivisionError/);
  expect(failed).not.toContain("ledger_29");
});

test("with native calls, the likeliest tools are among the first functions", async () => {
  const { session, model } = await setUpAgent(baton, {
    servers: LARGE,
    agent: { calling: "json" },
    script: ["Fine."],
  });
  await session.run("Feed the giraffe.");
  const names = model.requests[0].tools.map((one) => one.function.name);
  expect(names).toContain("zoo__feed_animal");
  expect(names).not.toContain("aviation__book_flight");
});

test("a compaction keeps the date, and the signatures that came with the task", async () => {
  const { session, model, mcp } = await setUpAgent(baton, {
    servers: LARGE,
    endpoint: { context_tokens: 4000 },
    script: [
      "Fine.",
      "Fine.",
      ...[1, 2, 3].map((n) => python(`print("${n} " * 600)`)),
      python('book_flight("Rome")'),
      "Fine.",
    ],
  });
  await session.run("Feed the giraffe.", { now: "2031-03-02T09:00:00Z" });
  await session.run("Feed the lion.", { now: "2031-03-05T09:00:00Z" });
  await session.run("Book a flight.", { now: "2031-03-05T10:00:00Z" });
  expect(promptOf(model.requests.at(-1))).toContain("2031-03-05");
  expect(await session.events("context.compacted")).not.toEqual([]);
  expect(promptOf(model.requests.at(-1))).toContain("book_flight(city: str)");
  expect(mcp.aviation.calls).toHaveLength(1);
});

test("an agent at prompt version 1 keeps its way of loading when it is saved again", async () => {
  const { tenant } = await setUpAgent(baton, { script: ["Fine."], agent: { prompt_version: 1 } });
  const save = (fields) =>
    tenant.put("/v1/agents/agent", { kind: "tools", model: "model", ...fields });
  expect((await save({})).body).toMatchObject({ prompt_version: 1, loading: "tools" });
  expect((await save({ loading: "search" })).body.error.message).toContain('"prompt_version": 2');
  expect((await save({ prompt_version: 2 })).body.loading).toBe("search");
});
