import type { Catalog } from "./catalog.ts";

/** Of JSON, over all tenants. Past this, everything is forgotten. */
export const REMEMBERED_CHARACTERS = 2_000_000;

interface Reads {
  version: number;
  /** Values only: a promise would belong to the object that made it. */
  values: Map<string, unknown>;
}

/**
 * What the sessions in one isolate have read of their tenants' catalogs, so that a new session
 * need not read it again. Only the latest known version of a catalog is kept.
 */
export class CatalogMemory {
  readonly #tenants = new Map<string, Reads>();
  #characters = 0;

  /** A tenant's catalog as of `version` or later. `tenant` is the internal id. */
  of(tenant: string, version: number, catalog: Catalog): Catalog {
    const read = <Value>(key: unknown[], ask: () => Promise<Value>) =>
      this.#read(tenant, version, JSON.stringify(key), ask);
    return {
      servers: (scope) => read(["servers", scope], () => catalog.servers(scope)),
      toolNames: (server) => read(["names", server], () => catalog.toolNames(server)),
      tools: (server, names) => read(["tools", server, names], () => catalog.tools(server, names)),
      rankServers: (scope, task, limit) => catalog.rankServers(scope, task, limit),
      search: (scope, query, limit) => catalog.search(scope, query, limit),
    };
  }

  async #read<Value>(tenant: string, version: number, key: string, ask: () => Promise<Value>) {
    const known = this.#tenants.get(tenant);
    const reads = known && known.version >= version ? known : { version, values: new Map() };
    this.#tenants.set(tenant, reads);
    if (reads.values.has(key)) return reads.values.get(key) as Value;
    const value = await ask();
    // Sessions that asked at the same time go on with one copy.
    if (reads.values.has(key)) return reads.values.get(key) as Value;
    this.#characters += tenant.length + key.length + JSON.stringify(value).length;
    if (this.#characters <= REMEMBERED_CHARACTERS) reads.values.set(key, value);
    else {
      this.#tenants.clear();
      this.#characters = 0;
    }
    return value;
  }
}
