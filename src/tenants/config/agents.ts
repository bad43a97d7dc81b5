import {
  type Agent,
  type AgentConfig,
  defaultLoading,
  type Loading,
  NEWEST_PROMPT_VERSION,
  namesUsedBy,
  type ToolAgentConfig,
} from "../../api/agents.ts";
import { BatonError, invalidField } from "../../api/errors.ts";
import type { RunConfig } from "../admission/admission.ts";
import { agentsInUse, type Kind, SEARCH } from "./config-entries.ts";
import { type ConfigStore, unknownName } from "./config-store.ts";
import type { Patterns } from "./config-views.ts";

const USERS_NAMED = 20;

function references(agent: AgentConfig): Record<Kind, string[]> {
  const { endpoints, agents } = namesUsedBy(agent);
  const servers = agent.kind === "tools" ? agent.servers : undefined;
  return { endpoint: endpoints, agent: agents, server: servers ?? [], hook: [], search: [] };
}

export function checkReferences(store: ConfigStore, name: string, config: AgentConfig): void {
  const used = references(config);
  for (const endpoint of used.endpoint) store.get("endpoint", endpoint);
  for (const server of used.server) store.get("server", server);
  for (const worker of used.agent) if (worker !== name) store.get("agent", worker);
}

/** Checks the settings, and fills in what depends on when they are saved. */
export function settleAgent(
  store: ConfigStore,
  name: string,
  config: AgentConfig,
  patterns: Patterns,
): Agent {
  checkReferences(store, name, config);
  patterns.check(config);
  const prompt_version = promptVersion(store, name, config);
  const settled =
    config.kind === "tools" ? { ...config, loading: loadingOf(config, prompt_version) } : config;
  return { name, ...settled, prompt_version };
}

function loadingOf({ loading }: ToolAgentConfig, version: number): Loading {
  if (version > 1 || loading !== "search") return loading ?? defaultLoading(version);
  throw invalidField(
    "loading",
    `prompt version 1 has no "search". Add "prompt_version": ${NEWEST_PROMPT_VERSION.tools}.`,
  );
}

function promptVersion(store: ConfigStore, name: string, config: AgentConfig): number {
  const newest = NEWEST_PROMPT_VERSION[config.kind];
  const before = store.own("agent", name)?.value;
  // Each kind of agent counts its versions apart.
  const kept = before?.kind === config.kind ? before.prompt_version : newest;
  const version = config.prompt_version ?? kept;
  if (version > newest) {
    throw invalidField(
      "prompt_version",
      `there is no version ${version}. The newest is ${newest}.`,
    );
  }
  return version;
}

/** Deletes one of the tenant's own, unless that leaves an agent or hook with a name that means nothing. */
export function deleteUnused(store: ConfigStore, kind: Kind, name: string): void {
  store.getOwn(kind, name);
  if (!store.shared(kind, name)) {
    refuseIfUsed(`${kind} "${name}"`, "agents", usersOf(store, kind, name));
    if (kind === "endpoint")
      refuseIfUsed(`endpoint "${name}"`, "endpoints", fallingTo(store, name));
    if (kind === "agent") refuseIfUsed(`agent "${name}"`, "hooks", hooksOf(store, name));
    if (kind === "endpoint" && store.own("search", SEARCH)?.value.embeddings === name) {
      throw new BatonError(
        "conflict",
        `The endpoint "${name}" gives search its embeddings. Change or delete that setting first.`,
      );
    }
  }
  store.delete(kind, name);
}

export function refuseIfUsed(what: string, by: string, users: string[]): void {
  if (users.length === 0) return;
  const more = users.length > USERS_NAMED ? ` and ${users.length - USERS_NAMED} more` : "";
  throw new BatonError(
    "conflict",
    `The ${what} is used by these ${by}: ${users.slice(0, USERS_NAMED).join(", ")}${more}. Change or delete them first.`,
  );
}

function hooksOf(store: ConfigStore, agent: string): string[] {
  return store.names("hook").filter((hook) => store.own("hook", hook)?.value.agent === agent);
}

function fallingTo(store: ConfigStore, endpoint: string): string[] {
  return store
    .names("endpoint")
    .filter((other) => store.own("endpoint", other)?.value.fallback?.includes(endpoint));
}

function usersOf(store: ConfigStore, kind: Kind, name: string): string[] {
  return store.names("agent").filter((user) => {
    if (kind === "agent" && user === name) return false;
    const agent = store.own("agent", user)?.value;
    return agent && agentsInUse(agent).some((each) => references(each)[kind].includes(name));
  });
}

/** With their fallbacks, less any shared one that the operator has since deleted. */
export function resolveEndpoints(store: ConfigStore, names: string[], sharedOnly: boolean) {
  const find = (name: string) =>
    sharedOnly ? store.shared("endpoint", name) : store.find("endpoint", name);
  const named = [...new Set(names)].map((name) => {
    const entry = find(name);
    if (!entry) throw unknownName("endpoint", name, sharedOnly);
    return entry;
  });
  const fallbacks = new Set(named.flatMap(({ value }) => value.fallback ?? []));
  return [
    ...named,
    ...[...fallbacks].flatMap((name) => (!names.includes(name) && find(name)) || []),
  ];
}

export interface ResolvedAgent {
  config: RunConfig;
  /** Which of its endpoints are the operator's. */
  sharedEndpoints: string[];
}

/**
 * A shared agent gets the shared endpoints, whatever the tenant has under their names: otherwise a
 * tenant could set its price, and have its prompts sent to an address of the tenant's choosing.
 */
export function resolveAgent(store: ConfigStore, agent: Agent, shared: boolean): ResolvedAgent {
  const used = references(agent);
  const endpoints = resolveEndpoints(store, used.endpoint, shared);
  const descriptions = used.agent.map((worker) => [
    worker,
    store.get("agent", worker).value.description ?? "",
  ]);
  return {
    config: {
      agent,
      endpoints: Object.fromEntries(endpoints.map(({ value }) => [value.name, value])),
      agentDescriptions: Object.fromEntries(descriptions),
    },
    sharedEndpoints: endpoints.filter((entry) => entry.shared).map(({ value }) => value.name),
  };
}
