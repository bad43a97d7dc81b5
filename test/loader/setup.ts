import { CATALOG_FORMAT, CatalogStore } from "../../src/loader/catalog-store.ts";
import { Loader } from "../../src/loader/loader.ts";
import { migrate } from "../../src/storage/formats.ts";
import { memoryDatabase } from "../support/database.ts";

export const DATA = new URL("../../../shared/data", import.meta.url).pathname;

export function tool(name, properties = {}, required = [], description = "") {
  return {
    name,
    description,
    inputSchema: { type: "object", properties, required },
    repeatable: false,
  };
}

export function storeOf(servers, database = memoryDatabase()) {
  migrate(database, CATALOG_FORMAT);
  const store = new CatalogStore(database);
  for (const { name, description = "", tools } of servers)
    store.putServer(name, description, tools);
  return store;
}

/** The store as a session sees it, noting each crossing in `reads`. */
export function catalogOf(store, reads = []) {
  const methods = ["servers", "rankServers", "search", "toolNames", "tools"];
  const cross =
    (method) =>
    async (...values) => {
      reads.push(method);
      return structuredClone(store[method](...values));
    };
  return Object.fromEntries(methods.map((method) => [method, cross(method)]));
}

export function loaderOf(servers, scope = null, style = "code") {
  return new Loader(catalogOf(storeOf(servers)), scope, style);
}
