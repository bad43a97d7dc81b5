import { DurableObject } from "cloudflare:workers";
import type { AgentConfig } from "../api/agents.ts";
import type { EndpointConfig } from "../api/endpoints.ts";
import { BatonError } from "../api/errors.ts";
import type { HookConfig } from "../api/hooks.ts";
import type { Page } from "../api/json.ts";
import type { AuthorizationResponse, ServerConfig, ToolMatch } from "../api/servers.ts";
import type {
  KeyRole,
  KeySummary,
  NewKey,
  PageQuery,
  SessionSummary,
  TenantChange,
  TenantSettings,
  UsageQuery,
} from "../api/tenants.ts";
import type { Catalog, CatalogTool, Scope, ServerSummary } from "../loader/catalog.ts";
import { isInitialized } from "../storage/formats.ts";
import type {
  Admission,
  AdmissionRequest,
  Lease,
  SealedServer,
  TenantAccount,
  UsageReport,
} from "../tenants/admission.ts";
import { admitRun } from "../tenants/admit.ts";
import { deleteUnused, putAgent } from "../tenants/agents.ts";
import type { WayBack } from "../tenants/authorizations.ts";
import type { Kind, StoredHook } from "../tenants/config-store.ts";
import { type ConfigView, listViews, viewOf } from "../tenants/config-views.ts";
import { sealEndpoint } from "../tenants/endpoints.ts";
import { pinSession, sealHook } from "../tenants/hooks.ts";
import type { UsagePage } from "../tenants/ledger.ts";
import { SHARED, type SharedChanges } from "../tenants/sharing.ts";
import { changeSettings, readState, writeState } from "../tenants/state.ts";
import { databaseOf } from "./database.ts";
import { type Env, tenantObject } from "./env.ts";
import { openTenant, type TenantParts } from "./tenant-parts.ts";

