import { DurableObject } from "cloudflare:workers";
import { checkCalling, checkSkillName } from "../agent/library/refusals.ts";
import { isBuiltIn } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import type { Example } from "../api/examples.ts";
import type { JsonObject, Page } from "../api/json.ts";
import type { Note } from "../api/notes.ts";
import type { RunQuery } from "../api/run-search.ts";
import type { Comparison, ComparisonQuery, RunSummary, SummaryQuery } from "../api/run-summary.ts";
import type { Schedule, ScheduleConfig } from "../api/schedules.ts";
import type { SearchStatus } from "../api/search.ts";
import type { AuthorizationResponse, ToolMatch } from "../api/servers.ts";
import type { Skill, SkillConfig } from "../api/skills.ts";
import type {
  KeySummary,
  NewKey,
  PageQuery,
  SessionQuery,
  SessionSummary,
  TenantChange,
  TenantSettings,
  UsageQuery,
} from "../api/tenants.ts";
import type { Refusal } from "../api/tool-source.ts";
import type { Tracing } from "../api/tracing.ts";
import type { Credential, User, UserLimits } from "../api/users.ts";
import type { AgentVersion, VersionQuery } from "../api/versions.ts";
import {
  type Catalog,
  type CatalogTool,
  type Scope,
  type ServerSummary,
  toolCountOf,
} from "../loader/catalog/catalog.ts";
import type { Library, LibraryReader } from "../loader/library/library.ts";
import type { LibraryKind } from "../loader/library/library-store.ts";
import { libraryView, saveExample, saveSkill } from "../loader/library/saving.ts";
import { listNames, type NameList } from "../loader/names/pattern-audit.ts";
import type { SearchedAdmission } from "../runs/session-services.ts";
import type {
  AdmissionRequest,
  Collector,
  CollectorRequest,
  CollectorState,
  CredentialHolder,
  Lease,
  Renewal,
  Sealed,
  ServerAccess,
  TenantAccount,
  TenantTracing,
  UsageReport,
} from "../tenants/admission/admission.ts";
import { admitRun } from "../tenants/admission/admit.ts";
import type { UsagePage } from "../tenants/admission/ledger.ts";
import {
  applyChange,
  type ChangeName,
  type ChangeResult,
  type ChangeValues,
} from "../tenants/config/config-changes.ts";
import type { Kind, StoredHook } from "../tenants/config/config-entries.ts";
import { type ConfigView, listViews, viewOf } from "../tenants/config/config-views.ts";
import { pinSession } from "../tenants/config/hooks.ts";
import { type SavedKind, savedEntry } from "../tenants/config/saved.ts";
import { SharedRelay } from "../tenants/config/shared-relay.ts";
import { SHARED, type SharedChanges } from "../tenants/config/sharing.ts";
import { getVersion, listVersions } from "../tenants/config/versions.ts";
import { compareVersions } from "../tenants/runs/comparison.ts";
import type { RunEntry } from "../tenants/runs/run-entry.ts";
import type { StoredPage } from "../tenants/runs/run-index.ts";
import { withStates } from "../tenants/runs/session-states.ts";
import { summarize } from "../tenants/runs/summary.ts";
import { knownSecrets } from "../tenants/security/known-secrets.ts";
import type { OAuthCallback } from "../tenants/servers/authorizations.ts";
import { changeSettings, readState, writeState } from "../tenants/state.ts";
import type { NoteChange, NoteOutcome } from "../tenants/users/notes.ts";
import type { ExportPage, ExportPosition } from "../tenants/users/user-data.ts";
import { keepingAlarm } from "./alarms.ts";
import { searchEarly } from "./early-search.ts";
import { directoryStub, type Env, tenantStub } from "./env.ts";
import { TenantLife } from "./tenant-life.ts";
import type { SharedTenant } from "./tenant-parts.ts";

