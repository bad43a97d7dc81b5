import type { JsonObject } from "../api/json.ts";
import type { ToolMatch } from "../api/servers.ts";
import { clipEnd } from "../api/text.ts";
import type { Binding } from "../interpreter/cell.ts";
import { bindArguments, type WrittenArguments } from "./arguments.ts";
import { bindingsIn, type Seen } from "./bindings.ts";
import type { Catalog, CatalogTool, Scope, ServerSummary, ToolName } from "./catalog.ts";
import type { Named } from "./directory.ts";
import {
  type Callee,
  identify,
  type NativeFunction,
  nativeFunctions,
  resolveFunction,
} from "./functions.ts";
import { meantByName, suggestions, unknownServer, unknownTool } from "./hints.ts";
import {
  bestTools,
  nameOf,
  type Offer,
  type OfferOptions,
  offerFor,
  signaturesOf,
} from "./offer.ts";
import {
  allSignatures,
  chosenSignatures,
  loadNext,
  namesPage,
  type Shown,
  signaturesPage,
} from "./pages.ts";
import { oneLine } from "./quoting.ts";
import { Reader } from "./reader.ts";
import { type ServerIndex, serverIndex } from "./server-index.ts";
import { LOADER_WORDS, type Mistake, type Style } from "./wording.ts";

