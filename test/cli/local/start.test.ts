// @module-tag slow
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startProtectedServer } from "../../mcp/oauth-servers.ts";
import { startMcpServer } from "../../support/mcp-server.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { baton as command } from "../command.ts";
import { scratch } from "../scratch.ts";
import { call, descendants, keyIn, launch, processes, ROOT, start } from "./baton.ts";

const PROBE = { command: process.execPath, args: [path.join(ROOT, "test/cli/stdio-server.ts")] };

async function ownEndpoint(replies: Parameters<typeof startScriptedModel>[0] = ["Hello."]) {
  const model = await startScriptedModel(replies);
  onTestFinished(model.close);
  return { model, flags: ["--endpoint", model.url, "--model", "scripted"] };
}

async function expectToEnd(pids: number[]) {
  const left = () => processes().filter(({ pid }) => pids.includes(pid));
  await expect.poll(left, { timeout: 20_000 }).toEqual([]);
}

test("--bare serves with private keys, and refuses to share its port or folder", async () => {
  const [cwd, other] = [scratch(), scratch()];
  const baton = start(cwd, ["--bare"], { BATON_CORS_ORIGINS: "https://app.example" });
  const origin = await baton.ready();
  const adminKey = keyIn(cwd, "admin");
  expect((await call(origin, adminKey, "GET", "tenants")).body.data).toEqual([]);
  expect(baton.output).not.toContain(adminKey);
  for (const name of ["admin.key", "secret.key"]) {
    expect(statSync(path.join(cwd, ".baton", name)).mode & 0o777).toBe(0o600);
  }
  const health = await fetch(`${origin}/health`, { headers: { origin: "https://app.example" } });
  expect(health.headers.get("access-control-allow-origin")).toBe("https://app.example");

  const { port } = new URL(origin);
  const [sameFolder, samePort] = [start(cwd, ["--bare"]), start(other, ["--bare", "--port", port])];
  expect([await sameFolder.ended, await samePort.ended]).toEqual([1, 1]);
  expect(sameFolder.output).toContain(`Another Baton is using ${cwd}/.baton.`);
  expect(samePort.output).toContain(`Port ${port} is in use.`);
});

test("whichever process of `npm start` is killed, none stays and the data does", async () => {
  const cwd = scratch();
  const env = { BATON_ADMIN_KEY: "mine" };
  let port = "0";
  const npmStart = async () => {
    const args = ["--prefix", ROOT, "start", "--", "--bare", "--port", port, "--state", "kept"];
    const npm = launch("npm", args, cwd, env);
    const origin = await npm.ready();
    port = new URL(origin).port;
    const create = async () => (await call(origin, "mine", "POST", "tenants", { id: "a" })).status;
    return { npm, create };
  };

  for (const victim of ["cli/main.ts", "launch.js", "npm"]) {
    const { npm, create } = await npmStart();
    expect(await create()).toBe(victim === "cli/main.ts" ? 201 : 409);
    const find = (name) => descendants(npm.pid).findLast(({ command }) => command.includes(name));
    if (victim === "npm") {
      process.kill(find("workerd").pid, "SIGKILL");
      await expect.poll(() => create().catch(() => 0), { timeout: 20_000 }).toBe(409);
    }
    const family = descendants(npm.pid).map(({ pid }) => pid);
    process.kill(victim === "npm" ? npm.pid : find(victim).pid, "SIGKILL");
    await expectToEnd(family);
  }
  expect(existsSync(path.join(cwd, "kept/secret.key"))).toBe(true);
  expect(existsSync(path.join(cwd, "kept/admin.key"))).toBe(false);
}, 120_000);

