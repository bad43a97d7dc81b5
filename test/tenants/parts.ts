import { AgentConfig } from "../../src/api/agents.ts";
import { EndpointConfig } from "../../src/api/endpoints.ts";
import { NO_USAGE } from "../../src/api/usage.ts";
import { openTenant } from "../../src/durable-objects/tenant-parts.ts";
import { PatternAudit } from "../../src/loader/names/pattern-audit.ts";
import { admitRun } from "../../src/tenants/admission/admit.ts";
import { putAgent } from "../../src/tenants/config/versions.ts";
import { changeSettings } from "../../src/tenants/state.ts";
import { memoryDatabase } from "../support/database.ts";

export const NOW = Date.parse("2027-03-15T12:00:00Z");

export function endpoint(name, fields = {}) {
  return {
    name,
    ...EndpointConfig.parse({ base_url: "https://example.com", model: "m", ...fields }),
  };
}

export function addAgent(store, name, fields = {}) {
  putAgent(
    store,
    name,
    AgentConfig.parse({ kind: "tools", model: "policy", ...fields }),
    new PatternAudit(null, false),
  );
}

/** A tenant's modules on Node's SQLite. `shared` and `session` stand in for the other objects. */
export function tenantParts({
  settings,
  shared,
  session,
  holdsShared = false,
  database = memoryDatabase(),
} = {}) {
  const env = {
    BATON_SECRET_KEY: "secret",
    BATON_LOCAL: "true",
    TENANT: { getByName: () => ({ sharedChanges: shared }) },
    SESSION: { getByName: (name) => session(name.split("/")[1]) },
  };
  const parts = openTenant(database, env, holdsShared);
  if (settings) changeSettings(database, settings);
  const admit = (run, now = NOW, request = {}) =>
    admitRun(
      parts,
      { session: run, run, agent: "agent", child: false, startsNow: true, ...request },
      now,
    );
  return { ...parts, admit };
}

/** With an endpoint "policy" and an agent "agent". */
export function tenantWithAgent(options = {}) {
  const tenant = tenantParts(options);
  tenant.store.put("endpoint", endpoint("policy"));
  addAgent(tenant.store, "agent");
  return tenant;
}

export function report(run, usage = {}, fields = {}) {
  const endpoints = { policy: { ...NO_USAGE, ...usage } };
  return { session: run, run, agent: "agent", endpoints, toolCalls: 0, ended: false, ...fields };
}

export const failsWith = (code) => ({ name: "BatonError", code });

export function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  return null;
}
