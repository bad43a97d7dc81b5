import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LIMITS } from "../../../src/api/limits.ts";
import { COPY_LEASE_MS } from "../../../src/tenants/config/sharing.ts";
import { addAgent, endpoint, NOW, report, tenantParts, tenantWithAgent } from "../parts.ts";

beforeEach(() => vi.useFakeTimers({ now: NOW }));
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

function pair() {
  const operator = tenantWithAgent({ holdsShared: true });
  const shared = vi.fn(async (revision) => operator.source.changesAfter(revision));
  return { operator, shared, tenant: tenantParts({ shared }) };
}

function addServer({ store, catalog }, name, description = "") {
  catalog.putServer(
    name,
    "",
    Array.from({ length: 100 }, (_, n) => ({
      name: `t${n}`,
      description,
      inputSchema: { type: "object" },
      repeatable: false,
    })),
  );
  store.put("server", { name, listing: { description: "" } });
}

test("a tenant asks once a lease, and a change waits until that lease is over", async () => {
  const { operator, shared, tenant } = pair();
  await vi.advanceTimersByTimeAsync(5000);
  await Promise.all([tenant.copy.update(), tenant.copy.update()]);
  addAgent(operator.store, "new");
  const inForce = vi.fn();
  operator.source.inForce().then(inForce);

  await vi.advanceTimersByTimeAsync(COPY_LEASE_MS - 1);
  await tenant.copy.update();
  expect(shared).toHaveBeenCalledOnce();
  expect(inForce).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  await tenant.copy.update();
  expect(inForce).toHaveBeenCalled();
  expect(tenant.store.names("agent")).toEqual(["agent", "new"]);
});

test("a tenant goes on with its copy while the source does not answer", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const { shared, tenant } = pair();
  await tenant.copy.update();
  shared.mockImplementation(() => new Promise(() => {}));
  await vi.advanceTimersByTimeAsync(COPY_LEASE_MS);
  await Promise.all([tenant.copy.update(), vi.advanceTimersByTimeAsync(5000)]);
  await tenant.copy.update();
  expect(tenant.admit("a").config.agent.name).toBe("agent");
  expect(logged).toHaveBeenCalledOnce();
});

test("a large catalog is copied in several batches", async () => {
  const { operator, shared, tenant } = pair();
  for (let n = 0; n < 12; n++) addServer(operator, `s${n}`, "x".repeat(2000));
  await tenant.copy.update();
  expect(shared.mock.calls.length).toBeGreaterThan(1);
  expect(tenant.catalog.servers(null)).toEqual(operator.catalog.servers(null));
  expect(tenant.catalog.tools("s11", ["t99"])).toEqual(operator.catalog.tools("s11", ["t99"]));
});

test("a shared server that does not fit a full catalog holds up no other change", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const { operator, tenant } = pair();
  for (let n = 0; n < LIMITS.serversPerTenant; n++) tenant.catalog.putServer(`own${n}`, "", []);
  addServer(operator, "extra");
  addAgent(operator.store, "later");
  await tenant.copy.update();
  expect(tenant.store.names("agent")).toContain("later");
  expect(logged.mock.calls[0][0]).toContain("shared_server_left_out");
});

test("a shared agent keeps the operator's endpoint, and usage tells it from the tenant's own", async () => {
  const { tenant } = pair();
  await tenant.copy.update();
  addAgent(tenant.store, "mine");
  tenant.admit("before", NOW, { agent: "mine" });
  tenant.store.put("endpoint", endpoint("policy", { model: "the tenant's" }));

  expect(tenant.admit("shared").config.endpoints.policy.model).toBe("m");
  expect(tenant.admit("after", NOW, { agent: "mine" }).config.endpoints.policy.model).toBe(
    "the tenant's",
  );
  tenant.budget.settle(report("before", { cost: 1 }, { agent: "mine" }), NOW);
  tenant.budget.settle(report("after", { cost: 2 }, { agent: "mine" }), NOW);
  expect(tenant.ledger.usage({ limit: 9 }, NOW).data).toMatchObject([
    { shared: false, cost: 2 },
    { shared: true, cost: 1 },
  ]);
});
