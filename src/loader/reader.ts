import type { Catalog, Scope, ServerSummary } from "./catalog.ts";
import { CatalogCache, type ReadTool } from "./catalog-cache.ts";
import type { Named } from "./directory.ts";
import { joinFunctionName, serverFunctionParts, toolFunctionParts } from "./function-names.ts";
import { type Callable, exampleCall, signature, signatureLine } from "./signatures.ts";
import { type Style, WORDING, type Wording } from "./wording.ts";

/** A catalog as one agent sees it: within its scope, and in its way of calling. */
export class Reader {
  readonly cache: CatalogCache;
  readonly style: Style;
  readonly wording: Wording;
  readonly #catalog: Catalog;
  readonly #scope: Scope;
  readonly #signatures = new WeakMap<ReadTool, string>();

  constructor(catalog: Catalog, scope: Scope, style: Style) {
    this.cache = new CatalogCache(catalog, scope);
    this.style = style;
    this.wording = WORDING[style];
    this.#catalog = catalog;
    this.#scope = scope;
  }

  search(query: string, limit: number): ReturnType<Catalog["search"]> {
    return this.#catalog.search(this.#scope, query, limit);
  }

  rankServers(task: string, limit: number): Promise<string[]> {
    return this.#catalog.rankServers(this.#scope, task, limit);
  }

  async functionName(server: ServerSummary, tool: string): Promise<string> {
    const [servers, tools] = await Promise.all([
      this.cache.servers(),
      this.cache.toolNames(server),
    ]);
    const serverPart = serverFunctionParts(servers).exact(server.name)?.alias ?? server.alias;
    return joinFunctionName(
      serverPart,
      toolFunctionParts(tools, serverPart).exact(tool)?.alias ?? tool,
    );
  }

  /** What loading a tool shows. A native function's schema goes beside the prompt, not in it. */
  async describe(server: ServerSummary, read: ReadTool): Promise<string> {
    if (this.style === "json") return this.functionName(server, read.tool.name);
    const text = this.#signatures.get(read) ?? signature(await this.#callable(server, read));
    this.#signatures.set(read, text);
    return text;
  }

  async signatureLine(server: ServerSummary, { name, alias }: Named): Promise<string> {
    const [read] = await this.cache.tools(server, [name]);
    return read ? signatureLine(await this.#callable(server, read), this.wording.spelling) : alias;
  }

  /** The signature and an example, without the prose: what follows a mistake. */
  async usage(server: ServerSummary, tool: Named): Promise<string> {
    const line = await this.signatureLine(server, tool);
    const [read] = this.style === "code" ? await this.cache.tools(server, [tool.name]) : [];
    const example = read && exampleCall(await this.#callable(server, read));
    return example && example !== line ? `${line}\n  Example: ${example}` : line;
  }

  async #callable(server: ServerSummary, { tool, parameters }: ReadTool): Promise<Callable> {
    const callee =
      this.style === "code"
        ? `${server.alias}.${tool.alias}`
        : await this.functionName(server, tool.name);
    return { callee, parameters, description: tool.description, outputSchema: tool.outputSchema };
  }
}
