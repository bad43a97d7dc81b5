import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { batonForFile, setUpAgent } from "../../support/agents.ts";
import { startScriptedEmbeddings } from "../../support/scripted-embeddings.ts";
import { baton, batonAs } from "../command.ts";
import { scratch } from "../scratch.ts";

const server = batonForFile();
const SECRET = `\${SECRET}`;

async function setUp() {
  const parts = await setUpAgent(server, { script: ["Hi."], servers: { old: [{ name: "find" }] } });
  const cwd = scratch({ ".env": '\ufeff# Mine\r\nexport SECRET="hush-hush"\r\n' });
  const apply = (config, ...flags) => {
    writeFileSync(path.join(cwd, "baton.jsonc"), JSON.stringify(config));
    return batonAs(server, parts.tenant)(["apply", ...flags], { cwd });
  };
  const names = async (kind) =>
    (await parts.tenant.get(`/v1/${kind}`)).body.data.map(({ name }) => name);
  return { ...parts, apply, names };
}

const marks = ({ stdout }) => stdout.match(/^[-+~=] \w+ \w+|^ {4}.*/gm);

test("a skill comes from its file, as it is written, and is saved after its agent", async () => {
  const { apply, tenant } = await setUp();
  const code = `def price():\n    """Gives the price."""\n    return "${SECRET}"\n`;
  const file = path.join(scratch({ "price.py": code }), "price.py");
  const config = {
    examples: { cost: { agent: "clerk", input: "How much?", cells: ["print(price())"] } },
    skills: { price: { code: file, agents: ["clerk"] } },
    agents: { clerk: { kind: "tools", model: "model" } },
  };
  const names = ["agent clerk", "skill price", "example cost"];
  expect(marks(await apply(config))).toEqual(names.map((name) => `+ ${name}`));
  expect((await tenant.get("/v1/skills/price")).body.code).toBe(code);
  expect(marks(await apply(config))).toEqual(names.map((name) => `= ${name}`));
});

test("shows what will change, makes it so in order, and never prints a secret", async () => {
  const { apply, names, model, mcp } = await setUp();
  const config = {
    hooks: { issues: { agent: "lead", scheme: "github", secret: SECRET } },
    agents: {
      lead: { kind: "conductor", model: "gpu", workers: [{ agent: "clerk" }, { agent: "lead" }] },
      clerk: { kind: "tools", model: "gpu", servers: ["crm"] },
    },
    servers: { crm: { url: `${mcp.old.url}?key=${SECRET}`, headers: { "x-key": SECRET } } },
    endpoints: { gpu: { base_url: model.url, model: "m", api_key: SECRET } },
  };
  const created = ["endpoint gpu", "server crm", "agent clerk", "agent lead", "hook issues"];
  const dry = await apply(config, "--dry-run");
  expect(marks(dry)).toEqual(created.map((name) => `+ ${name}`));
  expect(await names("agents")).toEqual(["agent"]);

  const first = await apply(config);
  expect(first.stdout).toContain(`takes deliveries at ${server.url}/hooks/`);
  expect(mcp.old.requests.at(-1).headers["x-key"]).toBe("hush-hush");
  const second = await apply(config);
  expect(marks(second)).toEqual(created.map((name) => `= ${name}`));

  config.agents.clerk = { kind: "tools", model: "gpu", max_turns: 5 };
  config.servers.crm = { url: mcp.old.url };
  const third = await apply(
    { agents: { clerk: config.agents.clerk }, servers: config.servers },
    "--prune",
  );
  expect(marks(third)).toEqual([
    "~ server crm",
    "    url: changed",
    '    headers: ["x-key"] → []',
    "~ agent clerk",
    "    max_turns: 20 → 5",
    '    servers: ["crm"] → (none)',
    "- agent lead",
    "- agent agent",
    "- server old",
  ]);
  expect([third.status, third.stderr]).toEqual([
    1,
    expect.stringMatching(/agent lead.+hooks: issues/),
  ]);
  expect(
    (await apply({ hooks: {}, agents: { clerk: config.agents.clerk } }, "--prune")).status,
  ).toBe(0);
  expect([await names("agents"), await names("servers")]).toEqual([["clerk"], ["crm", "old"]]);
  expect(JSON.stringify([dry, first, second, third])).not.toContain("hush");
});

test("nothing is saved while a name means nothing", async () => {
  const { apply, names } = await setUp();
  const agents = { a: { kind: "tools", model: "model" }, b: { kind: "tools", model: "modle" } };
  const { status, stderr } = await apply({ agents });
  expect([status, await names("agents")]).toEqual([1, ["agent"]]);
  expect(stderr).toContain('The agent "b" names the endpoint "modle"');
});

test("search is set after its endpoint, which pruning then leaves", async () => {
  const { apply, names, tenant } = await setUp();
  const embeddings = await startScriptedEmbeddings();
  onTestFinished(embeddings.close);
  const search = { embeddings: "small" };
  expect((await apply({ search })).stderr).toContain('search setting names the endpoint "small"');
  const endpoints = { small: { base_url: embeddings.url, model: "scripted" } };
  expect(marks(await apply({ search, endpoints }))).toEqual([
    "+ endpoint small",
    "~ search setting",
    '    embeddings: null → "small"',
  ]);
  expect((await tenant.get("/v1/search")).body).toMatchObject(search);
  expect((await apply({ endpoints: {}, agents: {} }, "--prune")).status).toBe(0);
  expect(await names("endpoints")).toEqual(["small"]);
});

test("tracing is compared, and its headers only by name", async () => {
  const { apply, model } = await setUp();
  const tracing = { url: model.url, headers: { "x-key": SECRET } };
  expect(marks(await apply({ tracing }))).toEqual(["+ tracing setting"]);
  expect(marks(await apply({ tracing: { url: model.url, content: true } }))).toEqual([
    "~ tracing setting",
    '    headers: ["x-key"] → []',
    "    content: false → true",
  ]);
});

test("--shared configures all tenants, with the admin key of .env.<name>", async () => {
  const cwd = scratch({
    "shared.jsonc": JSON.stringify({ endpoints: { house: { base_url: server.url, model: "m" } } }),
    ".env.live": `BATON_URL=${server.url}\nBATON_ADMIN_KEY=${server.admin.key}`,
  });
  const { status } = await baton(["apply", "shared.jsonc", "--shared", "--env", "live"], { cwd });
  const { body } = await (await server.createTenant()).get("/v1/endpoints/house");
  expect([status, body.shared]).toEqual([0, true]);
});

test("an endpoint's protocol and headers are compared, the headers by name", async () => {
  const { apply, model } = await setUp();
  const gpu = { base_url: model.url, model: "m", protocol: "anthropic" };
  const config = { endpoints: { gpu: { ...gpu, headers: { Authorization: SECRET } } } };
  await apply(config);
  expect(marks(await apply(config))).toEqual(["= endpoint gpu"]);
  expect(marks(await apply({ endpoints: { gpu } }))).toEqual([
    "~ endpoint gpu",
    '    headers: ["Authorization"] → []',
  ]);
});
