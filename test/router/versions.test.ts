import { expect, test } from "vitest";
import { Baton } from "../../client/index.ts";
import { batonForFile, eventually, ok, python, sessionOf, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();

/** Scripted: it answers with the word that its instructions give, and fails on "BROKEN". */
function script({ messages }) {
  const [, word] = /Say (\w+)\./.exec(messages[0].content);
  return word === "BROKEN" ? { status: 400, content: "No." } : python(`final_answer("${word}")`);
}

const saying = (word, fields?) => ({
  ...{ kind: "tools", model: "model", instructions: `Say ${word}.` },
  ...fields,
});

async function setUp(options = {}) {
  const made = await setUpAgent(baton, { script, agent: saying("one"), ...options });
  const client = new Baton({ url: baton.url, key: made.tenant.key });
  const runIn = async (name, fields?) => {
    const run = await sessionOf(baton, made.tenant, name).run("Go.", fields);
    return [run.agent_version, run.output];
  };
  return { ...made, client, agents: client.agents, runIn };
}

test("each save is a version that runs name, search finds and a rollback brings back", async () => {
  const { tenant, client, agents, runIn } = await setUp();
  expect(await runIn("a")).toEqual([1, "one"]);
  expect(await agents.put("agent", saying("two"))).toMatchObject({ version: 2 });
  expect(await agents.put("agent", saying("two"))).toMatchObject({ version: 2 });
  expect(await runIn("a")).toEqual([2, "two"]);
  expect(await agents.saveVersion("agent", saying("three"))).toMatchObject({
    version: 3,
    live: false,
  });
  expect(await runIn("b")).toEqual([2, "two"]);
  expect(await runIn("b", { agent_version: 3 })).toEqual([3, "three"]);
  expect(await agents.rollback("agent", 1)).toMatchObject({ version: 1, instructions: "Say one." });
  expect(await runIn("b")).toEqual([1, "one"]);

  const first = await agents.versions("agent", { limit: 2 });
  const last = await agents.versions("agent", { after: first.next });
  expect(first.data.map(({ version }) => version)).toEqual([3, 2]);
  expect(last).toEqual({ data: [await agents.version("agent", 1)], next: null });
  expect(last.data[0]).toMatchObject({ live: true, share: null, config: saying("one") });
  expect(await agents.put("agent", last.data[0].config)).toMatchObject({ version: 1 });

  await eventually(async () => {
    const { data } = await client.searchRuns({ agent_version: [2, 3], status: "completed" });
    expect(data.map(({ output }) => output)).toEqual(["three", "two", "two"]);
  });
  const { data, total } = await client.summarizeRuns({ agent: "agent", by: "version" });
  expect(data.map(({ key, runs }) => `${key}: ${runs}`)).toEqual(["1: 2", "2: 2", "3: 1"]);
  expect(total).toMatchObject({ runs: 5, cost: null, score: null });

  const other = await baton.createTenant();
  expect((await other.get("/v1/agents/agent/versions")).status).toBe(404);
  expect((await ok(other.get("/v1/runs/summary"))).data).toEqual([]);
  for (const [reply, status, cause] of [
    [tenant.get("/v1/agents/agent/versions/4"), 404, "has no version 4"],
    [tenant.get("/v1/agents/agent/versions/x"), 400, "version"],
    [tenant.post("/v1/agents/agent/rollback", { version: 0 }), 400, "version"],
    [tenant.put("/v1/agents/agent/candidate", { version: 1, share: 0.1 }), 400, "is the live"],
    [tenant.put("/v1/agents/agent/candidate", { version: 2, share: 10 }), 400, "share"],
    [tenant.get("/v1/agents/agent/candidate"), 404, "no candidate"],
    [tenant.get("/v1/agents/agent/comparison"), 400, "has none"],
    [tenant.get("/v1/runs/summary?by=version"), 400, "name one"],
    [tenant.get("/v1/runs/summary?timezone=Mars"), 400, "IANA"],
    [sessionOf(baton, tenant).post("Go.", { agent_version: 9 }), 404, "has no version 9"],
  ]) {
    const message = expect.stringContaining(cause);
    expect(await reply).toMatchObject({ status, body: { error: { message } } });
  }
});

test("a candidate takes some new sessions, and the comparison finds that it is worse", async () => {
  const { tenant, client, agents, runIn } = await setUp({
    agent: saying("BROKEN"),
    endpoint: { price: { input: 1, output: 2 } },
  });
  await agents.put("agent", saying("two"));
  const candidate = { version: 1, share: 0.5 };
  expect(await agents.put("agent", saying("two", { candidate }))).toMatchObject({
    version: 2,
    candidate,
  });
  expect((await agents.change("agent", { candidate: null })).candidate).toBeUndefined();
  await agents.setCandidate("agent", candidate);
  await agents.put("agent", saying("two"));
  await agents.change("agent", { description: null });
  expect(await ok(tenant.get("/v1/agents/agent/candidate"))).toEqual(candidate);
  expect((await client.compareVersions("agent")).failures.verdict).toBe("too_few");

  const sides = { 1: [], 2: [] };
  for (let n = 0; sides[1].length < 10 || sides[2].length < 10; n++) {
    const [version, output] = await runIn(`s${n}`);
    expect(output).toBe(version === 2 ? "two" : null);
    sides[version].push(`s${n}`);
  }
  await runIn("pinned", { agent_version: 1 });
  await eventually(async () =>
    expect(await client.compareVersions("agent")).toMatchObject({
      randomized: true,
      baseline: { version: 2, runs: sides[2].length },
      candidate: { version: 1, runs: sides[1].length },
      failures: { baseline: 0, candidate: 1, verdict: "worse" },
      score: { verdict: "unknown" },
      cost: { candidate: 0, verdict: "too_few" },
    }),
  );
  const { total } = await client.summarizeRuns({ agent_version: 2 });
  expect(total).toMatchObject({ completed_alone: sides[2].length, unpriced: 0 });
  expect(total.cost).toBeGreaterThan(0);

  await agents.setCandidate("agent", { version: 1, share: 0 });
  expect([await runIn(sides[1][0]), await runIn("new")]).toEqual([
    [1, null],
    [2, "two"],
  ]);
  await agents.dropCandidate("agent");
  expect(await runIn(sides[1][0])).toEqual([2, "two"]);
});

test("a cost is 0 only if the price is, and null if a worker's endpoint has none", async () => {
  const { tenant, client, agents, model } = await setUp();
  const free = { base_url: model.url, model: "scripted", price: { input: 0, output: 0 } };
  await client.endpoints.put("free", free);
  await agents.put("gratis", saying("one", { model: "free" }));
  const workers = [{ agent: "agent" }];
  await agents.put("team", { kind: "conductor", model: "free", workers, workflow: "single" });
  for (const agent of ["gratis", "team"])
    await sessionOf(baton, tenant, agent).run("Go.", { agent });
  await eventually(async () =>
    expect((await client.summarizeRuns({ by: "agent" })).data).toMatchObject([
      { key: "gratis", completed: 1, cost: 0 },
      { key: "team", completed: 1, cost: null },
    ]),
  );
});

test("a token cannot choose a version, nor a key that only runs read one", async () => {
  const { tenant } = await setUp();
  const { token } = await ok(tenant.post("/v1/users/ada/tokens", {}));
  const asked = await sessionOf(baton, baton.client(token)).post("Go.", { agent_version: 1 });
  expect(asked.body.error.message).toContain("may not set agent_version");
  const { key } = await ok(tenant.post("/v1/keys", { role: "run" }));
  const run = await sessionOf(baton, baton.client(key)).run("Go.", { agent_version: 1 });
  expect(run.agent_version).toBe(1);
  expect((await baton.client(key).get("/v1/agents/agent/versions")).status).toBe(403);
  expect((await baton.client(token).get("/v1/runs/summary")).status).toBe(403);
});
