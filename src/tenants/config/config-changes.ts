import type { AgentConfig } from "../../api/agents.ts";
import type { EndpointConfig } from "../../api/endpoints.ts";
import type { HookConfig } from "../../api/hooks.ts";
import type { SearchConfig } from "../../api/search.ts";
import type { AuthorizationResponse, ServerFields } from "../../api/servers.ts";
import type { Vault } from "../security/vault.ts";
import type { Authorizations, OAuthCallback } from "../servers/authorizations.ts";
import { refuseFunctionServer } from "../servers/function-server.ts";
import type { Servers } from "../servers/servers.ts";
import { deleteUnused, putAgent } from "./agents.ts";
import type { Kind } from "./config-entries.ts";
import type { ConfigStore } from "./config-store.ts";
import { type ConfigView, listedView, type Patterns, viewOf } from "./config-views.ts";
import { sealEndpoint } from "./endpoints.ts";
import { sealHook } from "./hooks.ts";
import type { SharedCopy, SharedSource } from "./sharing.ts";

export interface Configuration {
  store: ConfigStore;
  vault: Vault;
  servers: Servers;
  authorizations: Authorizations;
  patterns(): Patterns;
  embeddings: { configure(config: SearchConfig | null): Promise<void> };
  /** The one object that holds the shared configuration has a source, and every other a copy. */
  source?: SharedSource;
  copy?: SharedCopy;
}

/** Changes to a configuration. Each returns once it is in force for every tenant that it bears on. */
export class ConfigChanges {
  readonly #current: () => Promise<Configuration>;
  readonly #changed: () => Promise<void>;

  constructor(current: () => Promise<Configuration>, changed: () => Promise<void>) {
    this.#changed = changed;
    this.#current = current;
  }

  putEndpoint(name: string, config: EndpointConfig): Promise<ConfigView> {
    return this.#make(async ({ store, vault }) => {
      store.put("endpoint", await sealEndpoint(vault, name, config));
      return viewOf(store, "endpoint", name);
    });
  }

  putServer(
    name: string,
    config: ServerFields,
    oauthCallback: OAuthCallback,
    { replace } = { replace: true },
  ): Promise<ConfigView> {
    return this.#make(async ({ store, servers, patterns }) => {
      refuseFunctionServer(store, name);
      const authorization_url = await servers.put(name, config, oauthCallback, { replace });
      return { ...listedView(store, name, patterns()), authorization_url };
    });
  }

  finishAuthorization(state: string, response: AuthorizationResponse): Promise<string> {
    return this.#make(async ({ authorizations, servers }) => {
      const name = await authorizations.finish(state, response);
      await servers.listAuthorized(name);
      return name;
    });
  }

  refreshServer(name: string): Promise<ConfigView> {
    return this.#make(async ({ store, servers, patterns }) => {
      await servers.refresh(name);
      return listedView(store, name, patterns());
    });
  }

  putAgent(name: string, config: AgentConfig): Promise<ConfigView> {
    return this.#make(async ({ store, patterns }) => {
      const audit = patterns();
      putAgent(store, name, config, audit);
      return viewOf(store, "agent", name, audit);
    });
  }

  putHook(name: string, config: HookConfig): Promise<ConfigView> {
    return this.#make(async ({ store, vault }) => {
      const hook = await sealHook(vault, name, config);
      store.get("agent", hook.agent);
      store.put("hook", hook);
      return viewOf(store, "hook", name);
    });
  }

  /** Null deletes the setting. */
  putSearch(config: SearchConfig | null): Promise<void> {
    return this.#make(({ embeddings }) => embeddings.configure(config));
  }

  delete(kind: Kind, name: string): Promise<void> {
    return this.#make(async ({ store, servers, copy }) => {
      if (kind !== "server") return deleteUnused(store, kind, name);
      refuseFunctionServer(store, name);
      servers.delete(name);
      copy?.uncover(name);
    });
  }

  async #make<Result>(work: (parts: Configuration) => Promise<Result>): Promise<Result> {
    const parts = await this.#current();
    const result = await work(parts);
    await this.#changed();
    await parts.source?.inForce();
    return result;
  }
}
