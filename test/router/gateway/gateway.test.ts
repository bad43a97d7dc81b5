import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  batonForFile,
  ok,
  runsItsInput,
  sessionOf,
  setUpAgent,
  takes,
} from "../../support/agents.ts";

const baton = batonForFile({ bindings: { BATON_CORS_ORIGINS: "https://app.example" } });
const FORM = {
  type: "object",
  properties: { name: { type: "string", default: "Bo" }, copies: { type: "integer", default: 1 } },
};
const TOOLS = [
  { name: "get-order", description: "Looks up an order.", inputSchema: takes({ id: "integer" }) },
  { name: "refund" },
  { name: "sign", handler: (_, { elicit }) => elicit({ message: "Who?", requestedSchema: FORM }) },
];
const APPROVE = { action: "accept", content: { approve: true } };
const INFO = { name: "test", version: "1" };

const setUp = (options?) =>
  setUpAgent(baton, {
    script: runsItsInput,
    servers: { shop: { tools: TOOLS, revision: "2026", instructions: "A shop." } },
    agent: { approve: ["shop/refund"], description: "Runs the shop." },
    ...options,
  });

/** `elicit` is the user, if the client can ask one. */
async function connect(kind, { key }, elicit?, elicitation = {}) {
  const old = kind === "SDK 1";
  const capabilities = elicit ? { elicitation } : {};
  const versionNegotiation = kind === "SDK 2, 2026" ? { mode: { pin: "2026-07-28" } } : undefined;
  const client = new (old ? Client : v2.Client)(INFO, { capabilities, versionNegotiation });
  if (elicit) client.setRequestHandler(old ? ElicitRequestSchema : "elicitation/create", elicit);
  const Transport = old ? StreamableHTTPClientTransport : v2.StreamableHTTPClientTransport;
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new Transport(new URL(`${baton.url}/mcp`), { requestInit }));
  onTestFinished(() => client.close());

  // As a model would, it passes on the workspace that a result names.
  let workspace: string | undefined;
  async function call(name, args, options?) {
    const params = { name, arguments: { workspace, ...args } };
    const result = await (old
      ? client.callTool(params, undefined, options)
      : client.callTool(params, options));
    const [text, note] = result.content.map((block) => block.text.trim());
    workspace = /"workspace": "(\w+)"/.exec(note)?.[1] ?? workspace;
    return result.isError ? `Error: ${text}` : text;
  }
  return { client, call, python: (code, options?) => call("run_python", { code }, options) };
}

const ticketIn = (text) => /ticket "(.+?)"/.exec(text)[1];