test("a new project serves its agent, follows baton.jsonc, and prints a curl line that works", async () => {
  const { model, flags } = await ownEndpoint([
    [
      "```python",
      'load_server("filesystem"); load_server("memory")',
      'shop = filesystem.read_text_file(path="shop.json")',
      'memory.create_entities(entities=[{"name": "shop", "entityType": "x", "observations": []}])',
      "final_answer(shop)",
      "```",
    ].join("\n"),
  ]);
  const cwd = scratch();
  await command(["init"], { cwd });
  writeFileSync(path.join(cwd, ".env"), "# Saved on a very old Mac\rBATON_ENDPOINT_KEY=sk-1\r");
  expect((await command(["init"], { cwd })).stdout).toContain("Kept .env");
  const baton = start(cwd, [...flags, "--context-tokens", "9000"]);
  const origin = await baton.ready();
  const curl = launch("sh", ["-c", /curl .*/.exec(baton.output)[0]], scratch());
  expect(await curl.ended).toBe(0);
  expect(curl.output).toMatch(/event: run.completed[\s\S]*Galway/);
  expect(model.headers[0].authorization).toBe("Bearer sk-1");
  expect(readFileSync(path.join(cwd, ".baton/memory.jsonl"), "utf8")).toContain('"shop"');
  const run = await command(["run", "my-agent", "Where is the shop?"], { cwd });
  expect([run.status, run.stdout]).toEqual([0, expect.stringContaining("Galway")]);

  const save = (agent) =>
    writeFileSync(path.join(cwd, "baton.jsonc"), JSON.stringify({ agents: { "my-agent": agent } }));
  const printed = () => expect.poll(() => baton.output, { timeout: 20_000 });
  save({ kind: "tools" });
  await printed().toContain("model: this is missing");
  save({ kind: "tools", model: "local", max_turns: 2 });
  await printed().toMatch(/max_turns: 20 → 2[\s\S]+Applied baton.jsonc/);

  const key = keyIn(cwd, "tenant");
  const [, page] = /Console +open (.+)/.exec(baton.output);
  expect(readFileSync(page, "utf8")).toContain(`url=${origin}/#key=${key}"`);
  expect(statSync(page).mode & 0o777).toBe(0o600);
  expect(baton.output).not.toMatch(new RegExp(`${key}|Warning`));
});

test("on a terminal, the link to the console is signed in, and Ctrl-C stops Baton", async () => {
  const [{ flags }, cwd] = [await ownEndpoint(), scratch()];
  const terminal = [["Try it", "\x03"]];
  const { stdout } = await command(["dev", "--port", "0", ...flags], { cwd, terminal });
  expect(stdout).toMatch(new RegExp(`Console +http://[\\d.:]+/#key=${keyIn(cwd, "tenant")}\r`));
});

test("a run that a SIGKILL interrupted reaches its servers after the restart", async () => {
  const asked = Promise.withResolvers<void>();
  const { flags } = await ownEndpoint((_, index) => {
    if (index === 0) return void asked.resolve();
    return '```python\nfinal_answer(load_server("filesystem").list_directory(path="."))\n```';
  });
  const cwd = scratch();
  const first = start(cwd, flags);
  const firstOrigin = await first.ready();
  const key = keyIn(cwd, "tenant");
  const request = { agent: "assistant", input: "List the files.", background: true };
  const { body: run } = await call(firstOrigin, key, "POST", "sessions/s/runs", request);
  await asked.promise;
  await first.stop("SIGKILL");

  const origin = await start(cwd, flags).ready();
  const latest = async () => (await call(origin, key, "GET", `sessions/s/runs/${run.id}`)).body;
  await expect.poll(latest, { timeout: 50_000 }).toMatchObject({ status: "completed" });
  expect(JSON.stringify((await latest()).output)).toContain("orders.csv");
}, 120_000);

