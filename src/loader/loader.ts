import type { JsonObject } from "../api/json.ts";
import type { ToolMatch } from "../api/servers.ts";
import { clipEnd, paragraphs } from "../api/text.ts";
import type { Binding } from "../interpreter/cell.ts";
import type { Catalog, CatalogTool, Scope, ServerSummary, ToolName } from "./catalog/catalog.ts";
import { CatalogView } from "./catalog/catalog-view.ts";
import { bindingsIn, type KnownTools } from "./names/bindings.ts";
import {
  type Callee,
  identify,
  type NativeFunction,
  nativeFunctions,
  resolveFunction,
} from "./names/functions.ts";
import type { Named } from "./names/name-index.ts";
import { bindArguments, type WrittenArguments } from "./schemas/arguments.ts";
import { meantByName, suggestions, unknownServer, unknownTool } from "./text/hints.ts";
import {
  bestTools,
  nameOf,
  type Offer,
  type OfferOptions,
  offerFor,
  signaturesOf,
} from "./text/offer.ts";
import {
  allSignatures,
  chosenSignatures,
  loadNext,
  namesPage,
  type ShownTools,
  signaturesPage,
} from "./text/pages.ts";
import { oneLine } from "./text/quoting.ts";
import { type ServerIndex, serverIndex } from "./text/server-index.ts";
import { LOADER_WORDS, type Mistake, type Style } from "./text/wording.ts";

export type { Mistake, NativeFunction, Style, ToolName };
export type Loaded = ShownTools & { server: string; alias: string };

const SEARCH_RESULTS = 8;
const RANKED_SERVERS = 100;
const EXPLAINED_NAMES = 3;
const MATCH_CHARACTERS = 1_000;
const LOOKUPS = 2;
/** A server with no more tools than this is opened with all their signatures. */
const SMALL_SERVER_TOOLS = 8;

/**
 * Answers a model's requests for servers and tools. It caches what it reads, so it serves one
 * version of a catalog, and it keeps no record of what the model has loaded.
 */
export class Loader {
  readonly #view: CatalogView;
  #task = "";

  constructor(
    catalog: Catalog | CatalogView,
    scope: Scope,
    style: Style = "code",
    words = LOADER_WORDS,
  ) {
    this.#view =
      catalog instanceof CatalogView ? catalog : new CatalogView(catalog, scope, style, words);
  }

