// Makes a stored state with the built Worker: node test/durability/make-state.ts <number>
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CALLBACK_SECRET } from "./receiver.ts";
import { startRig } from "./rig.ts";
import { insist } from "./stage.ts";
import { dumpState, startMocks, URLS } from "./stored-state.ts";

/** They are kept with the state, which no other secrets can open. */
const SECRETS = {
  BATON_ADMIN_KEY: "the-admin-key-of-a-stored-test-state",
  BATON_SECRET_KEY: "the-secret-key-of-a-stored-test-state",
};

const CONFIGURATION = {
  "endpoints/model": {
    base_url: URLS.model,
    model: "scripted",
    api_key: "the-model-secret",
    price: { input: 1, output: 2 },
  },
  "endpoints/planner": { base_url: URLS.model, model: "planner" },
  "endpoints/embeddings": { base_url: URLS.embeddings, model: "scripted" },
  search: { embeddings: "embeddings" },
  "servers/bank": { url: URLS.bank, headers: { "x-api-key": "the-bank-secret" } },
  "agents/agent": { kind: "tools", model: "model", approve: ["bank/wire"] },
  "agents/team": { kind: "conductor", model: "planner", workers: [{ agent: "agent" }] },
};

/** Returns what a later version must still answer. */
async function fill(rig) {
  const tenant = await rig.createTenant({ id: "acme", limits: { tokens_per_month: 1e9 } });
  const get = (route) => insist(() => tenant.get(`/v1/${route}`));
  const run = (session, input, fields?) =>
    insist(() => tenant.post(`/v1/sessions/${session}/runs`, { agent: "agent", input, ...fields }));
  for (const [route, body] of Object.entries(CONFIGURATION)) {
    await insist(() => tenant.put(`/v1/${route}`, body));
  }
  while ((await get("search")).embedded < 3) await sleep(20);
  const { key: runKey } = await insist(() => tenant.post("/v1/keys", { role: "run" }));

  const hook = { agent: "agent", scheme: "standard", secret: CALLBACK_SECRET };
  const hookPath = new URL((await insist(() => tenant.put("/v1/hooks/orders", hook))).url).pathname;

  const callback = { url: URLS.receiver, secret: CALLBACK_SECRET };
  const runs = {
    finished: await run("main", "Define things."),
    waiting: await run("main", "Pay twice."),
    queued: await run("main", "Use things."),
    conducted: await run("team", "Begin.", { agent: "team" }),
    announced: await run("announced", "Hello.", { callback }),
    graded: await run("graded", "Seven.", { grade: { answer: "Eight." } }),
    regraded: await run("graded", "Nine."),
    setUp: await run("graded", "Define things.", {
      setup: { server: "bank", tool: "pay", arguments: { n: 2 } },
      now: "2026-03-01T09:00:00Z",
      read_only: true,
      grade: { calls: [] },
    }),
  };
  const statuses = Object.values(runs).map(({ status }) => status);
  assert.deepEqual(statuses, ["completed", "waiting", "queued", ...Array(5).fill("completed")]);
  const regraded = await insist(() =>
    tenant.post(`/v1/sessions/graded/runs/${runs.regraded.id}/grade`, {
      grade: { answer: "Nine." },
    }),
  );
  assert.deepEqual(
    [runs.graded, regraded, runs.setUp].map(({ reward }) => reward.value),
    [0, 1, 1],
  );
  const callbacks = `sessions/announced/runs/${runs.announced.id}/callbacks`;
  while (!(await get(callbacks)).data[0].attempts) await sleep(20);

  const replies = {};
  const sessions = ["main", "team", "announced", "graded"].flatMap((session) =>
    ["", "/runs", "/events", "/variables"].map((part) => `sessions/${session}${part}`),
  );
  // A search spends tokens on a query that is new to it, so usage is read before it is repeated.
  const search = "tools?query=money&limit=1";
  await get(search);
  const others = ["keys", "sessions", "usage?from=2020-01-01", search];
  for (const route of [...Object.keys(CONFIGURATION), ...others, ...sessions]) {
    replies[route] = await get(route);
  }
  return { bindings: SECRETS, key: tenant.key, runKey, hookPath, runs, replies };
}

const number = process.argv[2] ?? "";
assert.match(number, /^\d+$/, "Give the state's number: 1 makes test/fixtures/state-1.");
const folder = path.resolve(import.meta.dirname, `../fixtures/state-${number}`);
const storage = mkdtempSync(path.join(tmpdir(), "baton-"));
const mocks = await startMocks(503);
const rig = await startRig({ storage, bindings: { ...SECRETS, ...mocks.bindings } });
try {
  const manifest = await fill(rig).finally(rig.close);
  rmSync(folder, { recursive: true, force: true });
  dumpState(storage, folder);
  writeFileSync(path.join(folder, "manifest.json"), `${JSON.stringify(manifest, null, 1)}\n`);
  console.log(`Wrote ${path.relative(".", folder)}.`);
} finally {
  await mocks.close();
  rmSync(storage, { recursive: true });
}
