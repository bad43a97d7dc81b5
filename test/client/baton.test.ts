import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { expect, onTestFinished, test } from "vitest";
import { all, Baton, BatonError } from "../../client/index.ts";
import { batonForFile, python, runsItsInput, setUpAgent, takes } from "../support/agents.ts";

const server = batonForFile();

async function setUp(options = {}, client = {}) {
  const parts = await setUpAgent(server, { script: runsItsInput, ...options });
  return { ...parts, baton: new Baton({ url: server.url, key: parts.tenant.key, ...client }) };
}

const refunds = {
  servers: { "the shop": [{ name: "refund", inputSchema: takes({ order: "integer" }) }] },
  agent: { approve: ["*"] },
};

test("configures, lists page by page, searches and deletes", async () => {
  const { baton, model } = await setUp(refunds, { url: `${server.url}/v1/` });
  await baton.endpoints.put("other", { base_url: model.url, model: "m", api_key: "sk-1" });
  expect(await baton.endpoints.get("other")).toMatchObject({ has_api_key: true });
  const endpoints = all((page) => baton.endpoints.list({ ...page, limit: 1 }));
  expect((await Array.fromAsync(endpoints)).map(({ name }) => name)).toEqual(["model", "other"]);
  expect(await baton.servers.refresh("the shop")).toMatchObject({ tool_count: 1 });
  expect(await baton.searchTools("refund & more")).toMatchObject([{ tool: "refund" }]);
  expect(await baton.catalogSize("agent")).toMatchObject({ servers: 1, tools: 1 });
  await expect(baton.servers.authorize("the shop")).rejects.toThrow("saved without OAuth");
  await baton.endpoints.delete("other");
  await expect(baton.endpoints.get("other")).rejects.toMatchObject({
    code: "not_found",
    status: 404,
    requestId: expect.any(String),
  });
  await expect(baton.agents.delete("..")).rejects.toThrow("cannot be a name");

  const workers = [{ model: "a; b: c" }];
  const conductor = { kind: "conductor" as const, model: "model", workers, wait_seconds: 0 };
  const refused = await baton.agents.put("team", conductor).catch((error) => error);
  const badName = "use 1 to 128 of the characters A-Z a-z 0-9 _ . : -.";
  expect(refused.message).toMatch(/^wait_seconds: give more than 0; workers\[0\]/);
  expect(refused.fields).toEqual([
    { path: ["wait_seconds"], message: "give more than 0." },
    { path: ["workers", 0, "model"], message: badName },
  ]);
  await expect(baton.agents.get("a b")).rejects.toMatchObject({
    fields: [{ path: ["name"], message: badName }],
  });
});

test("a missing id does not become a user or a session", () => {
  const baton = new Baton({ url: server.url, key: server.admin.key });
  for (const missing of [undefined, null] as never[]) {
    expect(() => baton.user(missing)).toThrow(`A name or id is missing: it is ${missing}.`);
    expect(() => baton.session(missing)).toThrow("is missing");
  }
});

test("the admin key manages tenants, their keys and what they share", async () => {
  const admin = new Baton({ url: server.url, key: server.admin.key });
  const { key } = await admin.tenants.create({ id: "acme" });
  await admin.shared.endpoints.put("house", { base_url: "http://127.0.0.1:1/v1", model: "m" });
  const acme = new Baton({ url: server.url, key });
  expect(await acme.endpoints.get("house")).toMatchObject({ shared: true });
  await admin.shared.endpoints.delete("house");

  await admin.tenants.change("acme", { limits: { runs_per_minute: 3 } });
  expect((await admin.tenants.get("acme")).limits.runs_per_minute).toBe(3);
  expect(await admin.tenants.usage("acme")).toEqual(await acme.usage());
  const made = await admin.tenants.keys("acme").create({ role: "run" });
  expect((await acme.keys.rotate(made.id)).key).not.toBe(made.key);
  await acme.keys.revoke(made.id);
  expect((await acme.keys.list()).data).toHaveLength(1);
  await admin.tenants.delete("acme");
  expect((await admin.tenants.list()).data.map(({ id }) => id)).not.toContain("acme");
});

test("runs, and reads, exports and deletes the session", async () => {
  const { baton } = await setUp();
  const session = baton.session("a:b");
  const { token } = await session.createToken();
  const browser = new Baton({ url: server.url, key: token }).session("a:b");
  const run = await browser.run({ agent: "agent", input: "x = 6 * 7; print(x)" });
  expect(run).toMatchObject({ status: "completed", output: "Output: 42" });
  expect((await session.listRuns()).data).toEqual([await session.getRun(run.id)]);
  expect(await session.variables()).toMatchObject([{ name: "x" }]);
  expect(await session.undeliveredCallbacks(run.id)).toEqual([]);
  expect(await (await session.export()).text()).toContain(run.id);

  const { last_seq } = await session.state();
  const after = (after) => Array.fromAsync(session.follow({ run: run.id, after }));
  expect(await after(0)).toEqual((await session.listEvents()).data);
  expect(await after(last_seq)).toEqual([]);
  await session.delete();
  expect((await baton.listSessions()).data).toEqual([]);
});

