import { expect, test } from "vitest";
import { Trajectory } from "../../../src/api/trajectories.ts";
import { batonForFile, eventually, ok, python, sessionOf, takes } from "../../support/agents.ts";
import { setUpCommand } from "../eval/setup.ts";

const baton = batonForFile();
const linesOf = (text) => text.trim().split("\n").map(JSON.parse);

const PEOPLE =
  '[{"name": "Ann O\'Neil", "to": "ann@shop.ie", "n": 9007199254740993, "x": [1.0, 1e-7, null, "a\\n\\u200b"]}]';
const TASK = "Mail Ann from bo@shop.ie.";
const NOW = "2026-03-01T09:00:00+01:00";
const tools = [
  {
    name: "find_people",
    inputSchema: takes({ name: "string" }),
    annotations: { readOnlyHint: true },
    handler: () => PEOPLE,
  },
  {
    name: "send-mail",
    inputSchema: takes({ to: "string", from: "string" }),
    handler: () => "Sent.",
  },
];
const CELLS = [
  'print(find_people(name="Ann"))',
  'print(send_mail(to="ann@shop.ie", from_="bo@shop.ie"))',
];
const script = (_, at) => [...CELLS.map(python), "Done."][at % 3];

const turn = (name, values, content) => [
  {
    role: "assistant",
    tool_calls: [{ id: name, function: { name, arguments: JSON.stringify(values) } }],
  },
  { role: "tool", tool_call_id: name, content },
];
const logOf = (sender, fields = {}) => ({
  ...{ id: "log-1", created_at: NOW, ...fields },
  messages: [
    { role: "user", content: TASK },
    ...turn("findPeople", { name: "Ann" }, PEOPLE),
    ...turn(sender, { to: "ann@shop.ie", from: "bo@shop.ie" }, "Sent."),
    { role: "assistant", content: "Done." },
  ],
});

test("an imported log is what the agent's own run would have been, and a task that it passes", async () => {
  const logs = [logOf("office_send_mail"), logOf("post"), logOf("send_mail", { score: 0 })];
  logs.push(logOf("send_mail", { user: "ada" }));
  const files = { "logs.json": JSON.stringify(logs, null, 1) };
  const { cli, read, session, mcp, model, tenant } = await setUpCommand(baton, files, {
    servers: { office: tools },
    script,
  });
  const told = await cli("import logs.json --agent agent --out lines.jsonl --tasks tasks.jsonl");
  expect(told).toMatch(
    /--map post=server\/tool.*a score under 0.8.*end user.*Imported 1 of 4 logs/s,
  );
  expect([mcp.office.calls, model.requests]).toEqual([[], []]);
  expect((await ok(tenant.get("/v1/runs"))).data).toEqual([]);

  const run = await session.run(TASK, { now: NOW });
  await cli("export --ungraded --out own.jsonl");
  const own = read("own.jsonl").replace(run.id, "log-1").replace('"main"', '"log-1"');
  expect(linesOf(read("lines.jsonl"))).toEqual(linesOf(own));
  expect(Trajectory.parse(JSON.parse(own)).cells).toEqual(CELLS);
  expect(read("lines.jsonl")).toContain('"n":9007199254740993');

  await cli("eval tasks.jsonl --agent agent --independent");
  expect(JSON.parse(read("evals/tasks/report.json")).agents[0].score.mean).toBe(1);

  await ok(tenant.put("/v1/agents/native", { kind: "tools", model: "model", calling: "json" }));
  await cli("import logs.json --agent native --map post=office/send-mail --out native.jsonl");
  const [, mapped] = linesOf(read("native.jsonl"));
  expect(mapped.messages[3].tool_calls[0].function.name).toBe(mapped.tools[1].function.name);
  expect(mapped.calls[1]).toMatchObject({ server: "office", tool: "send-mail" });
});

test("a tool that the prompt does not show is looked up before it is called", async () => {
  const files = { "logs.jsonl": JSON.stringify(logOf("send_mail")) };
  const options = { servers: { office: tools }, script, agent: { loading: "tools" } };
  const { cli, read } = await setUpCommand(baton, files, options);
  await cli("import logs.jsonl --agent agent --out lines.jsonl");
  const { cells } = JSON.parse(read("lines.jsonl"));
  expect(cells[0]).toBe('search_tools("office find people")');
  expect(cells).toContain('print(office.find_people(name="Ann"))');
});

test("export hides secrets, and takes an end user's runs only when asked", async () => {
  const config = { headers: { authorization: "Bearer the-office-secret" } };
  const { cli, read, session, tenant } = await setUpCommand(
    baton,
    {},
    { servers: { office: { tools, config } }, endpoint: { api_key: "the-model-secret" }, script },
  );
  const secrets = `the-office-secret the-model-secret ${tenant.key}`;
  const plain = await session.run(`${TASK} ${secrets}`);
  const adas = sessionOf(baton, tenant, "adas");
  const personal = await adas.run(TASK, { user: "ada", metadata: { plan: "pro" } });
  for (const run of [plain, personal]) {
    const route = `/v1/sessions/${run.session}/runs/${run.id}/grade`;
    await ok(tenant.post(route, { grade: { score: 1 } }));
  }
  await eventually(async () =>
    expect((await ok(tenant.get("/v1/runs?graded=true"))).data).toHaveLength(2),
  );

  expect(await cli("export --since 1h --out a.jsonl")).toContain("Left out 1 run of end users");
  expect(linesOf(read("a.jsonl"))).toMatchObject([{ run: plain.id, score: 1, user: null }]);
  expect(read("a.jsonl")).not.toMatch(/-secret|baton_/);
  expect(read("a.jsonl")).toContain("ann@shop.ie");

  await cli("export --include-users --metadata plan=pro --redact --out b.jsonl");
  const { run, calls } = JSON.parse(read("b.jsonl"));
  expect([run, calls[1].arguments.to]).toEqual([personal.id, calls[0].result[0].to]);
  expect(read("b.jsonl")).not.toMatch(/shop\.ie|"ada/);

  expect(await cli("runs mail --user ada")).toMatch(
    /INPUT\n\S+ +adas +run_\w+ +agent +ada +completed +1.00 +Mail Ann[^\n]*\n$/,
  );
});
