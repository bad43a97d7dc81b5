import type { ToolDefinition } from "../api/servers.ts";
import { type Catalog, type Scope, toolCountOf } from "../loader/catalog/catalog.ts";
import { CATALOG_FORMAT, CatalogStore } from "../loader/catalog/catalog-store.ts";
import { LibrarySearch } from "../loader/library/library-search.ts";
import { LIBRARY_FORMAT, LibraryStore } from "../loader/library/library-store.ts";
import { type NameList, type Names, namesIn, PatternAudit } from "../loader/names/pattern-audit.ts";
import { Embeddings } from "../loader/search/embeddings.ts";
import { OAuth } from "../mcp/oauth/flow.ts";
import { withFunctions } from "../sources/functions.ts";
import { toolSources } from "../sources/registry.ts";
import type { Database } from "../storage/database.ts";
import { migrate } from "../storage/formats.ts";
import type { Account } from "../tenants/admission/admit.ts";
import { Budget } from "../tenants/admission/budget.ts";
import { Ledger } from "../tenants/admission/ledger.ts";
import { Outages } from "../tenants/admission/outages.ts";
import { type Erasable, SessionList } from "../tenants/admission/session-list.ts";
import type { Configuration } from "../tenants/config/config-changes.ts";
import { ConfigStore } from "../tenants/config/config-store.ts";
import { relayOf } from "../tenants/config/shared-relay.ts";
import { SHARED, type SharedChanges, SharedCopy, SharedSource } from "../tenants/config/sharing.ts";
import { TracingSetting } from "../tenants/config/tracing.ts";
import { VERSIONS_FORMAT } from "../tenants/config/version-store.ts";
import { TENANT_FORMAT } from "../tenants/format.ts";
import { RUN_INDEX_FORMAT } from "../tenants/runs/run-index.ts";
import { type Indexable, RunSearch } from "../tenants/runs/run-search.ts";
import { SCHEDULES_FORMAT } from "../tenants/schedules/schedule-store.ts";
import { Signer } from "../tenants/security/credentials.ts";
import { Keys } from "../tenants/security/keys.ts";
import { checkUrl, guardedFetch } from "../tenants/security/outbound.ts";
import { vaultOf } from "../tenants/security/vault.ts";
import { Authorizations } from "../tenants/servers/authorizations.ts";
import { FunctionServer } from "../tenants/servers/function-server.ts";
import { Grants } from "../tenants/servers/grants.ts";
import { ServerLister } from "../tenants/servers/server-lister.ts";
import { Servers } from "../tenants/servers/servers.ts";
import { readState } from "../tenants/state.ts";
import { CREDENTIALS_FORMAT, CredentialStore } from "../tenants/users/credential-store.ts";
import { CredentialWaits, type Wakeable } from "../tenants/users/credential-waits.ts";
import { NOTES_FORMAT, Notes } from "../tenants/users/notes.ts";
import { SignIns } from "../tenants/users/sign-ins.ts";
import { UserData } from "../tenants/users/user-data.ts";
import { userDataKinds } from "../tenants/users/user-data-kinds.ts";
import { USERS_FORMAT, Users } from "../tenants/users/users.ts";
import { type Env, isLocal, sessionStub, tenantStub } from "./env.ts";
import { remote } from "./retries.ts";
import { openScheduler } from "./tenant-scheduler.ts";

/** The plain modules that a Tenant object hands its work to. */
export interface TenantParts extends Account, Configuration {
  keys: Keys;
  catalog: CatalogStore;
  embeddings: Embeddings;
  grants: Grants;
  /** The names in the catalog that the tenant reads, whichever that is. */
  names(): Promise<Names>;
  /** The shared catalog, if the tenant reads that and has none of its own. */
  borrowed(): Promise<(Catalog & Pick<SharedTenant, "catalogNames">) | undefined>;
  library: LibraryStore;
  librarySearch: LibrarySearch;
  userData: UserData;
  notes: Notes;
  credentials: CredentialStore;
  credentialWaits: CredentialWaits;
  signIns: SignIns;
  /** Only in the object that holds the shared configuration. */
  functionServer?: FunctionServer;
}

/** What a tenant asks of the one that holds the shared configuration, or of a relay. */
export interface SharedTenant {
  sharedChanges(revision: number, mayBorrow?: boolean): Promise<SharedChanges>;
  relayedChanges(revision: number): Promise<SharedChanges>;
  catalogNames(): Promise<NameList>;
}