/** One tenant's configuration, catalog, keys and budget. It stores nothing until `create`. */
export class Tenant
  extends DurableObject<Env>
  implements TenantAccount, TenantTracing, Catalog, Library, SharedTenant
{
  readonly #life = new TenantLife(this.ctx, this.env);
  /** An object that is a relay is no tenant, and stores nothing. */
  readonly #relay = new SharedRelay((revision) =>
    tenantStub<SharedTenant>(this.env, SHARED).sharedChanges(revision),
  );

  // The tenant's life

  async create(id: string, keyHash: string, change: TenantChange): Promise<TenantSettings> {
    const { database, keys } = this.#life.open();
    writeState(database, "id", id);
    keys.add(keyHash, { role: "configure", description: "The first key" });
    return changeSettings(database, change);
  }

  async tenantName(): Promise<string> {
    const { database } = this.#life.live;
    const known = readState(database, "name");
    if (known) return known;
    const name = await directoryStub<TenantNames>(this.env).nameOf(readState(database, "id"));
    writeState(this.#life.live.database, "name", name);
    return name;
  }

  async settings(): Promise<TenantSettings> {
    return readState(this.#life.live.database, "settings");
  }

  async changeSettings(change: TenantChange): Promise<TenantSettings> {
    const settings = changeSettings(this.#life.live.database, change);
    if (change.retention_days !== undefined) await this.#life.wakeBy(Date.now());
    return settings;
  }

  erase(): Promise<void> {
    return this.#life.erase();
  }

  override alarm(alarm?: AlarmInvocationInfo): Promise<void> {
    return keepingAlarm(this.ctx.storage, alarm, () => this.#life.sweep());
  }

  // Keys

  async findKey(hash: string): Promise<KeySummary | null> {
    return this.#life.unlessDeleted?.keys.find(hash) ?? null;
  }

  async listKeys(): Promise<KeySummary[]> {
    return this.#life.live.keys.list();
  }

  async addKey(hash: string, key: NewKey): Promise<KeySummary> {
    return this.#life.live.keys.add(hash, key);
  }

  async rotateKey(id: string, hash: string): Promise<KeySummary> {
    return this.#life.live.keys.rotate(id, hash);
  }

  async revokeKey(id: string): Promise<void> {
    this.#life.live.keys.revoke(id);
  }

  // End users

  /** Returns the epoch for a new token. */
  async enterUser(user: string, agents: string[] = []): Promise<string> {
    const { store, users } = await this.#life.current();
    for (const agent of agents) store.get("agent", agent);
    return users.enter(user).epoch;
  }

  async userEpoch(user: string): Promise<string | null> {
    return this.#life.unlessDeleted?.users.epochOf(user) ?? null;
  }

  async getUser(user: string): Promise<User> {
    return this.#life.live.users.get(user, Date.now());
  }

  async listUsers(query: PageQuery): Promise<Page<User>> {
    return this.#life.live.users.page(query, Date.now());
  }

  /** With no `user`, the default for each. */
  async userLimits(user: string | null): Promise<UserLimits> {
    const { database, users } = this.#life.live;
    return user === null ? readState(database, "userLimits") : users.ownLimits(user);
  }

  async setUserLimits(user: string | null, limits: UserLimits): Promise<UserLimits> {
    const { database, users } = this.#life.live;
    if (user === null) writeState(database, "userLimits", limits);
    else users.setLimits(user, limits);
    return limits;
  }

  async notesOf(user: string): Promise<Note[]> {
    return this.#life.live.notes.list(user).data;
  }

  async changeNotes(user: string, change: NoteChange): Promise<NoteOutcome> {
    return this.#life.live.notes.change(user, change, Date.now());
  }

  async deleteNotes(user: string, id?: string): Promise<void> {
    this.#life.live.notes.delete(user, id);
  }

  exportUserData(user: string, at: ExportPosition): Promise<ExportPage> {
    return this.#life.live.userData.page(user, at);
  }

  /** False if the alarm has more to erase. The alarm is set first, for a crash in the middle. */
  async deleteUser(user: string): Promise<boolean> {
    const { users, userData } = this.#life.live;
    users.get(user, Date.now());
    await this.#life.wakeBy(Date.now() + 1000);
    users.markDeleting(user);
    return userData.erase(user).catch(() => false);
  }

  async listCredentials(user: string, query: PageQuery): Promise<Page<Credential>> {
    return (await this.#life.current()).credentials.page(user, query);
  }

  async getCredential(holder: CredentialHolder): Promise<Credential> {
    return (await this.#life.current()).credentials.get(holder);
  }

  async putCredential(
    holder: CredentialHolder,
    headers: Record<string, string>,
  ): Promise<Credential> {
    const saved = await (await this.#life.current()).signIns.putHeaders(holder, headers);
    await this.#life.wakeSessions();
    return saved;
  }

  async deleteCredential(holder: CredentialHolder): Promise<void> {
    this.#life.live.credentials.delete(holder);
  }

  /** Returns the URL to open, for a user or for the link that they were given. */
  async beginSignIn(holder: CredentialHolder | string): Promise<string> {
    const { signIns } = await this.#life.current();
    return typeof holder === "string" ? signIns.open(holder) : signIns.begin(holder);
  }

  async signInHolder(state: string): Promise<CredentialHolder | undefined> {
    return this.#life.live.signIns.holderOf(state);
  }

  async finishSignIn(
    state: string,
    response: AuthorizationResponse,
  ): Promise<CredentialHolder | null> {
    const holder = await (await this.#life.current()).signIns.finish(state, response);
    await this.#life.wakeSessions();
    return holder;
  }

  // Configuration

  async getConfig(kind: Kind, name: string): Promise<ConfigView> {
    const { store, patterns } = await this.#life.current();
    return viewOf(store, kind, name, kind === "agent" ? await patterns() : undefined);
  }

  async listConfig(kind: Kind, query: PageQuery): Promise<Page<ConfigView>> {
    const { store, patterns } = await this.#life.current();
    return listViews(store, kind, query, kind === "agent" ? await patterns() : undefined);
  }

  async listVersions(name: string, query: VersionQuery): Promise<Page<AgentVersion>> {
    return listVersions((await this.#life.current()).store, name, query);
  }

  async getVersion(name: string, version: number): Promise<AgentVersion> {
    return getVersion((await this.#life.current()).store, name, version);
  }

  /** With its secrets in the clear, for the router to change or use. */
  async saved(kind: SavedKind, name: string): Promise<JsonObject> {
    return savedEntry(await this.#life.current(), kind, name);
  }

  /** Returns once the change is in force for every tenant that it bears on. */
  async change<Name extends ChangeName>(
    name: Name,
    ...values: ChangeValues<Name>
  ): Promise<ChangeResult<Name>> {
    const parts = await this.#life.current();
    const result = await applyChange(parts, name, values);
    await this.#life.wakeSessions();
    // The change may call for a catalog of its own, which is then to be embedded.
    await parts.borrowed();
    await this.#life.wakeToEmbed();
    await parts.source?.inForce();
    return result;
  }

  /** Returns the URL to open. */
  async authorizeServer(name: string, oauthCallback: OAuthCallback): Promise<string> {
    return (await this.#life.current()).servers.authorize(name, oauthCallback);
  }

  /** In the clear, for the router to hide in an export. */
  async secrets(user: string | null): Promise<string[]> {
    return knownSecrets(await this.#life.current(), user);
  }

  async searchStatus(): Promise<SearchStatus> {
    const { embeddings } = await this.#life.current();
    const tools = toolCountOf(await this.servers(null));
    await this.#life.wakeToEmbed();
    return { ...embeddings.status(), tools };
  }

  async getTracing(): Promise<Tracing> {
    return this.#life.live.tracing.view();
  }

  async sharedChanges(revision: number, mayBorrow?: boolean): Promise<SharedChanges> {
    const { source } = await this.#life.current();
    this.#refreshStaleServers();
    return source?.changesAfter(revision, mayBorrow) ?? { changes: [], more: false };
  }

  relayedChanges(revision: number): Promise<SharedChanges> {
    return this.#relay.changesAfter(revision);
  }

  // Skills and examples

  async putSkill(name: string, config: SkillConfig, replace?: boolean): Promise<Skill> {
    checkSkillName(name);
    const parts = await this.#life.current();
    return saveSkill({ ...parts, catalog: await parts.names() }, name, config, replace);
  }

  async putExample(example: Example, replace?: boolean): Promise<Example> {
    const parts = await this.#life.current();
    checkCalling(parts.store.get("agent", example.agent).value, example);
    const catalog = await parts.names();
    if (example.user !== undefined) parts.users.confirm(example.user);
    return saveExample({ ...parts, catalog }, example, replace);
  }

  async getFromLibrary(kind: LibraryKind, name: string): Promise<Skill | Example> {
    return libraryView(this.#life.live.library.get(kind, name));
  }

  async listLibrary(kind: LibraryKind, query: PageQuery): Promise<Page<Skill | Example>> {
    const { data, next } = this.#life.live.library.list(kind, query);
    return { data: data.map(libraryView), next };
  }

  async deleteFromLibrary(kind: LibraryKind, name: string): Promise<void> {
    this.#life.live.library.delete(kind, name);
  }

  nearest(reader: LibraryReader, task: string): ReturnType<Library["nearest"]> {
    return this.#life.live.librarySearch.nearest(reader, task);
  }

  searchSkills(reader: LibraryReader, query: string): ReturnType<Library["searchSkills"]> {
    return this.#life.live.librarySearch.searchSkills(reader, query);
  }

  skillNames(reader: LibraryReader): Promise<string[]> {
    return this.#life.live.librarySearch.skillNames(reader);
  }

  skill(reader: LibraryReader, name: string): ReturnType<Library["skill"]> {
    return this.#life.live.librarySearch.skill(reader, name);
  }

  // Schedules

  async putSchedule(name: string, config: ScheduleConfig, replace?: boolean): Promise<Schedule> {
    const { scheduler } = await this.#life.current();
    return scheduler.put(name, config, (time) => this.#life.wakeBy(time), replace);
  }

  async getSchedule(name: string): Promise<Schedule> {
    return this.#life.live.scheduler.store.view(name);
  }

  async listSchedules(query: PageQuery & { user?: string }): Promise<Page<Schedule>> {
    return this.#life.live.scheduler.store.page(query);
  }

  async deleteSchedule(name: string): Promise<void> {
    this.#life.live.scheduler.store.delete(name);
  }

  // Deliveries to hooks

  async hook(name: string): Promise<StoredHook> {
    const parts = this.#life.unlessDeleted;
    if (!parts) throw new BatonError("not_found", "This hook's tenant was deleted.");
    return parts.store.get("hook", name).value;
  }

  async pinSession(delivery: string, session: string): Promise<string> {
    return pinSession(this.#life.live.database, delivery, session, Date.now());
  }

  // Sessions and usage

  async listSessions(query: SessionQuery): Promise<Page<SessionSummary>> {
    const { sessions, runs } = this.#life.live;
    return query.states ? withStates(runs, sessions.search(query)) : sessions.search(query);
  }

  async searchRuns(query: RunQuery): Promise<StoredPage> {
    return this.#indexing(await this.#life.live.runs.search(query));
  }

  async summarizeRuns(query: SummaryQuery): Promise<RunSummary> {
    return this.#indexing(await this.#life.live.runs.read((index) => summarize(index, query)));
  }

  async compareVersions(agent: string, query: ComparisonQuery): Promise<Comparison> {
    const { store, runs } = await this.#life.current();
    return this.#indexing(await runs.read((index) => compareVersions(store, index, agent, query)));
  }

  /** Has the alarm go on with an index that is incomplete. */
  async #indexing<Reply extends { incomplete?: true }>(reply: Reply): Promise<Reply> {
    if (reply.incomplete) await this.#life.wakeBy(Date.now());
    return reply;
  }

  async deleteSession(name: string, user?: string): Promise<void> {
    await this.#life.live.sessions.delete(name, user);
  }

  async usage(query: UsageQuery): Promise<UsagePage & Pick<TenantSettings, "limits">> {
    const { ledger, database } = this.#life.live;
    return { ...ledger.usage(query, Date.now()), limits: readState(database, "settings").limits };
  }

  // What runs need

  async admit(request: AdmissionRequest): Promise<SearchedAdmission> {
    const parts = await this.#life.current();
    const admission = admitRun(parts, request, Date.now());
    const { agent } = admission.config;
    if (agent?.kind === "tools" && !isBuiltIn(agent.name) && parts.library.hasAnyFor(agent.name)) {
      admission.config.hasLibrary = true;
    }
    const retention = parts.sessions.retentionMs(request.session);
    if (retention !== null) await this.#life.wakeBy(Date.now() + retention);
    this.#refreshStaleServers();
    return {
      ...admission,
      tracing: parts.tracing.forRun(),
      search: await searchEarly(this.#life, agent, request.task),
    };
  }

  async renew(renewal: Renewal): Promise<Lease | null> {
    return this.#life.live.budget.renew(renewal, Date.now());
  }

  /** A deleted tenant takes a report too, so that its sender stops. */
  async settle(report: UsageReport, entry?: RunEntry): Promise<void> {
    this.#life.stored?.budget.settle(report, Date.now());
    if (entry) this.#life.stored?.runs.index.update(entry);
  }

  async indexRun(entry: RunEntry): Promise<void> {
    this.#life.stored?.runs.index.update(entry);
  }

  async noteUpload(session: string, user: string | undefined, epoch?: string): Promise<void> {
    const { users, sessions } = this.#life.live;
    if (user !== undefined) users.enter(user, epoch);
    sessions.noteUpload(session, user, Date.now());
    const retention = sessions.retentionMs(session);
    if (retention !== null) await this.#life.wakeBy(Date.now() + retention);
  }

  async collector(request: CollectorRequest): Promise<Collector | null> {
    const parts = this.#life.unlessDeleted;
    return parts?.tracing.collector(parts.store, await this.tenantName(), request) ?? null;
  }

  async noteExport(address: Sealed, state: CollectorState): Promise<void> {
    this.#life.unlessDeleted?.tracing.noteExport(address, state);
  }

  async noteEndpoint(name: string, up: boolean): Promise<void> {
    this.#life.live.outages.note(name, up, Date.now());
  }

  /** A user's credential comes with the address that it is for, so it cannot be sent to an older. */
  async serverAccess(name: string, user?: string): Promise<ServerAccess | null> {
    const { servers, signIns } = await this.#life.current();
    const server = servers.access(name);
    return server && { ...server, per_user: signIns.access(name, user) };
  }

  async userToken(holder: CredentialHolder, id: string, refusal?: Refusal): Promise<string | null> {
    return this.#life.live.credentials.token(holder, id, refusal);
  }

  async refuseCredential(holder: CredentialHolder, id: string): Promise<void> {
    this.#life.live.credentials.refuse(holder, id);
  }

  async watchCredential(holder: CredentialHolder, session: string): Promise<boolean> {
    return (await this.#life.current()).signIns.watch(holder, session);
  }

  async serverToken(name: string, credential: string, refusal?: Refusal): Promise<string> {
    const { store, grants } = await this.#life.current();
    return store.get("server", name).shared
      ? tenantStub<Tenant>(this.env, SHARED).serverToken(name, credential, refusal)
      : grants.token(name, credential, refusal);
  }

  async refreshServer(name: string): Promise<number> {
    const { store, servers, copy } = await this.#life.current();
    if (store.get("server", name).shared) {
      await tenantStub<Tenant>(this.env, SHARED).refreshServer(name);
      copy?.distrust();
    } else await servers.refresh(name);
    return this.catalogVersion();
  }

  // The catalog, with the shared servers as of the last admission or `catalogVersion`

  async catalogVersion(): Promise<number> {
    return (await this.#life.current()).store.catalogVersion();
  }

  async searchTools(query: string, limit: number): Promise<ToolMatch[]> {
    await this.#life.current();
    const matches = await this.search(null, query, limit);
    this.#refreshStaleServers();
    return matches.map(({ server, tool, description }) => ({ server, tool, description }));
  }

  async servers(scope: Scope): Promise<ServerSummary[]> {
    return ((await this.#borrowed()) ?? this.#life.live.catalog).servers(scope);
  }

  async rankServers(scope: Scope, task: string, limit: number): Promise<string[]> {
    const borrowed = await this.#borrowed();
    if (borrowed) return borrowed.rankServers(scope, task, limit);
    const meanings = await this.#meaningsOf(task);
    return this.#life.live.catalog.rankServers(scope, task, limit, meanings);
  }

  async search(scope: Scope, query: string, limit: number): ReturnType<Catalog["search"]> {
    const borrowed = await this.#borrowed();
    if (borrowed) return borrowed.search(scope, query, limit);
    const meanings = await this.#meaningsOf(query);
    return this.#life.live.catalog.search(scope, query, limit, meanings);
  }

  async toolNames(server: string): ReturnType<Catalog["toolNames"]> {
    return ((await this.#borrowed()) ?? this.#life.live.catalog).toolNames(server);
  }

  async tools(server: string, names: string[]): Promise<CatalogTool[]> {
    return ((await this.#borrowed()) ?? this.#life.live.catalog).tools(server, names);
  }

  async catalogNames(): Promise<NameList> {
    const { catalog, source } = this.#life.live;
    source?.countRequest();
    return listNames(catalog);
  }

  /** Every read of the catalog starts here. Those of the shared one count toward its load. */
  #borrowed() {
    const { source, borrowed } = this.#life.live;
    source?.countRequest();
    return borrowed();
  }

  /** A shared change, or a server that was listed again, may have left tools to embed. */
  async #meaningsOf(query: string) {
    await this.#life.wakeToEmbed();
    return this.#life.live.embeddings.meaningsOf(query);
  }

  #refreshStaleServers(): void {
    this.ctx.waitUntil(this.#life.live.servers.refreshStale(Date.now()));
  }
}

/** What a tenant asks of the directory. */
export interface TenantNames {
  nameOf(tenant: string): string | Promise<string>;
}