test("a stream goes on past a wait, and so does one that is queued behind it", async () => {
  const { baton } = await setUp(refunds);
  const session = baton.session("s");
  const seen = [];
  let second: Promise<{ type: string }[]>;
  for await (const event of session.stream({ agent: "agent", input: "the_shop.refund(order=1)" })) {
    if ("seq" in event) seen.push(event);
    if (event.type !== "run.waiting") continue;
    const queued = session.stream({ agent: "agent", input: "final_answer(2)" });
    expect((await queued.next()).value).toMatchObject({ type: "run.queued" });
    second = Array.fromAsync(queued);
    await session.resume(event.run, { id: event.waiting_for[0].id, approve: true });
  }
  expect((await second).at(-1)).toMatchObject({ type: "run.completed", output: 2 });
  expect(seen).toEqual((await session.listEvents()).data.filter(({ run }) => run === seen[0].run));
  expect(seen.at(-1).type).toBe("run.completed");
});

test("a run whose reply is lost is started once", async () => {
  let lost = 0;
  const losesTwo = async (url, init) => {
    const response = await fetch(url, init);
    if (lost++ < 2) throw new TypeError("fetch failed");
    return response;
  };
  const { baton, model } = await setUp({ script: ["Hello."] }, { fetch: losesTwo });
  expect((await baton.session("s").run({ agent: "agent", input: "Hi." })).output).toBe("Hello.");
  expect([lost, model.requests.length]).toEqual([3, 1]);
});

test("a signal stops the waiting, and cancel stops the run", async () => {
  const { baton } = await setUp({ script: () => undefined });
  const session = baton.session("s");
  const stop = new AbortController();
  const events = session.stream({ agent: "agent", input: "Hi." }, { signal: stop.signal });
  const { run } = (await events.next()).value;
  stop.abort(new Error("Enough."));
  await expect(Array.fromAsync(events)).rejects.toThrow("Enough.");
  expect((await session.getRun(run)).status).toBe("running");
  expect((await session.cancel(run)).status).toBe("cancelled");
});

test("a stream survives a restart of Baton", async () => {
  const asked = Promise.withResolvers();
  const script = (_, at) => (at === 0 ? asked.resolve() : python("final_answer(7)"));
  const { baton } = await setUp({ script });
  const session = baton.session("s");
  const reading = Array.fromAsync(session.stream({ agent: "agent", input: "Hi." }));
  await asked.promise;
  await server.restart();
  const events = (await reading).filter((event) => "seq" in event);
  expect(events).toEqual((await session.listEvents()).data);
  expect(events.at(-1)).toMatchObject({ type: "run.completed", output: 7 });
});

test("every failure is a BatonError that says what to check, and never holds the key", async () => {
  const failure = (fetch) =>
    new Baton({ url: server.url, key: "k", fetch, retries: 0 }).agents.list().catch((e) => e);
  const page = (status) => async () => new Response("<html>", { status });
  const failures = [
    await failure(page(200)),
    await failure(page(502)),
    await failure(() => Promise.reject(new TypeError("fetch failed"))),
    await failure(undefined),
  ];
  expect(failures.every((error) => error instanceof BatonError)).toBe(true);
  expect(failures.map(({ code, status }) => [code, status])).toEqual([
    ["bad_reply", 200],
    ["bad_reply", 502],
    ["unreachable", 0],
    ["unauthorized", 401],
  ]);
  expect(() => new Baton({ url: "localhost:8787", key: "k" })).toThrow("in full");
  expect(() => new Baton({ url: undefined, key: "k" })).toThrow("in full");
  expect(() => new Baton({ url: server.url, key: undefined })).toThrow(/^The key is missing/);
  expect(() => new Baton({ url: server.url, key: "sécret" })).toThrow(/^The key is missing/);
});

test("it runs in a Worker, with neither Zod nor any of Node's modules", async () => {
  const { tenant } = await setUp({ script: ["Hello."] });
  const contents = `import { Baton } from "../../client/index.ts";
    export default { async fetch(_, env) {
      const events = new Baton(env).session("s").stream({ agent: "agent", input: "Hi." });
      return Response.json((await Array.fromAsync(events)).at(-1));
    } };`;
  const { metafile, outputFiles } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    write: false,
    bundle: true,
    format: "esm",
    metafile: true,
  });
  const others = Object.keys(metafile.inputs).filter((file) => !/^client\/|^<stdin>/.test(file));
  expect(others.filter((file) => !file.includes("/eventsource-parser/"))).toEqual([
    "src/api/exact-json.ts",
  ]);

  const worker = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      modules: true,
      script: outputFiles[0].text,
      compatibilityDate: "2026-12-01",
      bindings: { url: server.url, key: tenant.key },
    }),
  );
  onTestFinished(() => worker.dispose());
  expect(await (await fetch(await worker.ready)).json()).toMatchObject({ output: "Hello." });
});
