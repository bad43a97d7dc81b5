import {
  type Agent,
  GATEWAY_AGENT,
  isBuiltIn,
  NEWEST_PROMPT_VERSION,
  ToolAgentConfig,
} from "../../api/agents.ts";
import { type BatonError, invalidField } from "../../api/errors.ts";
import type { Database } from "../../storage/database.ts";
import { type ResolvedAgent, resolveAgent, resolveEndpoints } from "../config/agents.ts";
import { agentsInUse } from "../config/config-entries.ts";
import type { ConfigStore } from "../config/config-store.ts";
import type { RunSearch } from "../runs/run-search.ts";
import type { Users } from "../users/users.ts";
import type { Admission, AdmissionRequest } from "./admission.ts";
import type { Budget } from "./budget.ts";
import { type Ledger, runKey } from "./ledger.ts";
import type { Outages } from "./outages.ts";
import { countRun } from "./rate.ts";
import type { SessionList } from "./session-list.ts";
import { chooseVersion } from "./version-choice.ts";

export interface Account {
  database: Database;
  store: ConfigStore;
  ledger: Ledger;
  budget: Budget;
  outages: Outages;
  sessions: SessionList;
  runs: RunSearch;
  users: Users;
  library: { hasAnyFor(agent: string): boolean };
}

/** A run that is refused leaves nothing stored, and does not count toward the rate. */
export function admitRun(account: Account, request: AdmissionRequest, now: number): Admission {
  const { database, store, ledger, budget, sessions, users } = account;
  const { user, replay } = request;
  const { config, sharedEndpoints } = resolve(account, request);
  if (request.judge !== undefined && !Object.hasOwn(config.endpoints, request.judge)) {
    for (const { value, shared } of resolveEndpoints(store, [request.judge], false)) {
      if (Object.hasOwn(config.endpoints, value.name)) continue;
      config.endpoints = { ...config.endpoints, [value.name]: value };
      if (shared) sharedEndpoints.push(value.name);
    }
  }
  const { agent, agentVersion, draw } = config;
  const fault = agent && mismatch(request, agent);
  if (fault) throw fault;
  if (agent?.kind === "tools" && !isBuiltIn(agent.name) && account.library.hasAnyFor(agent.name)) {
    config.hasLibrary = true;
  }
  const payer = replay ? undefined : user;
  budget.check(now, payer);
  return database.transaction(() => {
    if (user !== undefined) {
      if (request.child || replay) users.confirm(user);
      else users.enter(user, request.epoch);
    }
    if (!request.child && !sessions.isLastRun(request)) {
      if (payer !== undefined) users.countRun(payer, now);
      countRun(database, now);
      sessions.noteRun(request, now);
    }
    if (request.entry) account.runs.index.add({ ...request.entry, agentVersion, draw });
    const run = runKey(request);
    ledger.open(run, sharedEndpoints, now);
    const lease = request.startsNow ? budget.lease(run, now, payer) : null;
    const outages = account.outages.admit(Object.keys(config.endpoints), now);
    return { config: { ...config, outages }, lease, catalogVersion: store.catalogVersion() };
  });
}

function resolve({ store, runs }: Account, request: AdmissionRequest): ResolvedAgent {
  const { job } = request;
  if (!job && request.agent !== GATEWAY_AGENT) {
    const { agent, shared, version, draw } = chooseVersion(store, runs.index, request);
    const { config, sharedEndpoints } = resolveAgent(store, agent, shared);
    return { config: { ...config, agentVersion: version, draw }, sharedEndpoints };
  }
  const agent = job ? undefined : gatewayAgent(store);
  return { config: { agent, endpoints: {}, agentDescriptions: {} }, sharedEndpoints: [] };
}

/**
 * The rules for the MCP gateway's Python. It has every server and no model, and a call needs
 * approval if any of the tenant's agents would ask for that.
 */
function gatewayAgent(store: ConfigStore): Agent {
  const patterns = store
    .names("agent")
    .flatMap((other) =>
      agentsInUse(store.get("agent", other).value).flatMap((agent) =>
        agent.kind === "tools" ? agent.approve : [],
      ),
    );
  return {
    ...ToolAgentConfig.parse({ kind: "tools", model: "none" }),
    name: GATEWAY_AGENT,
    loading: "tools",
    approve: [...new Set(patterns)],
    prompt_version: NEWEST_PROMPT_VERSION.tools,
  };
}

/** An option of the run that its agent does not have. */
function mismatch({ policy, workers }: AdmissionRequest, agent: Agent): BatonError | null {
  if (agent.kind === "tools") {
    if (workers)
      return invalidField(
        "workers",
        `"${agent.name}" is a tool agent, which has none. Leave it out.`,
      );
    if (policy && agent.calling !== "code") {
      return invalidField("policy", `an external policy needs an agent whose calling is "code".`);
    }
    return null;
  }
  const unknown = workers?.find((position) => position >= agent.workers.length);
  if (unknown !== undefined) {
    return invalidField(
      "workers",
      `"${agent.name}" has no worker ${unknown}. Give positions from 0 to ${agent.workers.length - 1}.`,
    );
  }
  if (workers && new Set(workers).size < workers.length)
    return invalidField("workers", "give each position once.");
  return null;
}