test("follows mcp.json over restarts, and keeps what the user made", async () => {
  const { model, flags } = await ownEndpoint();
  const remote = await startMcpServer({ tools: [{ name: "lookup" }] });
  onTestFinished(() => remote.close());
  const mcpServers = {
    probe: PROBE,
    docs: { url: remote.url, headers: { "x-key": "k" } },
    same: { url: remote.url },
    moved: { url: remote.url },
    broken: { command: "no-such-command" },
    locked: { url: (await startProtectedServer({})).mcp.url },
  };
  const cwd = scratch({ "mcp.json": JSON.stringify({ mcpServers }) });
  const first = start(cwd, flags);
  let origin = await first.ready();
  const api = async (method: string, route: string, body?: object) =>
    (await call(origin, keyIn(cwd, "tenant"), method, route, body)).body;
  const names = async () => (await api("GET", "servers")).data.map(({ name }) => name).sort();

  expect(first.output).toContain('Cannot use the server "broken": its command, no-such-command');
  expect(first.output).toMatch(/Cannot use the server "locked": .*Authorize it in the console/);
  expect(await names()).toEqual([
    "docs",
    "filesystem",
    "locked",
    "memory",
    "moved",
    "probe",
    "same",
  ]);
  expect(remote.requests.map(({ headers }) => headers["x-key"])).toContain("k");
  await api("PUT", "servers/mine", { url: remote.url });
  await api("PUT", "agents/assistant", { kind: "tools", model: "local", max_turns: 3 });
  writeFileSync(path.join(cwd, ".baton/sample/todo.md"), "Changed.");
  const settings = {
    price: { input: 3, output: 15 },
    parameters: { temperature: 0.2 },
    timeout_seconds: 7,
    context_tokens: 9000,
  };
  const secrets = { api_key: "sk-mine", headers: { "x-gateway": "mine" } };
  const local = { base_url: model.url, model: "scripted", ...settings, ...secrets };
  await api("PUT", "endpoints/local", local);
  const own = { description: "Mine.", timeout_seconds: 9 };
  await api("PUT", "servers/same", { url: remote.url, headers: { "x-own": "1" }, ...own });
  await api("PUT", "servers/moved", { url: remote.url, ...own });
  const before = { server: await api("GET", "servers/memory"), key: keyIn(cwd, "bridge") };

  const family = descendants(first.pid).map(({ pid }) => pid);
  await first.stop("SIGKILL");
  await expectToEnd(family);
  const moved = { url: remote.url, headers: { "x-new": "1" } };
  const edited = { filesystem: PROBE, same: mcpServers.same, moved };
  writeFileSync(path.join(cwd, "mcp.json"), JSON.stringify({ mcpServers: edited }));
  rmSync(path.join(cwd, ".baton/tenant.key"));
  const elsewhere = await ownEndpoint();
  const second = start(cwd, elsewhere.flags);
  origin = await second.ready();

  expect(await names()).toEqual(["filesystem", "memory", "mine", "moved", "same"]);
  expect(await api("GET", "endpoints/local")).toMatchObject({
    base_url: elsewhere.model.url,
    has_api_key: true,
    header_names: ["x-gateway"],
    ...settings,
  });
  expect(await api("GET", "servers/same")).toMatchObject({ header_names: ["x-own"], ...own });
  expect(await api("GET", "servers/moved")).toMatchObject({ header_names: ["x-new"], ...own });
  expect(second.output).toContain("filesystem (4 tools)");
  expect((await api("GET", "servers/memory")).url).toBe(before.server.url);
  expect(keyIn(cwd, "bridge")).toBe(before.key);
  expect((await api("GET", "agents/assistant")).max_turns).toBe(3);
  expect(readFileSync(path.join(cwd, ".baton/sample/todo.md"), "utf8")).toBe("Changed.");
}, 120_000);

test("the local model has the same address and key after a restart", {
  tags: "slow",
  timeout: 600_000,
}, async () => {
  const cwd = scratch();
  const endpoints = [];
  for (const _ of ["first", "second"]) {
    const baton = start(cwd, [
      "--model",
      "HuggingFaceTB/SmolLM2-135M-Instruct",
      "--context-tokens",
      "512",
    ]);
    const origin = await baton.ready();
    const { body } = await call(origin, keyIn(cwd, "tenant"), "GET", "endpoints/local");
    expect(body).toMatchObject({ context_tokens: 512, constrained_decoding: "llama.cpp" });
    const key = keyIn(cwd, "model");
    expect((await call(new URL(body.base_url).origin, key, "GET", "models")).status).toBe(200);
    endpoints.push([body.base_url, key]);
    await baton.stop("SIGKILL");
  }
  expect(endpoints[1]).toEqual(endpoints[0]);
});

test.each([
  [["--port", "eighty"], "Give a whole number from 0 to 65535"],
  [["--bare", "--mcp", "x"], "cannot be used with"],
  [["--endpoint", "localhost:8000", "--model", "m"], "--endpoint takes a full URL"],
  [["--endpoint", "http://127.0.0.1:1/v1"], "--endpoint needs --model"],
  [["--mcp", "gone.json"], "There is no file gone.json"],
  [["--model", "notes.txt"], "Cannot load"],
  [["--state", "notes.txt"], "Cannot keep state in"],
])("%j ends with a message and no stack", async (args, message) => {
  const baton = start(scratch({ "notes.txt": "Not a model." }), args);
  expect(await baton.ended).toBe(1);
  expect(baton.output).toContain(message);
  expect(baton.output).not.toMatch(/^\s+at /m);
});

test("--keep-replies asks the model each request once", async () => {
  const { model, flags } = await ownEndpoint(["First.", "Second."]);
  const cwd = scratch();
  const baton = start(cwd, [...flags, "--keep-replies", "kept/replies.jsonl"]);
  const origin = await baton.ready();
  const body = { agent: "assistant", input: "Hello.", now: "2026-03-01T09:00:00Z" };
  for (const session of ["a", "b"]) {
    const run = await call(origin, keyIn(cwd, "tenant"), "POST", `sessions/${session}/runs`, body);
    expect(run.body.output).toBe("First.");
  }
  expect(model.requests).toHaveLength(1);
  expect(readFileSync(path.join(cwd, "kept/replies.jsonl"), "utf8")).toContain("First.");
});