/** One tenant's configuration, catalog, keys and budget. It stores nothing until `create`. */
export class Tenant extends DurableObject<Env> implements TenantAccount, Catalog {
  #parts: TenantParts | undefined;
  #deleting = false;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const database = databaseOf(ctx.storage);
    const holdsShared = ctx.id.equals(env.TENANT.idFromName(SHARED));
    if (!holdsShared && !isInitialized(database)) return;
    this.#parts = openTenant(database, env, holdsShared);
    this.#deleting = readState(database, "deleting");
  }

  // The tenant's life

  async create(id: string, keyHash: string, change: TenantChange): Promise<TenantSettings> {
    this.#parts = openTenant(databaseOf(this.ctx.storage), this.env, false);
    writeState(this.#parts.database, "id", id);
    this.#parts.keys.add(keyHash, { role: "configure", description: "The first key" });
    return changeSettings(this.#parts.database, change);
  }

  async settings(): Promise<TenantSettings> {
    return readState(this.#live.database, "settings");
  }

  async changeSettings(change: TenantChange): Promise<TenantSettings> {
    const settings = changeSettings(this.#live.database, change);
    if (change.retention_days !== undefined) await this.ctx.storage.setAlarm(Date.now());
    return settings;
  }

  /** From here on the tenant refuses everything. The alarm does the erasing. */
  async erase(): Promise<void> {
    if (!this.#parts) return;
    this.#deleting = true;
    writeState(this.#parts.database, "deleting", true);
    await this.ctx.storage.setAlarm(Date.now());
  }

  override async alarm(): Promise<void> {
    const sessions = this.#parts?.sessions;
    if (!sessions) return;
    const deleting = this.#deleting;
    const next = await (deleting
      ? sessions.eraseAll(Date.now())
      : sessions.eraseExpired(Date.now()));
    if (deleting && next === null) {
      this.#parts = undefined;
      await this.ctx.storage.deleteAll();
    } else if (next !== null) await this.#wakeBy(next);
  }

  // Keys

  async keyRole(hash: string): Promise<KeyRole | null> {
    return this.#deleting ? null : (this.#parts?.keys.roleOf(hash) ?? null);
  }

  async listKeys(): Promise<KeySummary[]> {
    return this.#live.keys.list();
  }

  async addKey(hash: string, key: NewKey): Promise<KeySummary> {
    return this.#live.keys.add(hash, key);
  }

  async rotateKey(id: string, hash: string): Promise<KeySummary> {
    return this.#live.keys.rotate(id, hash);
  }

  async revokeKey(id: string): Promise<void> {
    this.#live.keys.revoke(id);
  }

  // Configuration

  async getConfig(kind: Kind, name: string): Promise<ConfigView> {
    return viewOf((await this.#current()).store, kind, name);
  }

  async listConfig(kind: Kind, query: PageQuery): Promise<Page<ConfigView>> {
    return listViews((await this.#current()).store, kind, query);
  }

  putEndpoint(name: string, config: EndpointConfig): Promise<ConfigView> {
    return this.#change(async ({ store, vault }) => {
      store.put("endpoint", await sealEndpoint(vault, name, config));
      return viewOf(store, "endpoint", name);
    });
  }

  putServer(name: string, config: ServerConfig, way: WayBack): Promise<ConfigView> {
    return this.#change(async ({ store, servers }) => {
      const authorization_url = await servers.put(name, config, way);
      return { ...viewOf(store, "server", name), authorization_url };
    });
  }

  async authorizeServer(name: string, way: WayBack): Promise<{ authorization_url: string }> {
    return { authorization_url: await (await this.#current()).servers.authorize(name, way) };
  }

  finishAuthorization(state: string, response: AuthorizationResponse): Promise<string> {
    return this.#change(async ({ authorizations, servers }) => {
      const name = await authorizations.finish(state, response);
      await servers.listAuthorized(name);
      return name;
    });
  }

  refreshOwnServer(name: string): Promise<ConfigView> {
    return this.#change(async ({ store, servers }) => {
      await servers.refresh(name);
      return viewOf(store, "server", name);
    });
  }

  putAgent(name: string, config: AgentConfig): Promise<ConfigView> {
    return this.#change(async ({ store }) => {
      putAgent(store, name, config);
      return viewOf(store, "agent", name);
    });
  }

  putHook(name: string, config: HookConfig): Promise<ConfigView> {
    return this.#change(async ({ store, vault }) => {
      const hook = await sealHook(vault, name, config);
      store.get("agent", hook.agent);
      store.put("hook", hook);
      return viewOf(store, "hook", name);
    });
  }

  deleteConfig(kind: Kind, name: string): Promise<void> {
    return this.#change(async ({ store, servers, copy }) => {
      if (kind !== "server") return deleteUnused(store, kind, name);
      servers.delete(name);
      copy?.uncover(name);
    });
  }

  async sharedChanges(revision: number): Promise<SharedChanges> {
    this.#refreshStaleServers();
    return this.#live.source?.changesAfter(revision) ?? { changes: [], more: false };
  }

  // Deliveries to hooks

  async hook(name: string): Promise<StoredHook> {
    return this.#live.store.get("hook", name).value;
  }

  async pinSession(delivery: string, session: string): Promise<string> {
    return pinSession(this.#live.database, delivery, session, Date.now());
  }

  // Sessions and usage

  async listSessions(after: number | undefined, limit: number): Promise<Page<SessionSummary>> {
    return this.#live.sessions.page(after, limit);
  }

  async deleteSession(name: string): Promise<void> {
    await this.#live.sessions.delete(name);
  }

  async usage(query: UsageQuery): Promise<UsagePage & Pick<TenantSettings, "limits">> {
    const { ledger, database } = this.#live;
    return { ...ledger.usage(query, Date.now()), limits: readState(database, "settings").limits };
  }

  // What runs need

  async admit(request: AdmissionRequest): Promise<Admission> {
    const parts = await this.#current();
    const admission = admitRun(parts, request, Date.now());
    const retention = parts.sessions.retentionMs(request.session);
    if (retention !== null) await this.#wakeBy(Date.now() + retention);
    this.#refreshStaleServers();
    return admission;
  }

  async renew(report: UsageReport): Promise<Lease | null> {
    return this.#live.budget.renew(report, Date.now());
  }

  /** A deleted tenant takes a report too, so that its sender stops. */
  async settle(report: UsageReport): Promise<void> {
    this.#parts?.budget.settle(report, Date.now());
  }

  async serverAccess(name: string): Promise<SealedServer | null> {
    return (await this.#current()).servers.access(name);
  }

  async serverToken(name: string, credential: string, rejected?: string): Promise<string> {
    const { store, grants } = await this.#current();
    return store.get("server", name).shared
      ? tenantObject(this.env, SHARED).serverToken(name, credential, rejected)
      : grants.token(name, credential, rejected);
  }

  async refreshServer(name: string): Promise<number> {
    const { store, servers, copy } = await this.#current();
    if (store.get("server", name).shared) {
      await tenantObject(this.env, SHARED).refreshServer(name);
      copy?.distrust();
    } else await servers.refresh(name);
    return this.catalogVersion();
  }

  // The catalog, with the shared servers as of the last admission or `catalogVersion`

  async catalogVersion(): Promise<number> {
    return (await this.#current()).store.catalogVersion();
  }

  async searchTools(query: string, limit: number): Promise<ToolMatch[]> {
    const matches = (await this.#current()).catalog.search(null, query, limit);
    this.#refreshStaleServers();
    return matches.map(({ server, tool, description }) => ({ server, tool, description }));
  }

  async servers(scope: Scope): Promise<ServerSummary[]> {
    return this.#live.catalog.servers(scope);
  }

  async rankServers(scope: Scope, task: string, limit: number): Promise<string[]> {
    return this.#live.catalog.rankServers(scope, task, limit);
  }

  async search(scope: Scope, query: string, limit: number): ReturnType<Catalog["search"]> {
    return this.#live.catalog.search(scope, query, limit);
  }

  async toolNames(server: string): ReturnType<Catalog["toolNames"]> {
    return this.#live.catalog.toolNames(server);
  }

  async tools(server: string, names: string[]): Promise<CatalogTool[]> {
    return this.#live.catalog.tools(server, names);
  }

  get #live(): TenantParts {
    if (this.#parts && !this.#deleting) return this.#parts;
    throw new BatonError("unauthorized", "This tenant was deleted.");
  }

  /** The parts, with the shared configuration up to date. */
  async #current(): Promise<TenantParts> {
    await this.#live.copy?.update();
    return this.#live;
  }

  /** Returns once the change is in force for every tenant that it bears on. */
  async #change<Result>(work: (parts: TenantParts) => Promise<Result>): Promise<Result> {
    const parts = await this.#current();
    const result = await work(parts);
    await parts.source?.inForce();
    return result;
  }

  #refreshStaleServers(): void {
    if (this.#parts) this.ctx.waitUntil(this.#parts.servers.refreshStale(Date.now()));
  }

  async #wakeBy(time: number): Promise<void> {
    const set = await this.ctx.storage.getAlarm();
    if (set === null || set > time) await this.ctx.storage.setAlarm(time);
  }
}