/** Creates or upgrades the tables, and joins the modules to them and to the other objects. */
export function openTenant(
  database: Database,
  env: Env,
  holdsShared: boolean,
  wakeBy: (time: number) => Promise<void> = async () => {},
): TenantParts {
  migrate(
    database,
    TENANT_FORMAT,
    CATALOG_FORMAT,
    LIBRARY_FORMAT,
    RUN_INDEX_FORMAT,
    USERS_FORMAT,
    NOTES_FORMAT,
    CREDENTIALS_FORMAT,
    SCHEDULES_FORMAT,
    VERSIONS_FORMAT,
  );
  const vault = vaultOf(env.BATON_SECRET_KEY);
  const store = new ConfigStore(database, holdsShared);
  const catalog = new CatalogStore(database);
  const ledger = new Ledger(database);
  const outbound = { local: isLocal(env) };
  const fetch = guardedFetch(outbound);
  const users = new Users(database);
  const budget = new Budget(database, ledger, users);
  const configuration = { database, store, index: catalog };
  const oauth = new OAuth(fetch);
  const grants = new Grants({ database, store, vault, oauth });
  const authorizations = new Authorizations({ database, vault, grants, oauth });
  const sources = withFunctions(toolSources, env.functions);
  const lister = new ServerLister({
    grants,
    authorizations,
    fetch,
    checkUrl: (url) => checkUrl(url, outbound),
  });
  const session = (name: string) =>
    sessionStub<Erasable & Indexable & Wakeable>(env, readState(database, "id"), name);
  const runs = new RunSearch(database, session);
  const { vectors } = catalog;
  const embeddings = new Embeddings({ database, store, vault, ledger, budget, fetch, vectors });
  const library = new LibraryStore(database);
  const object = (name: string) => tenantStub<SharedTenant>(env, name);
  const copy = holdsShared
    ? undefined
    : new SharedCopy({
        ...configuration,
        askSource: (revision, mayBorrow) => object(SHARED).sharedChanges(revision, mayBorrow),
        askRelay: (revision) => object(relayOf(readState(database, "id"))).relayedChanges(revision),
      });
  // A proxy cannot be what a promise resolves to, since it seems to have a `then`.
  const { servers, rankServers, search, toolNames, tools, catalogNames } = remote<
    Catalog & SharedTenant
  >(() => object(SHARED));
  const shared = { servers, rankServers, search, toolNames, tools, catalogNames };
  const borrowed = async () => ((await copy?.borrows()) ? shared : undefined);
  const names = async () => {
    const list = await (await borrowed())?.catalogNames();
    return list ? namesIn(list) : catalog;
  };
  const serversIn = (scope: Scope) =>
    copy?.hasTools === false
      ? store.names("server").flatMap((name) => (scope?.includes(name) === false ? [] : { name }))
      : catalog.servers(scope);
  const credentials = new CredentialStore({ database, store, vault, oauth });
  const credentialWaits = new CredentialWaits(database, session);
  const signIns = new SignIns({
    ...{ database, store, vault, oauth, users, credentials, waits: credentialWaits },
    wakeBy,
    newState: () => new Signer(env.BATON_SECRET_KEY).newState(readState(database, "id")),
  });
  const sessions = new SessionList(database, session, (name, revived) => {
    runs.forget(name, revived);
    if (!revived) credentialWaits.forget(name);
  });
  const scheduler = openScheduler(env, { database, store, vault, users, runs });
  const notes = new Notes(database, users);
  const userData = new UserData(
    users,
    userDataKinds({ schedules: scheduler.store, sessions, credentials, signIns, notes, library }),
  );
  return {
    database,
    vault,
    store,
    catalog,
    ledger,
    grants,
    authorizations,
    copy,
    borrowed,
    names,
    patterns: async () => new PatternAudit(await names(), holdsShared),
    keys: new Keys(database),
    tracing: new TracingSetting(database, vault),
    outages: new Outages(),
    budget,
    embeddings,
    library,
    librarySearch: new LibrarySearch(library, { servers: serversIn }, embeddings),
    runs,
    sessions,
    users,
    userData,
    notes,
    credentials,
    credentialWaits,
    signIns,
    scheduler,
    servers: new Servers({ ...configuration, vault, sources, lister, grants, authorizations }),
    ...(holdsShared && {
      source: new SharedSource(store, {
        toolCount: () => toolCountOf(catalog.servers(null)),
        tools: (server) => definitions(catalog, server),
      }),
      functionServer: new FunctionServer({ ...configuration, vault }, env.functions),
    }),
  };
}

function definitions(catalog: CatalogStore, server: string): ToolDefinition[] {
  const names = catalog.toolNames(server).map((tool) => tool.name);
  return catalog
    .tools(server, names)
    .map(({ server: _server, alias: _alias, ...definition }) => definition);
}
