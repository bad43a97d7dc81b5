import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { eventually, ok, sessionOf } from "../support/agents.ts";
import { CALLBACK_SECRET } from "./receiver.ts";
import { startRig } from "./rig.ts";
import { restoreState, startMocks, URLS } from "./stored-state.ts";

const FIXTURES = path.resolve(import.meta.dirname, "../fixtures");
const STATES = readdirSync(FIXTURES).filter((name) => name.startsWith("state-"));

async function open(state) {
  const manifest = JSON.parse(readFileSync(path.join(FIXTURES, state, "manifest.json"), "utf8"));
  const storage = mkdtempSync(path.join(tmpdir(), "baton-"));
  onTestFinished(() => rmSync(storage, { recursive: true }));
  restoreState(path.join(FIXTURES, state), storage);
  const mocks = await startMocks(200);
  onTestFinished(mocks.close);
  const rig = await startRig({ storage, bindings: { ...manifest.bindings, ...mocks.bindings } });
  onTestFinished(rig.close);
  return { ...manifest, ...mocks, rig, tenant: rig.client(manifest.key) };
}

test.for(STATES)("this version reads %s, and finishes what was under way", async (state) => {
  const { rig, tenant, runKey, hookPath, runs, replies, ...mocks } = await open(state);
  const { model, embeddings, bank, receiver } = mocks;

  // No request has come yet: the stored alarm sends it.
  await eventually(() => expect(receiver.deliveries).toHaveLength(1));
  expect(receiver.deliveries[0]).toMatchObject({ type: "run.completed", data: runs.announced });

  expect((await ok(rig.admin.get("/v1/tenants"))).data).toMatchObject([{ id: "acme" }]);
  for (const [route, reply] of Object.entries(replies)) {
    // A later version may add fields.
    expect(await ok(tenant.get(`/v1/${route}`)), route).toMatchObject(reply);
  }
  expect([model.requests, bank.calls]).toEqual([[], []]);
  // Stored vectors are used as they are: only the query is embedded.
  expect(embeddings.requests.flatMap(({ input }) => input)).toEqual(
    replies.search ? ["money"] : [],
  );

  const statuses = async (query) =>
    (await ok(tenant.get(`/v1/runs?${query}`))).data.map(({ id, status }) => [id, status]);
  const newestFirst = Object.values(runs).reverse();
  await eventually(async () =>
    expect(await statuses("")).toEqual(newestFirst.map(({ id, status }) => [id, status])),
  );
  expect(await statuses("query=nine&min_score=1")).toEqual([[runs.regraded.id, "completed"]]);

  const inbox = await statuses("waiting_for=approval");
  expect(inbox).toEqual([[runs.waiting.id, "waiting"]]);

  const session = sessionOf(rig, rig.client(runKey));
  const answer = { id: runs.waiting.waiting_for[0].id, approve: true };
  const paid = await ok(session.resume(runs.waiting, answer));
  expect(paid).toMatchObject({ status: "completed", output: [{ n: 1 }, { n: 7 }] });
  const used = await session.reaches(runs.queued, "completed");
  expect(used.output).toEqual([20, true, 40, { tea: 2.5, 漢: [1, null] }]);

  await eventually(async () => expect(await statuses("status=queued,running,waiting")).toEqual([]));
  expect(bank.calls).toMatchObject([{ name: "wire", headers: { "x-api-key": "the-bank-secret" } }]);
  expect(model.headers).toMatchObject([{ authorization: "Bearer the-model-secret" }]);
  expect(JSON.stringify(model.requests[0].messages)).toMatch(
    /Define things.*Pay twice.*Use things/,
  );
  const usage = "usage?from=2020-01-01";
  const { model_calls, tool_calls } = replies[usage].total;
  await eventually(async () => {
    const { total } = await ok(tenant.get(`/v1/${usage}`));
    expect(total).toMatchObject({ model_calls: model_calls + 1, tool_calls: tool_calls + 1 });
  });

  const again = await sessionOf(rig, tenant, "team").run("Begin again.", { agent: "team" });
  expect(again).toMatchObject({ status: "completed", output: runs.conducted.output });

  const { data: versions } = await ok(tenant.get("/v1/agents/team/versions"));
  expect(versions).toMatchObject([{ version: 1, live: true, config: { kind: "conductor" } }]);
  expect([paid.agent_version, again.agent_version]).toEqual([null, 1]);
  const { config } = versions[0];
  expect((await ok(tenant.put("/v1/agents/team", config))).version).toBe(1);
  expect((await ok(tenant.put("/v1/agents/team", { ...config, max_steps: 2 }))).version).toBe(2);
  const summary = await ok(tenant.get("/v1/runs/summary?agent=team&by=version"));
  expect(summary.data.map(({ key }) => key)).toEqual(["1", "none"]);

  for (const route of ["endpoints/model", "servers/bank", "agents/agent"]) {
    const before = await ok(tenant.get(`/v1/${route}`));
    expect(await ok(tenant.request("PATCH", `/v1/${route}`, {})), route).toEqual(before);
  }
  expect(bank.requests.at(-1).headers["x-api-key"]).toBe("the-bank-secret");
  const sent = bank.calls.length;
  for (const { session, id } of [runs.finished, runs.waiting, runs.queued, runs.conducted]) {
    expect(await ok(tenant.post("/v1/replays", { session, run: id }))).toMatchObject({
      verdict: "same",
    });
  }
  expect(bank.calls).toHaveLength(sent);

  const [id, now, body] = ["delivery-1", new Date(), "{}"];
  const headers = {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(CALLBACK_SECRET).sign(id, now, body),
  };
  const hooked = await ok(rig.client().post(hookPath, body, headers));
  await sessionOf(rig, tenant, hooked.session).reaches({ id: hooked.run }, "completed");

  // A migration that was edited, and not added, leaves old objects with other tables than new ones.
  await rig.createTenant();
  for (const binding of ["TENANT", "SESSION"]) {
    const [first, ...others] = await rig.schemas(`^${binding}`);
    expect(others.length).toBeGreaterThan(1);
    for (const schema of others) expect(schema).toEqual(first);
  }
  await ok(tenant.delete("/v1/sessions/team"));
});

test("a call that state-1 did not mark as read-only is graded only once its server has said", async () => {
  const { tenant, runs, bank } = await open("state-1");
  const grade = async () => {
    const route = `/v1/sessions/team/runs/${runs.conducted.id}/grade`;
    return (await ok(tenant.post(route, { grade: { calls: [] } }))).reward;
  };
  const look = { name: "look", inputSchema: { type: "object" } };
  bank.setTools([]);
  expect(await grade()).toMatchObject({ score: null, error: { code: "server_unavailable" } });
  bank.setTools([{ ...look, annotations: { readOnlyHint: true } }]);
  expect((await grade()).score).toBe(1);
  bank.setTools([{ ...look, annotations: { idempotentHint: true } }]);
  await ok(tenant.put("/v1/servers/bank", { url: URLS.bank }));
  expect(await grade()).toMatchObject({ score: 0, reason: 'Extra: bank/look {"n":6}.' });
});

test("a tool that state-1 stored without its hints waits if its server calls it destructive", async () => {
  const { rig, tenant, bank, runs } = await open("state-1");
  const inputSchema = { type: "object" };
  bank.setTools([
    { name: "pay", inputSchema, annotations: { destructiveHint: true } },
    { name: "wire", inputSchema },
  ]);
  const { agent } = runs.waiting;
  const run = await sessionOf(rig, tenant, "fresh").run("Pay twice.", { agent });
  expect([run.waiting_for, bank.calls]).toMatchObject([[{ tool: "pay" }], []]);
});
