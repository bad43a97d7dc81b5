import {
  type FunctionParts,
  joinFunctionName,
  serverParts,
  splitFunctionName,
  toolParts,
} from "../names/function-names.ts";
import { type Named, NameIndex } from "../names/name-index.ts";
import { Parameters } from "../schemas/parameters.ts";
import { boundQuery } from "../search/search-terms.ts";
import {
  briefSignature,
  type Callable,
  exampleCall,
  signature,
  signatureLine,
} from "../text/signatures.ts";
import type { CallSyntax, LoaderWords, Style } from "../text/wording.ts";
import type { Catalog, CatalogTool, Scope, ServerSummary } from "./catalog.ts";

/** Tools in one read. At their largest, this many still fit in one message between objects. */
const BATCH = 50;

export interface ReadTool {
  tool: CatalogTool;
  parameters: Parameters;
}

/**
 * One version of a catalog as one agent sees it: within its scope, and in its way of calling.
 * Each thing is read once.
 */
export class CatalogView {
  readonly style: Style;
  readonly words: LoaderWords;
  readonly syntax: CallSyntax;
  readonly #catalog: Catalog;
  readonly #scope: Scope;
  readonly #servers = new Map<"all", Promise<NameIndex<ServerSummary>>>();
  readonly #names = new Map<string, Promise<NameIndex<Named>>>();
  /** By `server/tool`: a server's name holds no slash. */
  readonly #tools = new Map<string, Promise<ReadTool | undefined>>();
  readonly #signatures = new WeakMap<ReadTool, string>();
  #serverParts: FunctionParts<ServerSummary> | undefined;
  readonly #toolParts = new Map<string, FunctionParts<Named>>();

  constructor(catalog: Catalog, scope: Scope, style: Style, words: LoaderWords) {
    this.style = style;
    this.words = words;
    this.syntax = words.calls[style];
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
      const reading = this.#catalog.tools(server.name, batch).then(byName);
      for (const name of batch) once(this.#tools, key(name), async () => (await reading).get(name));
    }
    const tools = await Promise.all(names.map((name) => this.#tools.get(key(name))));
    return tools.filter((tool) => tool !== undefined);
  }

  async everyTool(server: ServerSummary): Promise<ReadTool[]> {
    const names = (await this.toolNames(server)).entries.map(({ name }) => name);
    return this.tools(server, names);
  }

  search(query: string, limit: number, within?: ServerSummary): ReturnType<Catalog["search"]> {
    return this.#catalog.search(within ? [within.name] : this.#scope, boundQuery(query), limit);
  }

  rankServers(task: string, limit: number): Promise<string[]> {
    return this.#catalog.rankServers(this.#scope, boundQuery(task), limit);
  }

  async functionName(server: ServerSummary, tool: Named): Promise<string> {
    const serverPart = (await this.#partsOfServers()).of(server);
    return joinFunctionName(serverPart, (await this.#partsOfTools(server)).of(tool));
  }

  /** Reads a name that holds both a server and a tool. Null if it names no server. */
  async findQualified(name: string): Promise<{ server: ServerSummary; tool?: Named } | null> {
    const halves = splitFunctionName(name);
    const server = halves && (await this.#partsOfServers()).find(halves[0]);
    return server ? { server, tool: (await this.#partsOfTools(server)).find(halves[1]) } : null;
  }

  /** What loading a tool shows. A native function's schema goes beside the prompt, not in it. */
  async describe(server: ServerSummary, read: ReadTool): Promise<string> {
    if (this.style === "json") return this.functionName(server, read.tool);
    const text = this.#signatures.get(read) ?? signature(await this.#callable(server, read));
    this.#signatures.set(read, text);
    return text;
  }

  /** What a search or a hint shows of a tool: enough to call it. */
  async describeBriefly(server: ServerSummary, read: ReadTool): Promise<string> {
    const callable = await this.#callable(server, read);
    return this.style === "code" ? briefSignature(callable) : signatureLine(callable, "name");
  }

  async signatureLine(server: ServerSummary, { name, alias }: Named): Promise<string> {
    const [read] = await this.tools(server, [name]);
    return read ? signatureLine(await this.#callable(server, read), this.syntax.spelling) : alias;
  }

  /** The signature and an example, without the prose: what follows a mistake. */
  async usage(server: ServerSummary, tool: Named): Promise<string> {
    const line = await this.signatureLine(server, tool);
    const [read] = this.style === "code" ? await this.tools(server, [tool.name]) : [];
    const example = read && exampleCall(await this.#callable(server, read));
    return example && example !== line ? `${line}\n  Example: ${example}` : line;
  }

  async #partsOfServers(): Promise<FunctionParts<ServerSummary>> {
    const servers = await this.servers();
    this.#serverParts ??= serverParts(servers);
    return this.#serverParts;
  }

  async #partsOfTools(server: ServerSummary): Promise<FunctionParts<Named>> {
    const serverPart = (await this.#partsOfServers()).of(server);
    const names = await this.toolNames(server);
    const parts = this.#toolParts.get(server.name) ?? toolParts(names, serverPart);
    this.#toolParts.set(server.name, parts);
    return parts;
  }

  async #callable(server: ServerSummary, { tool, parameters }: ReadTool): Promise<Callable> {
    const callee =
      this.style === "code"
        ? `${server.alias}.${tool.alias}`
        : await this.functionName(server, tool);
    return { callee, parameters, description: tool.description, outputSchema: tool.outputSchema };
  }
}

function byName(tools: CatalogTool[]): Map<string, ReadTool> {
  return new Map(
    tools.map((tool) => [tool.name, { tool, parameters: new Parameters(tool.inputSchema) }]),
  );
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
