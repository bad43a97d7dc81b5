import type { Candidate } from "../../api/agent-fields.ts";
import type { AgentConfig } from "../../api/agents.ts";
import type { EndpointConfig } from "../../api/endpoints.ts";
import type { HookConfig } from "../../api/hooks.ts";
import type { SearchConfig } from "../../api/search.ts";
import type { AuthorizationResponse, ServerFields } from "../../api/servers.ts";
import type { TracingConfig } from "../../api/tracing.ts";
import type { Scheduler } from "../schedules/scheduler.ts";
import type { Vault } from "../security/vault.ts";
import type { Authorizations, OAuthCallback } from "../servers/authorizations.ts";
import type { Servers } from "../servers/servers.ts";
import { deleteUnused, refuseIfUsed } from "./agents.ts";
import type { Kind } from "./config-entries.ts";
import type { ConfigStore } from "./config-store.ts";
import { listedView, type Patterns, viewOf } from "./config-views.ts";
import { checkFallback, keptSecrets, sealEndpoint } from "./endpoints.ts";
import { sealHook } from "./hooks.ts";
import type { SharedCopy, SharedSource } from "./sharing.ts";
import type { TracingSetting } from "./tracing.ts";
import { putAgent, rollBack, saveVersion, setCandidate } from "./versions.ts";

export interface Configuration {
  store: ConfigStore;
  vault: Vault;
  servers: Servers;
  scheduler: Scheduler;
  authorizations: Authorizations;
  signIns: { serverChanged(server: string): void };
  tracing: TracingSetting;
  patterns(): Promise<Patterns>;
  embeddings: { configure(config: SearchConfig | null): Promise<void> };
  /** The one object that holds the shared configuration has a source, and every other a copy. */
  source?: SharedSource;
  copy?: SharedCopy;
}

/** Every change that can be made to a configuration. `Tenant.change` makes one, by its name. */
const CHANGES = {
  async putEndpoint(
    { store, vault },
    name: string,
    config: EndpointConfig,
    keepSecrets?: boolean,
    replace = true,
  ) {
    const sealed = await sealEndpoint(vault, name, config);
    if (!replace) store.refuseTaken("endpoint", name);
    store.refuseIfInWorker("endpoint", name);
    checkFallback(store, name, config);
    const stored = keepSecrets && store.own("endpoint", name)?.value;
    store.put("endpoint", { ...sealed, ...(stored && keptSecrets(stored, config)) });
    return viewOf(store, "endpoint", name);
  },

  async putServer(
    { store, servers, patterns, signIns },
    name: string,
    config: ServerFields,
    oauthCallback: OAuthCallback,
    options: { replace: boolean },
  ) {
    store.refuseIfInWorker("server", name);
    const authorization_url = await servers.put(name, config, oauthCallback, options);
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

  async putAgent({ store, patterns }, name: string, config: AgentConfig, replace = true) {
    const audit = await patterns();
    if (!replace) store.refuseTaken("agent", name);
    putAgent(store, name, config, audit);
    return viewOf(store, "agent", name, audit);
  },

  async saveVersion({ store, patterns }, name: string, config: AgentConfig) {
    return saveVersion(store, name, config, await patterns());
  },

  async rollBack({ store, patterns }, name: string, version: number) {
    const audit = await patterns();
    rollBack(store, name, version);
    return viewOf(store, "agent", name, audit);
  },

  async setCandidate({ store, patterns }, name: string, candidate: Candidate | null) {
    const audit = await patterns();
    setCandidate(store, name, candidate);
    return viewOf(store, "agent", name, audit);
  },

  async putHook({ store, vault }, name: string, config: HookConfig, replace = true) {
    const hook = await sealHook(vault, name, config);
    if (!replace) store.refuseTaken("hook", name);
    store.get("agent", hook.agent);
    store.put("hook", hook);
    return viewOf(store, "hook", name);
  },

  /** Null deletes the setting. */
  putSearch: ({ embeddings }, config: SearchConfig | null) => embeddings.configure(config),

  putTracing: ({ tracing }, config: TracingConfig, keepSecrets: boolean) =>
    tracing.put(config, keepSecrets),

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
