import { afterAll, expect, test } from "vitest";
import { eventually, ok, runsItsInput, sessionOf, setUpAgent } from "../support/agents.ts";
import { internalId, sessionsOf, startRig } from "./rig.ts";

const rig = await startRig();
afterAll(() => rig.close());

const CALL = "print(crm.whoami())";
const setUp = () =>
  setUpAgent(rig, {
    script: runsItsInput,
    servers: { crm: { tools: [{ name: "whoami" }], config: { per_user: true } } },
  });

test("a tenant that crashes once it has stored a credential still wakes the run", async () => {
  const { tenant, session, mcp } = await setUp();
  const run = await session.run(CALL, { user: "ada" });
  const object = `^TENANT ${internalId(tenant)}$`;
  await rig.control("plan", [{ object, write: "^UPDATE credential_waits", nth: 1, when: "after" }]);
  const saving = await tenant.put("/v1/users/ada/credentials/crm", { headers: { a: "b" } });
  expect(saving.status).toBe(500);
  await session.reaches(run, "completed");
  expect(mcp.crm.calls).toHaveLength(1);
});

/** Copies of the first user, with their session and credential. */
const copies = (from, to) => {
  const numbers = `WITH RECURSIVE n(i) AS (SELECT ${from} UNION ALL SELECT i + 1 FROM n WHERE i < ${to})`;
  return `${numbers} INSERT INTO users (name, epoch) SELECT 'user' || i, i FROM n;
    ${numbers} INSERT INTO sessions (name, user, agent, runs, created_at, last_run_at, last_run)
      SELECT 'of' || i, 'user' || i, 'agent', 1, 0, 0, '' FROM n;
    ${numbers} INSERT INTO user_credentials
      SELECT 'user' || i, server, id, kind, audience, header_names, saved_at, 0, '', sealed
      FROM n, user_credentials WHERE user = 'first'`;
};

test("a user's run reads and writes as many rows among 10,000 or 100,000 users as among 100", async () => {
  const { tenant } = await setUp();
  await ok(tenant.put("/v1/user-limits", { runs_per_minute: 9, tokens_per_month: 1e9 }));
  const counts = async () => (await rig.objects(`^TENANT ${internalId(tenant)}$`))[0];

  async function costOf(user) {
    const before = await counts();
    await ok(tenant.put(`/v1/users/${user}/credentials/crm`, { headers: { "x-key": user } }));
    const client = rig.client((await ok(tenant.post(`/v1/users/${user}/tokens`))).token);
    expect((await sessionOf(rig, client, user).run(CALL)).output).toBe("Output: {}");
    expect((await ok(client.get("/v1/sessions"))).data).toHaveLength(1);
    await eventually(async () =>
      expect(await rig.alarms(`${sessionsOf(tenant)}${user}$`)).toEqual([null]),
    );
    const after = await counts();
    return { read: after.read - before.read, written: after.rows - before.rows };
  }

  await costOf("first");
  const costs = [];
  for (const [from, to] of [
    [1, 100],
    [101, 10_000],
    [10_001, 100_000],
  ]) {
    await rig.control("sql", { ...(await counts()), sql: copies(from, to) });
    // The cheaper of two, since an object that was idle meanwhile reads its schema again.
    const two = [await costOf(`user${to}a`), await costOf(`user${to}b`)];
    costs.push(two.reduce((a, b) => (a.read < b.read ? a : b)));
  }
  const [few, ...many] = costs;
  expect(few.read).toBeGreaterThan(0);
  // A key is looked up again every 20 seconds, and the index of words merges now and then.
  for (const cost of many) {
    expect(cost.read).toBeLessThanOrEqual(few.read + 10);
    expect(cost.written).toBeLessThanOrEqual(few.written + 10);
  }
});
