import { rmSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import * as z from "zod";
import * as mini from "zod/mini";
import { checkOptions } from "../../src/sources/function-tools.ts";
import { eventually, ok, runsItsInput, sessionOf, setUpAgent } from "../support/agents.ts";
import { type Baton, startBaton } from "../support/baton.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { bundleWorker } from "./user-worker.ts";

const SHOP_KEY = "sk-live-0123456789";
const bundles: string[] = [];
/** The paths that the peer was asked for. While `holding`, it answers none. */
const heard: string[] = [];
let holding = false;
let peer: Awaited<ReturnType<typeof serveOnLoopback>>;
let baton: Baton;

async function version(deploy: number, timeout: number) {
  const entry = path.join(import.meta.dirname, "functions-worker.js");
  bundles.push(await bundleWorker(entry, { DEPLOY: `${deploy}`, TIMEOUT: `${timeout}` }));
  return bundles.at(-1);
}

beforeAll(async () => {
  peer = await serveOnLoopback((request, response) => {
    heard.push(request.url);
    if (!holding) response.end("done");
  });
  const bindings = { PEER: peer.origin, SHOP_KEY };
  baton = await startBaton({ bundle: await version(1, 120), bindings });
});

afterAll(async () => {
  await baton.close();
  await peer.close();
  for (const folder of bundles) rmSync(folder, { recursive: true });
});

const setUp = (agent = {}) => setUpAgent(baton, { script: runsItsInput, agent });
const callsOf = (name: string) => heard.filter((url) => url.startsWith(`/${name}/`));
const toolsOf = async (tenant, query: string) =>
  (await ok(tenant.get(`/v1/tools?query=${query}`))).data.map(({ tool }) => tool);
const caught = (...calls: string[]) =>
  calls.map((call) => `try: print(${call})\nexcept ToolError as e: print(e)`).join("\n");
const errorsOf = async (session) =>
  (await session.events("tool.returned")).map(({ error }) => error);

test("a function is found by search, and gets parsed arguments, its tenant and its session", async () => {
  const { tenant, session } = await setUp();
  expect(await toolsOf(tenant, "who is calling")).toContain("whoami");
  const run = await session.run("final_answer(app.whoami())");
  expect(run.output).toEqual({ args: { n: 7 }, tenant: tenant.id, session: "main" });
  expect(await session.events("tool.called")).toMatchObject([{ server: "app", tool: "whoami" }]);
});

test("arguments that fail a refinement, or would be rounded, never reach it", async () => {
  const { session } = await setUp();
  await session.run(caught('app.whoami(word="no")', "app.whoami(n=9007199254740993)"));
  expect((await errorsOf(session)).map(({ message }) => message)).toEqual([
    expect.stringMatching(/was not made[\s\S]+say something else[\s\S]+word/),
    expect.stringContaining("was not made: a number has more digits"),
  ]);
});

test("results are JSON, and one that cannot be is reported as made", async () => {
  const { tenant, session } = await setUp();
  const run = await sessionOf(baton, tenant, "first").run(
    'final_answer(repr([app.give("nothing"), app.give("plain")]))',
  );
  expect(run.output).toBe(
    "[None, {'at': '1970-01-01T00:00:00.000Z', 'id': 9223372036854775808, 'text': '[1]'}]",
  );
  const faults = { map: "Map", nan: "NaN", cycle: "circular", large: "4 MB", deep: "128 levels" };
  await session.run(caught(...Object.keys(faults).map((what) => `app.give("${what}")`)));
  expect(await errorsOf(session)).toEqual(
    Object.values(faults).map((fault) => ({
      code: "result_too_large",
      message: expect.stringMatching(`was made, but .*${fault}.*do not make it again`),
    })),
  );
});

test("a throw is the tool's error, without the Worker's secrets", async () => {
  const { session, model } = await setUp();
  await session.run(caught("app.fail()"));
  expect(await errorsOf(session)).toEqual([
    { code: "tool_error", message: "The key [redacted] was refused." },
  ]);
  expect(JSON.stringify(model.requests)).not.toContain(SHOP_KEY);
});

test("a destructive function waits for approval, and a read-only run stops at a change", async () => {
  const { tenant, session } = await setUp();
  const run = await session.run("final_answer(app.shredding())");
  expect([run.status, callsOf("shredding")]).toEqual(["waiting", []]);
  const done = await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true }));
  expect([done.output, callsOf("shredding").length]).toEqual(["done", 1]);

  const stopped = await sessionOf(baton, tenant, "other").run("app.whoami()\napp.charge()", {
    read_only: true,
  });
  expect([stopped.error.code, callsOf("charge")]).toEqual(["not_read_only", []]);
});

