import type { ToolDefinition } from "../api/servers.ts";
import { CATALOG_FORMAT, CatalogStore } from "../loader/catalog/catalog-store.ts";
import { LibrarySearch } from "../loader/library/library-search.ts";
import { LIBRARY_FORMAT, LibraryStore } from "../loader/library/library-store.ts";
import { PatternAudit } from "../loader/names/pattern-audit.ts";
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
import { SHARED, type SharedChanges, SharedCopy, SharedSource } from "../tenants/config/sharing.ts";
import { TENANT_FORMAT } from "../tenants/format.ts";
import { RUN_INDEX_FORMAT } from "../tenants/runs/run-index.ts";
import { type Indexable, RunSearch } from "../tenants/runs/run-search.ts";
import { Keys } from "../tenants/security/keys.ts";
import { checkUrl, guardedFetch } from "../tenants/security/outbound.ts";
import { vaultOf } from "../tenants/security/vault.ts";
import { Authorizations } from "../tenants/servers/authorizations.ts";
import { FunctionServer } from "../tenants/servers/function-server.ts";
import { Grants } from "../tenants/servers/grants.ts";
import { ServerLister } from "../tenants/servers/server-lister.ts";
import { Servers } from "../tenants/servers/servers.ts";
import { readState } from "../tenants/state.ts";
import { type Env, isLocal, sessionStub, tenantStub } from "./env.ts";

/** The plain modules that a Tenant object hands its work to. */
export interface TenantParts extends Account, Configuration {
  keys: Keys;
  catalog: CatalogStore;
  embeddings: Embeddings;
  grants: Grants;
  library: LibraryStore;
  librarySearch: LibrarySearch;
  /** Only in the object that holds the shared configuration. */
  functionServer?: FunctionServer;
}

/** What a tenant asks of the one that holds the shared configuration. */
export interface SharedTenant {
  sharedChanges(revision: number): Promise<SharedChanges>;
}

/** Creates or upgrades the tables, and joins the modules to them and to the other objects. */
export function openTenant(database: Database, env: Env, holdsShared: boolean): TenantParts {
  migrate(database, TENANT_FORMAT, CATALOG_FORMAT, LIBRARY_FORMAT, RUN_INDEX_FORMAT);
  const vault = vaultOf(env.BATON_SECRET_KEY);
  const store = new ConfigStore(database, holdsShared);
  const catalog = new CatalogStore(database);
  const ledger = new Ledger(database);
  const outbound = { local: isLocal(env) };
  const fetch = guardedFetch(outbound);
  const budget = new Budget(database, ledger);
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
    sessionStub<Erasable & Indexable>(env, readState(database, "id"), name);
  const runs = new RunSearch(database, session);
  const { vectors } = catalog;
  const embeddings = new Embeddings({ database, store, vault, ledger, budget, fetch, vectors });
  const library = new LibraryStore(database);
  const changesAfter = (revision: number) =>
    tenantStub<SharedTenant>(env, SHARED).sharedChanges(revision);
  return {
    database,
    vault,
    store,
    catalog,
    ledger,
    grants,
    authorizations,
    patterns: () => new PatternAudit(catalog, holdsShared),
    keys: new Keys(database),
    outages: new Outages(),
    budget,
    embeddings,
    library,
    librarySearch: new LibrarySearch(library, catalog, embeddings),
    runs,
    sessions: new SessionList(database, session, (name, revived) => runs.forget(name, revived)),
    servers: new Servers({ ...configuration, vault, sources, lister, grants, authorizations }),
    ...(holdsShared
      ? {
          source: new SharedSource(store, (server) => definitions(catalog, server)),
          functionServer: new FunctionServer({ ...configuration, vault }, env.functions),
        }
      : { copy: new SharedCopy({ ...configuration, changesAfter }) }),
  };
}

function definitions(catalog: CatalogStore, server: string): ToolDefinition[] {
  const names = catalog.toolNames(server).map((tool) => tool.name);
  return catalog
    .tools(server, names)
    .map(({ server: _server, alias: _alias, ...definition }) => definition);
}