export type { Mistake, NativeFunction, Style, ToolName };
export type Loaded = Shown & { server: string; alias: string };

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
  readonly #reader: Reader;
  #task = "";

  constructor(
    catalog: Catalog | Reader,
    scope: Scope,
    style: Style = "code",
    words = LOADER_WORDS,
  ) {
    this.#reader = catalog instanceof Reader ? catalog : new Reader(catalog, scope, style, words);
  }

  /** With the same cache, a loader whose offers and hints lead toward the tools for this task. */
  forTask(task: string): Loader {
    const loader = new Loader(this.#reader, null);
    loader.#task = task;
    return loader;
  }

  /** The tools to show with the task. */
  offer(options: OfferOptions): Promise<Offer> {
    return offerFor(this.#reader, this.#task, options);
  }

  /** Every server, or nothing if they do not all fit. */
  async shortIndex(bytes: number): Promise<string> {
    const { entries } = await this.#reader.cache.servers();
    const { text, complete } = await serverIndex(
      this.#reader.words,
      entries,
      { bytes },
      async () => [],
    );
    return complete && entries.length > 1 ? text : "";
  }

  /** The signatures of tools that change nothing, and best match the query. */
  async lookups(query: string): Promise<string> {
    const found = await bestTools(this.#reader, query, { most: SEARCH_RESULTS });
    const reading = found.filter(({ read }) => read.tool.readOnly ?? read.tool.repeatable);
    return signaturesOf(this.#reader, reading.slice(0, LOOKUPS));
  }

  /** The servers to show for a task. `except` names those that an earlier task showed. */
  async index(task: string, options: { bytes: number; except?: string[] }): Promise<ServerIndex> {
    const { entries } = await this.#reader.cache.servers();
    const rank = () => this.#reader.rankServers(task, RANKED_SERVERS);
    return serverIndex(this.#reader.words, entries, options, rank);
  }

  /** The server that best matches a task, if any does. */
  async likeliestServer(task: string): Promise<string | undefined> {
    return (await this.#reader.rankServers(task, 1))[0];
  }

  async search(
    query: string,
    { signatures = false } = {},
  ): Promise<{ text: string; matches: ToolMatch[] }> {
    const described = signatures ? await bestTools(this.#reader, query) : [];
    if (described.length > 0) {
      const matches = described.map((found) => ({
        ...nameOf(found),
        description: clipEnd(found.read.tool.description, MATCH_CHARACTERS),
      }));
      return { text: await signaturesOf(this.#reader, described), matches };
    }
    const found = await this.#reader.search(query, SEARCH_RESULTS);
    const [best] = found;
    if (!best)
      return {
        text: this.#reader.words.noMatch(query),
        matches: [],
      };
    const lines = found.map(({ server, alias, description }) =>
      this.#reader.words.matchLine(alias, server, oneLine(description, 140)),
    );
    return {
      text: [...lines, loadNext(this.#reader, best.server, best.alias)].join("\n"),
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
    const shown = await show(this.#reader, server, page >= 1 ? Math.floor(page) : 1);
    return "error" in shown ? shown : { server: server.name, alias: server.alias, ...shown };
  }

  /** A bare list of names makes a small model take a near one, so the likeliest come described. */
  async openServerForTask(name: string, page: number): Promise<Loaded | Mistake> {
    const server = await this.#server(name);
    if ("error" in server) return server;
    const signatures = server.toolCount <= SMALL_SERVER_TOOLS;
    const opened = await this.openServer(name, { page, signatures });
    if (signatures || "error" in opened) return opened;
    const best = page > 1 ? [] : await bestTools(this.#reader, this.#task, { within: server });
    const likeliest =
      best.length > 0 && this.#reader.words.likeliest(await signaturesOf(this.#reader, best));
    const text = [opened.text, likeliest].filter(Boolean).join("\n\n");
    return { ...opened, text, tools: best.map(({ read }) => read.tool.name) };
  }

  /** No names means all. It is a mistake only if none of the names is right. */
  async loadTools(serverName: string, names: string[]): Promise<Loaded | Mistake> {
    const server = await this.#server(serverName);
    if ("error" in server) return server;
    const { entries } = await this.#reader.cache.toolNames(server);
    const asked = [...new Set(names)];
    const found = await Promise.all(asked.map((name) => this.#tool(server, name)));
    const chosen = names.length > 0 ? [...new Set(found.filter((tool) => !!tool))] : entries;
    const wrong = asked.filter((_, at) => !found[at]);
    const notes = await Promise.all(
      wrong
        .slice(0, EXPLAINED_NAMES)
        .map((name) => unknownTool(this.#reader, server, name, this.#task)),
    );
    if (wrong.length > EXPLAINED_NAMES)
      notes.push(this.#reader.words.moreWrongNames(wrong.length - EXPLAINED_NAMES));
    if (chosen.length === 0 && wrong.length > 0) return { error: notes.join("\n\n") };
    const { text, tools } = await chosenSignatures(this.#reader, server, chosen);
    return { server: server.name, alias: server.alias, text: [text, ...notes].join("\n\n"), tools };
  }

  /** Every signature in scope, however many. */
  async everything(): Promise<{ text: string; servers: { server: string; tools: string[] }[] }> {
    const { entries } = await this.#reader.cache.servers();
    const sections = await Promise.all(
      entries.map(async (server) => ({ server, ...(await allSignatures(this.#reader, server)) })),
    );
    const texts = sections.map(
      ({ server, text }) =>
        this.#reader.words.serverSection(server.name, oneLine(server.description, 240)) +
        (this.#reader.style === "code" ? `\n${text}` : ""),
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
    const named = (await this.#reader.cache.toolNames(server)).find(call.tool);
    if (!named) return { error: await unknownTool(this.#reader, server, call.tool, this.#task) };
    const [read] = await this.#reader.cache.tools(server, [named.name]);
    const { words, wording } = this.#reader;
    if (!read) return { error: words.toolGone(server.name, named.alias) };
    const bound = bindArguments(read.parameters, call, { words, spelling: wording.spelling });
    if ("arguments" in bound) return { tool: read.tool, arguments: bound.arguments };
    return { error: words.withUsage(bound.error, await this.#reader.usage(server, named)) };
  }

  /** A server's names, its tools' and those of all servers in scope. */
  async namesAround(name: string): Promise<{ server: Named; servers: Named[]; tools: Named[] }> {
    const servers = await this.#reader.cache.servers();
    const server = servers.exact(name);
    const tools = server ? (await this.#reader.cache.toolNames(server)).entries : [];
    return { server: server ?? { name, alias: name }, servers: servers.entries, tools };
  }

  bindings(code: string, seen: Seen): Promise<Record<string, Binding | null>> {
    return bindingsIn(this.#reader, code, seen);
  }

  /** For a name that Python does not know: the tool or server that was probably meant. */
  hintForName(name: string, loadedServers: string[]): Promise<string | null> {
    return meantByName(this.#reader, name, loadedServers);
  }

  /** For a function or module that the model hoped for, and that is no slip of a real name. */
  suggestions(name: string): Promise<string> {
    return suggestions(this.#reader, name, this.#task);
  }

  /** Native definitions of those tools that still exist, by server in the order first asked. */
  functions(tools: ToolName[]): Promise<NativeFunction[]> {
    return nativeFunctions(this.#reader, tools);
  }

  /** The tool behind a native function's name, loaded or not. */
  resolveFunction(name: string): Promise<ToolName | Mistake> {
    return resolveFunction(this.#reader, name);
  }

  /** What a name in a reply stands for. `"server"` if it is near a tool's, but fits no one tool. */
  identify(name: string, loaded: () => Promise<ToolName[]>): Promise<Callee | "server" | null> {
    return identify(this.#reader, name, loaded);
  }

  async #server(name: string): Promise<ServerSummary | Mistake> {
    const server = (await this.#reader.cache.servers()).find(name);
    return server ?? { error: await unknownServer(this.#reader, name, this.#task) };
  }

  /** Models copy a tool's name with its server's before it, as they saw it in a signature. */
  async #tool(server: ServerSummary, name: string): Promise<Named | undefined> {
    const tool = (await this.#reader.cache.toolNames(server)).find(name);
    const qualified = tool ? null : await this.#reader.findQualified(name);
    return qualified?.server === server ? qualified.tool : tool;
  }
}