test("only a deploy changes the functions' server", async () => {
  const tenant = await baton.createTenant();
  expect(await ok(tenant.get("/v1/servers/app"))).toMatchObject({ shared: true, tool_count: 8 });
  const replies = [
    await baton.admin.put("/v1/shared/servers/app", { url: peer.origin }),
    await baton.admin.delete("/v1/shared/servers/app"),
    await tenant.delete("/v1/servers/app"),
  ];
  expect(replies.map(({ status }) => status)).toEqual([409, 409, 403]);
  expect((await ok(baton.admin.post("/v1/shared/servers/app/refresh"))).tool_count).toBe(8);
});

test("a deploy in mid-call repeats only what is safe to repeat, and changes every catalog", async () => {
  const { tenant } = await setUp();
  const other = await baton.createTenant();
  expect(await toolsOf(other, "shredding")).toContain("shredding");
  const names = ["charge", "label", "lookup", "shredding"];
  const sessions = names.map((name) => sessionOf(baton, tenant, name));
  holding = true;
  heard.length = 0;
  const runs = await Promise.all(
    names.map((name, at) => sessions[at].start(caught(`app.${name}()`))),
  );
  const { waiting_for } = await sessions[3].reaches(runs[3], "waiting");
  await eventually(() => expect(heard).toHaveLength(3));
  holding = false;
  await baton.restart({ bundle: await version(2, 2) });

  await ok(sessions[3].resume(runs[3], { id: waiting_for[0].id, approve: true }));
  const ended = await Promise.all(runs.map((run, at) => sessions[at].reaches(run, "completed")));
  expect(ended.map(({ output }) => output)).toEqual([
    expect.stringContaining("is unknown: Baton restarted after sending it"),
    "Output: done",
    // It was read-only when it was sent, and would now need approval.
    expect.stringContaining("not made: a deploy has changed or removed lookup"),
    expect.stringContaining("not made: a deploy has changed or removed shredding"),
  ]);
  expect(names.map((name) => callsOf(name).length)).toEqual([1, 2, 1, 0]);
  expect(new Set(callsOf("label")).size, "the same callId").toBe(1);
  for (const each of [tenant, other]) {
    expect(await toolsOf(each, "shredding")).not.toContain("shredding");
    expect(await toolsOf(each, "novelty")).toContain("novelty");
  }
  expect((await sessionOf(baton, tenant).run("app.lookup()")).status).toBe("waiting");
});

test("a function that hangs has an unknown outcome", async () => {
  const { session } = await setUp();
  await session.run(caught("app.hang()"));
  expect(await errorsOf(session)).toEqual([
    { code: "outcome_unknown", message: expect.stringContaining("timed out after 2 s") },
  ]);
});

test("a deploy with no functions takes their server away", async () => {
  const { tenant } = await setUp({ servers: ["app"] });
  await baton.restart({ bundle: await version(3, 2) });
  expect((await tenant.get("/v1/servers/app")).status).toBe(404);
  expect(await toolsOf(tenant, "novelty")).toEqual([]);
});

const fine = { name: "a", description: "Does it.", run() {} };

test.each([
  [{ tools: { a: fine } }, "tools: give a list"],
  [{ tool: [] }, "the fields are tools, server"],
  [{ server: { name: "a/b" } }, "server.name: use 1 to 128"],
  [{ tools: [fine, undefined] }, "tools[1]: "],
  [{ tools: [fine, fine] }, 'The tool "a": another tool has this name'],
  [{ tools: [{ ...fine, name: "a b" }] }, "name: use 1 to 128"],
  [{ tools: [{ ...fine, description: " " }] }, "description: say what"],
  [{ tools: [{ ...fine, run: undefined }] }, "run: give an async function"],
  [{ tools: [{ ...fine, destructiveHint: true }] }, "readOnly, destructive, idempotent, run"],
  [{ tools: [{ ...fine, readOnly: true, destructive: true }] }, "not both"],
  [{ tools: [{ ...fine, input: { id: z.int() } }] }, "input: give a schema such as z.object"],
  [{ tools: [{ ...fine, input: mini.object({}) }] }, 'from "zod" 4.2'],
  [{ tools: [{ ...fine, input: z.string() }] }, "so give a z.object"],
  [{ tools: [{ ...fine, input: z.object({ at: z.date() }) }] }, "only types that JSON has"],
])("wrong options %# stop the Worker from starting", (options, message) => {
  expect(() => checkOptions(options)).toThrow(message);
});