describe.each(["SDK 1", "SDK 2, 2025", "SDK 2, 2026"])("%s", (kind) => {
  test("finds, loads and calls a tool, with variables that last and that no other client sees", async () => {
    const { tenant } = await setUp();
    const { client, call, python } = await connect(kind, tenant);
    const { tools } = await client.listTools();
    const about = Object.fromEntries(tools.map((tool) => [tool.name, tool.description]));
    expect(Object.keys(about).join(" ")).toBe(
      "search_tools load_server load_tools run_python ask_agent get_result",
    );
    expect(about.search_tools).toContain("- shop (3 tools): A shop.");
    expect(about.ask_agent).toContain("- agent: Runs the shop.");

    expect(await call("search_tools", { query: "order" })).toContain("get_order");
    expect(await call("load_server", { server: "shop" })).toContain("refund");
    expect(await call("load_tools", { server: "shop", tools: ["get-order"] })).toContain("id: int");
    expect(await call("load_server", { server: "shp" })).toMatch(/^Error: .*shop/s);

    const onprogress = vi.fn();
    expect(await python("order = shop.get_order(id=7)", { onprogress })).toMatch(/printed nothing/);
    expect(onprogress.mock.calls.map(([{ message }]) => message)).toContain(
      "Calling shop/get-order.",
    );
    expect(await python('print("a")\nfinal_answer(order)')).toMatch(/^a\s+\{"id":7\}$/);
    const other = await connect(kind, tenant);
    expect(await other.python("order")).toMatch(/^Error: .*NameError/s);
  });

  test("asks an agent, which remembers", async () => {
    const { call } = await connect(kind, (await setUp()).tenant);
    await call("ask_agent", { agent: "agent", input: "x = 41" });
    expect(await call("ask_agent", { agent: "agent", input: "x + 1" })).toBe("Output: 42");
    expect(await call("ask_agent", { agent: "nobody", input: "Hi" })).toMatch(/^Error: not_found/);
  });

  test("puts each approval to the user, and only a ticked box allows a call", async () => {
    const { tenant, mcp } = await setUp();
    const answers = [
      { action: "decline" },
      { action: "cancel" },
      { action: "accept", content: { approve: false } },
      APPROVE,
    ];
    const user = vi.fn(async () => answers.shift());
    const { python } = await connect(kind, tenant, user);
    const code = `for n in range(4):
    try: print(shop.refund(n=n))
    except ToolError: print("denied")`;
    const denials = [0, 1, 2].map((n) => `shop/refund {"n":${n}}`).join(", ");
    expect(await python(code)).toBe(
      `denied\ndenied\ndenied\n{'n': 3}\n\nThe user denied these calls, so they were not made: ${denials}.`,
    );
    expect(user.mock.calls[3][0].params.message).toMatch(/shop\/refund\?\s+\{\s+"n": 3/);
    expect(mcp.shop.calls.map((call) => call.arguments)).toEqual([{ n: 3 }]);
  });

  test("spells out what is invisible in a call that it asks about", async () => {
    const { tenant } = await setUp();
    const user = vi.fn(async () => APPROVE);
    const code = 'shop.refund(to="a\\u202eb\\U000e0041")';
    const shown = '"a\\u202eb\\udb40\\udc41"';
    await (await connect(kind, tenant, user)).python(code);
    expect(user.mock.calls[0][0].params.message).toContain(shown);
    const notice = await (await connect(kind, tenant)).python(code);
    expect(notice).toContain(shown);
    expect(notice).toContain(`<${baton.url}/#/sessions/temp:mcp-`);
  });

  test("passes on a server's question and an agent's approval", async () => {
    const signed = { action: "accept", content: { name: "Ada" } };
    const user = async ({ params }) =>
      params.message === "shop/sign asks: Who?" ? signed : APPROVE;
    const { python, call } = await connect(kind, (await setUp()).tenant, user);
    expect(await python('shop.sign()["content"]')).toBe("{'name': 'Ada', 'copies': 1}");
    const asked = { agent: "agent", input: "shop.refund(n=1)" };
    expect(await call("ask_agent", asked)).toBe("Output: {'n': 1}");
  });

  test("passes on a page to visit only to a client that can open one", async () => {
    const page = { mode: "url", message: "Pay here.", url: "https://shop.example/pay" };
    const tools = [{ name: "pay", handler: (_, { elicit }) => elicit(page) }];
    const { tenant } = await setUp({ agent: {}, servers: { shop: { tools, revision: "2026" } } });
    const user = vi.fn(async () => ({ action: "accept" }));
    const formsOnly = await connect(kind, tenant, user);
    expect(await formsOnly.python("shop.pay()")).toContain(`Pay here.\n${page.url}`);
    const { python } = await connect(kind, tenant, user, { url: {} });
    expect(await python("shop.pay()")).toBe("{'action': 'accept'}");
    expect(user.mock.calls.map(([{ params }]) => params.url)).toEqual([page.url]);
  });

  test("with no way to ask its user, is told how a person approves, and collects the result", async () => {
    const { tenant, mcp } = await setUp();
    const { python, call } = await connect(kind, tenant);
    const notice = await python("shop.refund(n=1)");
    const ticket = ticketIn(notice);
    expect(await call("get_result", { ticket, approve: true })).toBe(notice);
    const behind = await python("1 + 1");
    expect(behind).toContain("an earlier run in its session waits");
    expect(mcp.shop.calls).toEqual([]);

    const [, route, body] = new RegExp(`POST ${baton.url}(\\S+)\n(.+)`).exec(notice);
    await ok(tenant.post(route, body));
    expect(await call("get_result", { ticket })).toBe("{'n': 1}");
    expect(await call("get_result", { ticket: ticketIn(behind) })).toBe("2");
    expect(mcp.shop.calls).toHaveLength(1);
  });
});

test("a cell with more approvals than a client takes in one call goes on by its ticket", async () => {
  const { tenant, mcp } = await setUp();
  const { python, call } = await connect("SDK 2, 2026", tenant, async () => APPROVE);
  const ticket = ticketIn(await python("len([shop.refund(n=n) for n in range(12)])"));
  expect(await call("get_result", { ticket })).toBe("12");
  expect(mcp.shop.calls).toHaveLength(12);
});

test.each(["2025", "2026"])(
  "a %s server's form gets its defaults, unless it is declined",
  async (revision) => {
    const { tenant } = await setUp({ servers: { shop: { tools: TOOLS, revision } } });
    const answers = [{ action: "accept", content: { copies: 0 } }, { action: "decline" }];
    const { python } = await connect("SDK 1", tenant, async () => answers.shift());
    expect(await python('shop.sign()["content"]')).toBe("{'name': 'Bo', 'copies': 0}");
    expect(await python("shop.sign()")).toBe("{'action': 'decline'}");
  },
);

test("an MCP session and its variables outlast a restart", async () => {
  const { python } = await connect("SDK 1", (await setUp()).tenant);
  await python("x = 41");
  await baton.restart();
  expect(await python("x + 1")).toBe("42");
});

test("a tenant's limits hold, and its calls are counted", async () => {
  const { tenant } = await setUp({ settings: { limits: { runs_per_minute: 1 } } });
  const { python } = await connect("SDK 1", tenant);
  await python("shop.get_order(id=1)");
  expect(await python("1")).toMatch(/^Error: rate_limited/);
  const limits = { runs_per_minute: null, tokens_per_month: 0 };
  await ok(baton.admin.patch(`/v1/tenants/${tenant.id}`, { limits }));
  expect(await python("1")).toMatch(/^Error: budget_exceeded/);
  expect((await ok(tenant.get("/v1/usage"))).data).toMatchObject([
    { agent: "(mcp)", tool_calls: 1 },
  ]);
});

test("a model can name no session but the gateway's, and none of another tenant", async () => {
  const { tenant } = await setUp();
  const run = await sessionOf(baton, tenant).run('secret = "private"');
  const { call, python } = await connect("SDK 2, 2026", tenant);
  expect(await call("run_python", { code: "secret", workspace: "main" })).toMatch(/^Error.*leave/s);
  expect(await call("get_result", { ticket: `main/${run.id}` })).toMatch(/^Error.*give a ticket/s);
  const ticket = ticketIn(await python("shop.refund()"));
  const stranger = await connect("SDK 2, 2026", await baton.createTenant());
  expect(await stranger.call("get_result", { ticket })).toMatch(/^Error: not_found/);
});

test("other origins, methods, session ids and bodies are refused", async () => {
  const tenant = await baton.createTenant();
  const send = async (headers, body = { jsonrpc: "2.0", id: 1, method: "ping" }) => {
    const usual = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    };
    return (await tenant.post("/mcp", body, { ...usual, ...headers })).status;
  };
  expect(await send({ origin: "https://app.example" })).toBe(200);
  expect(await send({ origin: "http://localhost:6274" })).toBe(200);
  expect(await send({ origin: "https://other.example" })).toBe(403);
  expect(await send({ "mcp-session-id": "main" })).toBe(404);
  expect(await send({}, "{")).toBe(400);
  expect(await send({}, { jsonrpc: "2.0", id: "main/run wait_1", result: APPROVE })).toBe(202);
  expect((await tenant.get("/mcp")).status).toBe(405);
});