  /** With the same cache, a loader whose offers and hints lead toward the tools for this task. */
  forTask(task: string): Loader {
    const loader = new Loader(this.#view, null);
    loader.#task = task;
    return loader;
  }

  /** The tools to show with the task. */
  offer(options: OfferOptions): Promise<Offer> {
    return offerFor(this.#view, this.#task, options);
  }

  /** Every server, or nothing if they do not all fit. */
  async shortIndex(bytes: number): Promise<string> {
    const { entries } = await this.#view.servers();
    const { text, complete } = await serverIndex(
      this.#view.words,
      entries,
      { bytes },
      async () => [],
    );
    return complete && entries.length > 1 ? text : "";
  }

  /** The signatures of tools that change nothing, and best match the query. */
  async lookups(query: string): Promise<string> {
    const found = await bestTools(this.#view, query, { most: SEARCH_RESULTS });
    const reading = found.filter(({ read }) => read.tool.readOnly ?? read.tool.repeatable);
    return signaturesOf(this.#view, reading.slice(0, LOOKUPS));
  }

  /** The servers to show for a task. `except` names those that an earlier task showed. */
  async index(task: string, options: { bytes: number; except?: string[] }): Promise<ServerIndex> {
    const { entries } = await this.#view.servers();
    const rank = () => this.#view.rankServers(task, RANKED_SERVERS);
    return serverIndex(this.#view.words, entries, options, rank);
  }

  /** The server that best matches a task, if any does. */
  async likeliestServer(task: string): Promise<string | undefined> {
    return (await this.#view.rankServers(task, 1))[0];
  }

  async search(
    query: string,
    { signatures = false } = {},
  ): Promise<{ text: string; matches: ToolMatch[] }> {
    const described = signatures ? await bestTools(this.#view, query) : [];
    if (described.length > 0) {
      const matches = described.map((found) => ({
        ...nameOf(found),
        description: clipEnd(found.read.tool.description, MATCH_CHARACTERS),
      }));
      return { text: await signaturesOf(this.#view, described), matches };
    }
    const found = await this.#view.search(query, SEARCH_RESULTS);
    const [best] = found;
    if (!best)
      return {
        text: this.#view.words.noMatch(query),
        matches: [],
      };
    const lines = found.map(({ server, alias, description }) =>
      this.#view.words.matchLine(alias, server, oneLine(description, 140)),
    );
    return {
      text: [...lines, loadNext(this.#view, best.server, best.alias)].join("\n"),
      matches: found.map(({ server, tool, description }) => ({ server, tool, description })),
    };
  }

  /** Pages count from 1; anything lower is the first. */
  async openServer(
    name: string,
    { page = 1, signatures = false }: { page?: number; signatures?: boolean } = {},
  ): Promise<Loaded | Mistake> {
    const server = await this.#server(name);
    if ("error" in server) return server;
    const show = signatures ? signaturesPage : namesPage;
    const shown = await show(this.#view, server, page >= 1 ? Math.floor(page) : 1);
    return "error" in shown ? shown : { server: server.name, alias: server.alias, ...shown };
  }

  /** A bare list of names makes a small model take a near one, so the likeliest come described. */
  async openServerForTask(name: string, page: number): Promise<Loaded | Mistake> {
    const server = await this.#server(name);
    if ("error" in server) return server;
    const signatures = server.toolCount <= SMALL_SERVER_TOOLS;
    const opened = await this.openServer(name, { page, signatures });
    if (signatures || "error" in opened) return opened;
    const best = page > 1 ? [] : await bestTools(this.#view, this.#task, { within: server });
    const likeliest =
      best.length > 0 && this.#view.words.likeliest(await signaturesOf(this.#view, best));
    const text = paragraphs(opened.text, likeliest);
    return { ...opened, text, tools: best.map(({ read }) => read.tool.name) };
  }

  /** No names means all. It is a mistake only if none of the names is right. */
  async loadTools(serverName: string, names: string[]): Promise<Loaded | Mistake> {
    const server = await this.#server(serverName);
    if ("error" in server) return server;
    const { entries } = await this.#view.toolNames(server);
    const asked = [...new Set(names)];
    const found = await Promise.all(asked.map((name) => this.#tool(server, name)));
    const chosen = names.length > 0 ? [...new Set(found.filter((tool) => !!tool))] : entries;
    const wrong = asked.filter((_, at) => !found[at]);
    const notes = await Promise.all(
      wrong
        .slice(0, EXPLAINED_NAMES)
        .map((name) => unknownTool(this.#view, server, name, this.#task)),
    );
    if (wrong.length > EXPLAINED_NAMES)
      notes.push(this.#view.words.moreWrongNames(wrong.length - EXPLAINED_NAMES));
    if (chosen.length === 0 && wrong.length > 0) return { error: notes.join("\n\n") };
    const { text, tools } = await chosenSignatures(this.#view, server, chosen);
    return { server: server.name, alias: server.alias, text: [text, ...notes].join("\n\n"), tools };
  }

  /** Every signature in scope, however many. */
  async everything(): Promise<{ text: string; servers: { server: string; tools: string[] }[] }> {
    const { entries } = await this.#view.servers();
    const sections = await Promise.all(
      entries.map(async (server) => ({
        server,
        ...(await allSignatures(this.#view, server)),
      })),
    );
    const texts = sections.map(
      ({ server, text }) =>
        this.#view.words.serverSection(server.name, oneLine(server.description, 240)) +
        (this.#view.style === "code" ? `\n${text}` : ""),
    );
    return {
      text: texts.join("\n\n"),
      servers: sections.map(({ server, tools }) => ({ server: server.name, tools })),
    };
  }

  /** Finds the tool and checks the arguments, which come back under the server's own names. */
  async prepareCall(
    call: ToolName & WrittenArguments,
  ): Promise<{ tool: CatalogTool; arguments: JsonObject } | Mistake> {
    const server = await this.#server(call.server);
    if ("error" in server) return server;
    const named = (await this.#view.toolNames(server)).find(call.tool);
    if (!named) return { error: await unknownTool(this.#view, server, call.tool, this.#task) };
    const [read] = await this.#view.tools(server, [named.name]);
    const { words, syntax } = this.#view;
    if (!read) return { error: words.toolGone(server.name, named.alias) };
    const bound = bindArguments(read.parameters, call, { words, spelling: syntax.spelling });
    if ("arguments" in bound) return { tool: read.tool, arguments: bound.arguments };
    return { error: words.withUsage(bound.error, await this.#view.usage(server, named)) };
  }

  /** A server's names, its tools' and those of all servers in scope. */
  async namesAround(name: string): Promise<{ server: Named; servers: Named[]; tools: Named[] }> {
    const servers = await this.#view.servers();
    const server = servers.exact(name);
    const tools = server ? (await this.#view.toolNames(server)).entries : [];
    return { server: server ?? { name, alias: name }, servers: servers.entries, tools };
  }

  bindings(code: string, seen: KnownTools): Promise<Record<string, Binding | null>> {
    return bindingsIn(this.#view, code, seen);
  }

  /** For a name that Python does not know: the tool or server that was probably meant. */
  hintForName(name: string, loadedServers: string[]): Promise<string | null> {
    return meantByName(this.#view, name, loadedServers);
  }

  /** For a function or module that the model hoped for, and that is no slip of a real name. */
  suggestions(name: string): Promise<string> {
    return suggestions(this.#view, name, this.#task);
  }

  /** Native definitions of those tools that still exist, by server in the order first asked. */
  functions(tools: ToolName[]): Promise<NativeFunction[]> {
    return nativeFunctions(this.#view, tools);
  }

  /** The tool behind a native function's name, loaded or not. */
  resolveFunction(name: string): Promise<ToolName | Mistake> {
    return resolveFunction(this.#view, name);
  }

  /** What a name in a reply stands for. `"server"` if it is near a tool's, but fits no one tool. */
  identify(name: string, loaded: () => Promise<ToolName[]>): Promise<Callee | "server" | null> {
    return identify(this.#view, name, loaded);
  }

  async #server(name: string): Promise<ServerSummary | Mistake> {
    const server = (await this.#view.servers()).find(name);
    return server ?? { error: await unknownServer(this.#view, name, this.#task) };
  }

  /** Models copy a tool's name with its server's before it, as they saw it in a signature. */
  async #tool(server: ServerSummary, name: string): Promise<Named | undefined> {
    const tool = (await this.#view.toolNames(server)).find(name);
    const qualified = tool ? null : await this.#view.findQualified(name);
    return qualified?.server === server ? qualified.tool : tool;
  }
}
