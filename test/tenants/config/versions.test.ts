import { expect, test } from "vitest";
import { NO_USAGE } from "../../../src/api/usage.ts";
import { VERSION_LIMITS } from "../../../src/api/versions.ts";
import { deleteUnused } from "../../../src/tenants/config/agents.ts";
import { listVersions, rollBack, setCandidate } from "../../../src/tenants/config/versions.ts";
import { runEntry } from "../../../src/tenants/runs/run-entry.ts";
import {
  addAgent,
  endpoint,
  failsWith,
  NOW,
  tenantParts,
  tenantWithAgent,
  thrownBy,
} from "../parts.ts";

const numbers = (store) =>
  listVersions(store, "agent", { limit: 1000 }).data.map(({ version }) => version);

let runs = 0;
function versionIn(tenant, session, request = {}) {
  const id = `run_${runs++}`;
  const run = {
    ...{ id, session, agent: "agent", user: null, input: "", metadata: {}, status: "running" },
    ...{ output: null, error: null, files: [], waiting_for: [], usage: NO_USAGE, reward: null },
    ...{ created_at: new Date(NOW).toISOString(), ended_at: null, escalated: false },
  };
  const entry = runEntry(run, 0);
  return tenant.admit(id, NOW, { session, entry, ...request }).config.agentVersion;
}

test("a session keeps its side through new shares, a new live version and a restart", () => {
  const tenant = tenantWithAgent();
  const { store, database } = tenant;
  versionIn(tenant, "old");
  addAgent(store, "agent", { instructions: "2", candidate: { version: 1, share: 0.2 } });
  const sessions = Array.from({ length: 500 }, (_, n) => `s${n}`);
  const sides = (of) => sessions.map((session) => versionIn(of, session) === 1);
  const drawn = sides(tenant);
  // Six standard deviations either way.
  expect(Math.abs(drawn.filter(Boolean).length - 100)).toBeLessThan(54);

  setCandidate(store, "agent", { version: 1, share: 1 });
  expect([versionIn(tenant, "old"), versionIn(tenant, "new")]).toEqual([2, 1]);
  const [admitted] = tenant.runs.index.page({
    agent: ["agent"],
    agent_version: [1],
    limit: 1,
  }).data;
  expect(JSON.parse(admitted)).toMatchObject({ status: "running", agent_version: 1 });
  expect(versionIn(tenant, "worker", { child: true, entry: undefined })).toBe(2);
  expect(versionIn(tenant, "new", { agentVersion: 2 })).toBe(2);
  addAgent(store, "agent", { instructions: "3", candidate: { version: 1, share: 0.01 } });
  expect(sides(tenantParts({ database }))).toEqual(drawn);
  expect([versionIn(tenant, "new"), numbers(store)]).toEqual([1, [3, 2, 1]]);
  addAgent(store, "agent", { instructions: "4" });
  expect([versionIn(tenant, "old"), versionIn(tenant, "new")]).toEqual([4, 1]);

  addAgent(store, "agent", { instructions: "4", candidate: null });
  setCandidate(store, "agent", { version: 1, share: 1 });
  expect(versionIn(tenant, "new")).toBe(4);
});

test("saving the candidate's settings promotes it, and older settings are a new version", () => {
  const { store } = tenantWithAgent();
  const live = () => store.get("agent", "agent").value;
  addAgent(store, "agent", { instructions: "2" });
  addAgent(store, "agent", { instructions: "3", candidate: { version: 2, share: 0.1 } });
  addAgent(store, "agent", { instructions: "2" });
  expect([live().version, live().candidate]).toEqual([2, undefined]);
  addAgent(store, "agent");
  expect(live().version).toBe(4);
  const refused = () =>
    addAgent(store, "agent", { instructions: "5", candidate: { version: 5, share: 1 } });
  expect(thrownBy(refused)).toMatchObject(failsWith("not_found"));
  expect(numbers(store)).toEqual([4, 3, 2, 1]);

  deleteUnused(store, "agent", "agent");
  addAgent(store, "agent");
  // The deleted agent's runs still name 1 to 4.
  expect(numbers(store)).toEqual([5]);
});

test("a candidate keeps its endpoint, and an old version whose endpoint is gone is refused", () => {
  const tenant = tenantWithAgent();
  const { store } = tenant;
  store.put("endpoint", endpoint("next"));
  addAgent(store, "agent", { model: "next", candidate: { version: 1, share: 0.1 } });
  const remove = () => deleteUnused(store, "endpoint", "policy");
  expect(thrownBy(remove)).toMatchObject(failsWith("conflict"));
  setCandidate(store, "agent", null);
  remove();
  for (const use of [
    () => rollBack(store, "agent", 1),
    () => setCandidate(store, "agent", { version: 1, share: 0.1 }),
    () => versionIn(tenant, "s", { agentVersion: 1 }),
  ]) {
    expect(thrownBy(use)?.message).toMatch(/^Version 1 .* no endpoint named "policy"/);
  }
  store.put("endpoint", endpoint("policy"));
  rollBack(store, "agent", 1);
  expect(versionIn(tenant, "s")).toBe(1);
});

test("past the limit the oldest versions go, but never the candidate", () => {
  const { store } = tenantWithAgent();
  const candidate = { version: 1, share: 0.1 };
  for (let n = 2; n <= 120; n++) {
    addAgent(store, "agent", { instructions: String(n).padEnd(100_000), candidate });
  }
  const kept = Math.floor(VERSION_LIMITS.bytesPerAgent / 100_200);
  const has = (version) => store.versions.get("agent", version) !== undefined;
  expect([1, 2, 120 - kept, 121 - kept].map(has)).toEqual([true, false, false, true]);
  expect(listVersions(store, "agent", { limit: 1000 }).next).toBe(101);
});

test("a tenant gets a shared agent's live version and candidate, and can change neither", async () => {
  const operator = tenantWithAgent({ holdsShared: true });
  addAgent(operator.store, "agent", { instructions: "2" });
  addAgent(operator.store, "agent", { instructions: "3", candidate: { version: 2, share: 1 } });
  const tenant = tenantParts({ shared: async (after) => operator.source.changesAfter(after) });
  await tenant.copy.update();
  expect([numbers(tenant.store), versionIn(tenant, "s")]).toEqual([[3, 2], 2]);
  expect(thrownBy(() => versionIn(tenant, "s", { agentVersion: 1 }))).toMatchObject(
    failsWith("not_found"),
  );
  expect(thrownBy(() => rollBack(tenant.store, "agent", 2))).toMatchObject(failsWith("forbidden"));
});
