import { isBuiltIn } from "../api/agents.ts";
import type { Database } from "../storage/database.ts";
import type { Admission, AdmissionRequest } from "./admission.ts";
import { resolveAgent } from "./agents.ts";
import type { Budget } from "./budget.ts";
import { builtInAgent } from "./built-in-agent.ts";
import type { ConfigStore } from "./config-store.ts";
import { type Ledger, runKey } from "./ledger.ts";
import { countRun } from "./rate.ts";
import type { SessionList } from "./session-list.ts";

export interface Account {
  database: Database;
  store: ConfigStore;
  ledger: Ledger;
  budget: Budget;
  sessions: SessionList;
}

/** A run that is refused leaves nothing stored, and does not count toward the rate. */
export function admitRun(account: Account, request: AdmissionRequest, now: number): Admission {
  const { database, store, ledger, budget, sessions } = account;
  const { config, sharedEndpoints } = isBuiltIn(request.agent)
    ? builtInAgent(store, request.agent)
    : resolveAgent(store, request.agent);
  if (request.judge !== undefined && !Object.hasOwn(config.endpoints, request.judge)) {
    const { value, shared } = store.get("endpoint", request.judge);
    config.endpoints = { ...config.endpoints, [value.name]: value };
    if (shared) sharedEndpoints.push(value.name);
  }
  budget.remaining(now);
  return database.transaction(() => {
    if (!request.child && !sessions.isLastRun(request)) {
      countRun(database, now);
      sessions.noteRun(request, now);
    }
    const run = runKey(request);
    ledger.open(run, sharedEndpoints, now);
    const lease = request.startsNow ? budget.lease(run, now) : null;
    return { config, lease, catalogVersion: store.catalogVersion() };
  });
}