test("long texts hide no other argument from whoever approves, and too many are not asked about", async () => {
  const { tenant, mcp } = await setUp();
  const user = vi.fn(async () => APPROVE);
  const long = 'shop.refund(note="a" * 9000, amount=5000, reason="b" * 9000)';
  const { python } = await connect("SDK 1", tenant, user);
  await python(long);
  expect(user.mock.calls[0][0].params.message).toContain('"amount": 5000');
  expect(await python("shop.refund(orders=list(range(5000)))")).toContain("too many to show");
  expect([user.mock.calls.length, mcp.shop.calls.length]).toEqual([1, 1]);
  expect(await (await connect("SDK 1", tenant)).python(long)).toContain('"amount":5000');
});

test("the client's model is told what a cancelled cell did, and of a denial that one caught", async () => {
  const { tenant } = await setUp();
  const { call, python } = await connect("SDK 1", tenant);
  const notice = await python("shop.get_order(id=7)\nshop.refund(n=1)");
  const route = /POST http\S+?(\/v1\/\S+)\/resume/.exec(notice)[1];
  await ok(tenant.post(`${route}/cancel`));
  expect(await call("get_result", { ticket: ticketIn(notice) })).toMatch(
    /^Error: cancelled.*taken effect: shop\/get-order \{"id":7\}.*not made: shop\/refund/s,
  );

  const denying = await connect("SDK 1", tenant, async () => ({ action: "decline" }));
  expect(
    await denying.python('try: shop.refund(n=2)\nexcept Exception: pass\nprint("Done")'),
  ).toMatch(/^Done\s+The user denied.*shop\/refund \{"n":2\}/);
});
