import type { Candidate } from "../../api/agent-fields.ts";
import type { AgentConfig } from "../../api/agents.ts";
import type { EndpointConfig } from "../../api/endpoints.ts";
import type { HookConfig } from "../../api/hooks.ts";
import type { SearchConfig } from "../../api/search.ts";
import type { AuthorizationResponse, ServerFields } from "../../api/servers.ts";
import type { TracingConfig } from "../../api/tracing.ts";
import type { Outages } from "../admission/outages.ts";
import type { Authorizations, OAuthCallback } from "../servers/authorizations.ts";
import { deleteUnused, refuseIfUsed } from "./agents.ts";
import type { Kind } from "./config-entries.ts";
import { listedView, type Patterns, viewOf } from "./config-views.ts";
import { checkFallback, sealEndpoint } from "./endpoints.ts";
import { sealHook } from "./hooks.ts";
import { type Condition, check, type Stores } from "./saved.ts";
import type { SharedCopy, SharedSource } from "./sharing.ts";
import { putAgent, rollBack, saveVersion, setCandidate } from "./versions.ts";

export interface Configuration extends Stores {
  authorizations: Authorizations;
  signIns: { serverChanged(server: string): void };
  patterns(): Promise<Patterns>;
  outages: Outages;
  embeddings: { configure(config: SearchConfig | null): Promise<void> };
  /** The one object that holds the shared configuration has a source, and every other a copy. */
  source?: SharedSource;
  copy?: SharedCopy;
}

/** Every change that can be made to a configuration. `Tenant.change` makes one, by its name. */
const CHANGES = {
  async putEndpoint(parts, name: string, config: EndpointConfig, condition?: Condition) {
    const { store, vault } = parts;
    const sealed = await sealEndpoint(vault, name, config);
    check(parts, "endpoint", name, condition);
    store.refuseIfInWorker("endpoint", name);
    checkFallback(store, name, config);
    store.put("endpoint", sealed);
    // The save may be what mends it.
    parts.outages.forget(name);
    return viewOf(store, "endpoint", name);
  },

  async putServer(
    parts,
    name: string,
    config: ServerFields,
    oauthCallback: OAuthCallback,
    condition?: Condition,
  ) {
    const { store, servers, patterns, signIns } = parts;
    store.refuseIfInWorker("server", name);
    const authorization_url = await servers.put(name, config, oauthCallback, () =>
      check(parts, "server", name, condition),
    );
    signIns.serverChanged(name);
    return { ...listedView(store, name, await patterns()), authorization_url };
  },

  /** Returns the server's name. */
  async finishAuthorization(
    { authorizations, servers },
    state: string,
    response: AuthorizationResponse,
  ) {
    const name = await authorizations.finish(state, response);
    await servers.listAuthorized(name);
    return name;
  },

  async refreshServer({ store, servers, patterns }, name: string) {
    await servers.refresh(name);
    return listedView(store, name, await patterns());
  },

  async putAgent(parts, name: string, config: AgentConfig, condition?: Condition) {
    const { store, patterns } = parts;
    const audit = await patterns();
    check(parts, "agent", name, condition);
    putAgent(store, name, config, audit);
    return viewOf(store, "agent", name, { patterns: audit });
  },

  async saveVersion({ store, patterns }, name: string, config: AgentConfig) {
    return saveVersion(store, name, config, await patterns());
  },

  async rollBack({ store, patterns }, name: string, version: number) {
    const audit = await patterns();
    rollBack(store, name, version);
    return viewOf(store, "agent", name, { patterns: audit });
  },

  async setCandidate({ store, patterns }, name: string, candidate: Candidate | null) {
    const audit = await patterns();
    setCandidate(store, name, candidate);
    return viewOf(store, "agent", name, { patterns: audit });
  },

  async putHook(parts, name: string, config: HookConfig, condition?: Condition) {
    const { store, vault } = parts;
    const hook = await sealHook(vault, name, config);
    check(parts, "hook", name, condition);
    store.get("agent", hook.agent);
    store.put("hook", hook);
    return viewOf(store, "hook", name);
  },

  /** Null deletes the setting. */
  putSearch: ({ embeddings }, config: SearchConfig | null) => embeddings.configure(config),

  putTracing: (parts, config: TracingConfig, condition?: Condition) =>
    parts.tracing.put(config, () => check(parts, "tracing", "", condition)),

  deleteTracing: async ({ tracing }) => tracing.delete(),

  async delete({ store, servers, signIns, copy, scheduler }, kind: Kind, name: string) {
    store.refuseIfInWorker(kind, name);
    if (kind === "agent" && !store.shared(kind, name)) {
      refuseIfUsed(`agent "${name}"`, "schedules", scheduler.store.namesFor(name));
    }
    if (kind !== "server") return deleteUnused(store, kind, name);
    servers.delete(name);
    copy?.uncover(name);
    signIns.serverChanged(name);
  },
} satisfies Record<string, (parts: Configuration, ...values: never[]) => Promise<unknown>>;

type Changes = typeof CHANGES;
export type ChangeName = keyof Changes;
export type ChangeValues<Name extends ChangeName> =
  Parameters<Changes[Name]> extends [Configuration, ...infer Values] ? Values : never;
export type ChangeResult<Name extends ChangeName> = Awaited<ReturnType<Changes[Name]>>;

export function applyChange<Name extends ChangeName>(
  parts: Configuration,
  name: Name,
  values: ChangeValues<Name>,
): Promise<ChangeResult<Name>> {
  return Reflect.apply(CHANGES[name], undefined, [parts, ...values]);
}
