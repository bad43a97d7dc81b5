import { expect, test } from "vitest";
import { describeWait } from "../../../cli/runs/questions.ts";
import { typedNumber } from "../../../client/text.ts";
import { Numeral } from "../../../src/api/exact-json.ts";
import {
  batonForFile,
  eventually,
  ok,
  python,
  runsItsInput,
  setUpAgent,
  takes,
} from "../../support/agents.ts";
import { batonAs } from "../command.ts";

const server = batonForFile();
const HOSTILE = "\x1b]0;title\x07\x9b2J\r\u202e";

async function setUp(options = {}) {
  const shop = [
    { name: "refund", inputSchema: takes({ order: "integer" }) },
    { name: "note", handler: () => HOSTILE },
    {
      name: "ship",
      handler: (_, { elicit }) =>
        elicit({ message: "How many?", requestedSchema: takes({ boxes: "integer" }) }),
    },
  ];
  const agent = { approve: ["shop/refund"] };
  const parts = await setUpAgent(server, {
    script: runsItsInput,
    servers: { shop },
    agent,
    ...options,
  });
  return { ...parts, baton: batonAs(server, parts.tenant) };
}

test("progress goes to stderr and the answer to stdout, and neither commands the terminal", async () => {
  const { baton } = await setUp();
  const input = "print(shop.note())\nfinal_answer(shop.note())";
  const { status, stdout, stderr } = await baton(["run", "agent", "--session", "s"], { input });
  expect([status, stdout]).toEqual([0, "\\u001b]0;title\\u0007\\u009b2J\\u000d\\u202e\n"]);
  expect(stderr).toMatch(
    /│ print\(shop.note\(\)\)[\s\S]+→ shop\/note[\s\S]+1 model call, 2 tool calls/,
  );

  const [shown, json] = await Promise.all([
    baton(["sessions", "show", "s"]),
    baton(["sessions", "show", "s", "--json"]),
  ]);
  expect(shown.stdout).toContain(stdout);
  expect(JSON.parse(json.stdout.trim().split("\n").at(-1)).output).toBe(HOSTILE);
  expect(stderr + shown.stdout + json.stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
});

test("--reply answers the agent's question, and its notes can be listed and deleted", async () => {
  const { baton } = await setUp({ agent: { memory: true } });
  const code = 'remember(ask_user("Drink?"))\nfinal_answer("Noted.")';
  const ran = await baton(["run", "agent", code, "--user", "ada", "--reply", "Likes tea"]);
  expect([ran.stdout, ran.stderr]).toEqual(["Noted.\n", expect.stringContaining("The agent asks")]);
  const [id, text] = (await baton(["notes", "ada"])).stdout.split("  ");
  expect(text).toBe("Likes tea\n");
  expect((await baton(["notes", "ada", "--delete", id])).status).toBe(0);
});

test("an approval spells out what is invisible in its arguments", () => {
  const wait = { kind: "approval", server: "shop", tool: "pay", arguments: { to: "a\u200bb" } };
  expect(describeWait(wait)).toContain('"to": "a\\u200bb"');
});

test("an approval has all of a long text, and then the other arguments, next to the prompt", () => {
  const note = 'Say "sorry". '.repeat(400);
  const order = { amount: new Numeral("9007199254740993"), note };
  const text = describeWait({
    kind: "approval",
    server: "shop",
    tool: "pay",
    arguments: { order },
  });
  expect(text).toContain(JSON.stringify(note));
  expect(text.slice(-200)).toMatch(
    /shop\/pay needs approval.*"amount": 9007199254740993,.*5,200 characters/s,
  );
});

test("a number that is typed into a form keeps its digits", () => {
  const typed = ["9007199254740993", "-007", "+.50", "5.", "1e3", "0", ".", "0x10"];
  expect(JSON.stringify(typed.map(typedNumber))).toBe(
    '[9007199254740993,-7,0.5,5,1000,0,".","0x10"]',
  );
});

test("a failed run ends with 2, and a command that cannot be carried out with 1", async () => {
  const { baton } = await setUp({ script: [python("1")], agent: { max_turns: 1 } });
  const [failed, unknown] = await Promise.all([
    baton(["run", "agent", "Go", "on.", "--json"]),
    baton(["run", "nobody", "Hi."]),
  ]);
  expect([failed.status, failed.stderr]).toEqual([2, ""]);
  expect(JSON.parse(failed.stdout)).toMatchObject({
    status: "failed",
    error: { code: "max_turns" },
  });
  expect([unknown.status, unknown.stdout]).toEqual([1, ""]);
  expect(unknown.stderr).toMatch(/^[^\n]*"nobody"[^\n]*\n$/);
});

test("on a terminal, each approval and each form is asked for once", async () => {
  const { baton, mcp } = await setUp();
  const code = [
    "await asyncio.gather(*[shop.refund(order=n) for n in (1, 2)], return_exceptions=True)",
    'final_answer(shop.ship()["content"])',
  ].join("\n");
  const terminal = [
    ["Approve? [y/N]", "y\n"],
    ["Approve? [y/N]", "\n"],
    ["Go on? [y/N]", "y\n"],
    ["boxes: ", "three\n"],
    ["Go on? [y/N]", "y\n"],
    ["boxes: ", "3\n"],
  ];
  const { status, stdout } = await baton(["run", "agent", code], { terminal });
  expect(stdout).toMatch(/\{"boxes":3\}\r\n$/);
  expect(status).toBe(0);
  const refunds = mcp.shop.calls.filter(({ name }) => name === "refund");
  expect(refunds.map((call) => call.arguments)).toEqual([{ order: 1 }]);
});

test("keys that were typed before an approval was shown do not answer it", async () => {
  const { baton, mcp } = await setUp();
  const terminal = [
    ["Approve? [y/N]", "y\ny\ny"],
    ["Approve? [y/N]", "\n"],
  ];
  // Between the two questions the terminal still holds the second line, and the start of a third.
  await baton(["run", "agent", "shop.refund(order=5)\nshop.refund(order=999)"], { terminal });
  expect(mcp.shop.calls.map((call) => call.arguments)).toEqual([{ order: 5 }]);
});

test("with nobody to ask, a run is left waiting, and is resumed or cancelled later", async () => {
  const code = 'final_answer(shop.refund(order=7)["order"])';
  const { baton, mcp, session } = await setUp({ script: [python(code)] });
  const waiting = await baton(["run", "agent", code, "--session", "main"]);
  expect([waiting.status, waiting.stdout, mcp.shop.calls]).toEqual([3, "", []]);
  expect(waiting.stderr).toContain("baton sessions resume main");
  expect((await baton(["run", "agent", "1", "--session", "main"])).stderr).toContain(
    "waits for an answer",
  );
  expect(await baton(["sessions", "resume", "main", "--approve"])).toMatchObject({
    status: 0,
    stdout: "7\n",
  });

  const again = await session.run(code);
  expect((await baton(["sessions", "cancel", "main"])).stdout).toBe("Cancelled 1 run.\n");
  expect((await session.get(again)).status).toBe("cancelled");
  expect((await baton(["sessions"])).stdout).toMatch(/^SESSION +AGENT +RUNS.*\nmain +agent +2 /);
  await baton(["sessions", "delete", "main"]);
  expect((await session.post("1", { background: true })).body.session).toBe("main");
  expect(await session.events("run.queued")).toHaveLength(1);
});

test("Ctrl-C cancels the run", async () => {
  const { baton, session } = await setUp();
  const args = ["run", "agent", "shop.refund(order=1)", "--session", "main"];
  expect((await baton(args, { terminal: [["Approve?", "\x03"]] })).status).toBe(130);
  expect(await session.events("run.cancelled")).toHaveLength(1);
});

test("runs shows a failure's id and error, and says when there is no such agent", async () => {
  const script = () => ({ status: 400, content: "Out of ink." });
  const { baton, session, tenant } = await setUp({ script });
  const { id, error } = await session.run("Go.");
  await eventually(async () =>
    expect((await ok(tenant.get("/v1/runs?status=failed"))).data).toHaveLength(1),
  );
  const { stdout } = await baton(["runs", "--status", "failed"]);
  expect(stdout).toMatch(new RegExp(`RUN.*ERROR\\n.*${id}.*${error.code}.*Out of ink`));
  const { stderr } = await baton(["runs", "--status", "completed", "--agent", "agent,agnet"]);
  expect(stderr).toMatch(/^There is no agent named "agnet".*\nNo run matches/);
});
