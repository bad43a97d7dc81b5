import { type Named, NameIndex } from "../names/name-index.ts";
import { Parameters } from "../schemas/parameters.ts";
import type { Catalog, CatalogTool, Scope, ServerSummary } from "./catalog.ts";

/** Tools in one read. At their largest, this many still fit in one message between objects. */
const BATCH = 50;

export interface ReadTool {
  tool: CatalogTool;
  parameters: Parameters;
}

/** What a session has read of one version of its catalog. Each thing is read once. */
export class CatalogCache {
  readonly #catalog: Catalog;
  readonly #scope: Scope;
  readonly #servers = new Map<"all", Promise<NameIndex<ServerSummary>>>();
  readonly #names = new Map<string, Promise<NameIndex<Named>>>();
  /** By `server/tool`: a server's name holds no slash. */
  readonly #tools = new Map<string, Promise<ReadTool | undefined>>();

  constructor(catalog: Catalog, scope: Scope) {
    this.#catalog = catalog;
    this.#scope = scope;
  }

  servers(): Promise<NameIndex<ServerSummary>> {
    return once(this.#servers, "all", async () =>
      directoryOf(await this.#catalog.servers(this.#scope)),
    );
  }

  /** Takes a summary, not a name: only `servers` gives one, and only within the scope. */
  toolNames({ name }: ServerSummary): Promise<NameIndex<Named>> {
    return once(this.#names, name, async () => directoryOf(await this.#catalog.toolNames(name)));
  }

  /** Leaves out any tool that has gone since its name was read. */
  async tools(server: ServerSummary, names: string[]): Promise<ReadTool[]> {
    const key = (name: string) => `${server.name}/${name}`;
    const unread = [...new Set(names)].filter((name) => !this.#tools.has(key(name)));
    for (let start = 0; start < unread.length; start += BATCH) {
      const batch = unread.slice(start, start + BATCH);
      const reading = this.#read(server.name, batch);
      for (const name of batch) once(this.#tools, key(name), async () => (await reading).get(name));
    }
    const tools = await Promise.all(names.map((name) => this.#tools.get(key(name))));
    return tools.filter((tool) => tool !== undefined);
  }

  async #read(server: string, names: string[]): Promise<Map<string, ReadTool>> {
    const tools = await this.#catalog.tools(server, names);
    return new Map(
      tools.map((tool) => [tool.name, { tool, parameters: new Parameters(tool.inputSchema) }]),
    );
  }
}

const directories = new WeakMap<Named[], NameIndex<Named>>();

/** Sessions that are given the same list share its directory too. */
function directoryOf<Entry extends Named>(entries: Entry[]): NameIndex<Entry> {
  const directory = directories.get(entries) ?? new NameIndex(entries);
  directories.set(entries, directory);
  return directory as NameIndex<Entry>;
}

/** Callers share a read in progress, and one that fails is forgotten. */
function once<Key, Value>(
  cache: Map<Key, Promise<Value>>,
  key: Key,
  read: () => Promise<Value>,
): Promise<Value> {
  const known = cache.get(key);
  if (known) return known;
  const reading = read();
  cache.set(key, reading);
  reading.catch(() => cache.delete(key));
  return reading;
}
