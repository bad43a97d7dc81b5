import {
  type FunctionParts,
  joinFunctionName,
  serverParts,
  splitFunctionName,
  toolParts,
} from "../names/function-names.ts";
import type { Named } from "../names/name-index.ts";
import { boundQuery } from "../search/search-terms.ts";
import {
  briefSignature,
  type Callable,
  exampleCall,
  signature,
  signatureLine,
} from "../text/signatures.ts";
import type { CallSyntax, LoaderWords, Style } from "../text/wording.ts";
import type { Catalog, Scope, ServerSummary } from "./catalog.ts";
import { CatalogCache, type ReadTool } from "./catalog-cache.ts";

/** A catalog as one agent sees it: within its scope, and in its way of calling. */
export class CatalogView {
  readonly cache: CatalogCache;
  readonly style: Style;
  readonly words: LoaderWords;
  readonly syntax: CallSyntax;
  readonly #catalog: Catalog;
  readonly #scope: Scope;
  readonly #signatures = new WeakMap<ReadTool, string>();
  #serverParts: FunctionParts<ServerSummary> | undefined;
  readonly #toolParts = new Map<string, FunctionParts<Named>>();

  constructor(catalog: Catalog, scope: Scope, style: Style, words: LoaderWords) {
    this.cache = new CatalogCache(catalog, scope);
    this.style = style;
    this.words = words;
    this.syntax = words.calls[style];
    this.#catalog = catalog;
    this.#scope = scope;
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
    const [read] = await this.cache.tools(server, [name]);
    return read ? signatureLine(await this.#callable(server, read), this.syntax.spelling) : alias;
  }

  /** The signature and an example, without the prose: what follows a mistake. */
  async usage(server: ServerSummary, tool: Named): Promise<string> {
    const line = await this.signatureLine(server, tool);
    const [read] = this.style === "code" ? await this.cache.tools(server, [tool.name]) : [];
    const example = read && exampleCall(await this.#callable(server, read));
    return example && example !== line ? `${line}\n  Example: ${example}` : line;
  }

  async #partsOfServers(): Promise<FunctionParts<ServerSummary>> {
    const servers = await this.cache.servers();
    this.#serverParts ??= serverParts(servers);
    return this.#serverParts;
  }

  async #partsOfTools(server: ServerSummary): Promise<FunctionParts<Named>> {
    const serverPart = (await this.#partsOfServers()).of(server);
    const names = await this.cache.toolNames(server);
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
