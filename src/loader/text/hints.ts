import type { ServerSummary } from "../catalog/catalog.ts";
import type { CatalogView } from "../catalog/catalog-view.ts";
import { fold, type Named } from "../names/name-index.ts";
import { bestTools, signaturesOf } from "./offer.ts";
import { joinWithin } from "./quoting.ts";
import { ANY_QUERY } from "./wording.ts";

/** Below this, a name that looks a little like another is more often unrelated than a slip. */
const CLOSE_LIKENESS = 0.7;
const LISTED_SERVERS = 5;
const SUGGESTED_TOOLS = 3;

export async function unknownServer(view: CatalogView, name: string, task = ""): Promise<string> {
  const { syntax, words } = view;
  const cause = words.noServer(name);
  const elsewhere = await toolNamed(view, name);
  if (elsewhere) return `${cause} ${elsewhere}`;
  const servers = await view.servers();
  const nearest = servers.nearest(name, CLOSE_LIKENESS);
  if (nearest)
    return `${cause} ${words.nearestServer(nearest.name, syntax.loadServer(nearest.name))}`;
  const suggested = await suggestions(view, name, task);
  if (suggested) return `${cause} ${suggested}`;
  if (servers.entries.length > 0 && servers.entries.length <= LISTED_SERVERS) {
    const calls = servers.entries.map((server) => syntax.loadServer(server.name));
    return `${cause} ${words.callOneOf(calls)}`;
  }
  return `${cause} ${words.findTool(syntax.search(ANY_QUERY))}`;
}

export async function unknownTool(
  view: CatalogView,
  server: ServerSummary,
  name: string,
  task = "",
): Promise<string> {
  const names = await view.toolNames(server);
  const { words } = view;
  const lines = [words.noTool(server.name, name)];
  const close = names.nearest(name, CLOSE_LIKENESS);
  const elsewhere = await toolNamed(view, name, server.name);
  const suggested = !close && !elsewhere && (await suggestions(view, name, task));
  const nearest = close ?? (suggested ? undefined : names.nearest(name));
  if (nearest) lines.push(words.nearestTool(await view.signatureLine(server, nearest)));
  if (elsewhere) lines.push(elsewhere);
  if (suggested) lines.push(suggested);
  if (lines.length === 1) {
    const aliases = names.entries.map(({ alias }) => alias);
    lines.push(words.itsTools(joinWithin(aliases, ", ", 400)));
    lines.push(words.lookEverywhere(view.syntax.search(ANY_QUERY)));
  }
  return lines.join("\n");
}

/** A name that the model guessed says what it wants, and the task says what for. */
export async function suggestions(view: CatalogView, name: string, task: string): Promise<string> {
  if (!task) return "";
  const query = `${name.replace(/[-_.]/g, " ")}: ${task}`;
  const [best, ...others] = await bestTools(view, query, { most: SUGGESTED_TOOLS });
  if (!best) return "";
  const lines = others.map(({ server, read }) => view.signatureLine(server, read.tool));
  return [view.words.mayFit, await signaturesOf(view, [best]), ...(await Promise.all(lines))].join(
    "\n",
  );
}

/** For a bare name that means nothing: the server or tool that was probably meant. */
export async function meantByName(
  view: CatalogView,
  name: string,
  loaded: string[],
): Promise<string | null> {
  const servers = await view.servers();
  const opened = await Promise.all(
    loaded
      .flatMap((server) => servers.exact(server) ?? [])
      .map(async (server) => ({ server, tools: await view.toolNames(server) })),
  );
  const exact = opened.flatMap(({ server, tools }) => {
    const tool = tools.find(name) ?? tools.find(withoutPrefix(name, server.alias));
    return tool ? [{ server, tool }] : [];
  });
  if (exact.length > 0) {
    const usages = exact
      .slice(0, SUGGESTED_TOOLS)
      .map(({ server, tool }) => callInstead(view, server, tool));
    return (await Promise.all(usages)).join("\n");
  }
  const named = servers.find(name);
  if (named) return useServer(view, named);
  const elsewhere = await toolNamed(view, name);
  if (elsewhere) return elsewhere;
  for (const { server, tools } of opened) {
    const tool = tools.nearest(name, CLOSE_LIKENESS);
    if (tool) return callInstead(view, server, tool);
  }
  // `weather-api.get(...)` is a subtraction to Python, which then misses the name `weather`.
  const begun = opened.find(({ server }) => server.alias.startsWith(`${name}_`))?.server;
  const server = begun ?? servers.nearest(name, CLOSE_LIKENESS);
  return server ? useServer(view, server) : null;
}

function withoutPrefix(name: string, alias: string): string {
  return name.startsWith(alias) ? name.slice(alias.length) : name;
}

async function callInstead(view: CatalogView, server: ServerSummary, tool: Named): Promise<string> {
  const { words } = view;
  return words.withUsage(words.isToolOf(tool.alias, server.name), await view.usage(server, tool));
}

function useServer({ style, syntax, words }: CatalogView, { name, alias }: ServerSummary): string {
  return words.isServer(name, style === "code" && alias, syntax.loadServer(name));
}

/** Says where a tool of just this name is, if there is one in scope. */
async function toolNamed(view: CatalogView, name: string, notOn?: string): Promise<string | null> {
  const servers = await view.servers();
  const matches = (await view.search(name, 5)).filter(
    ({ server, tool, alias }) =>
      server !== notOn && [tool, alias].some((spelt) => fold(spelt) === fold(name)),
  );
  const [match, ...others] = matches;
  const server = match && servers.exact(match.server);
  if (!match || !server) return null;
  const also = others.map((other) => other.server);
  const usage = await view.usage(server, { name: match.tool, alias: match.alias });
  return view.words.withUsage(view.words.isOnServer(match.alias, server.name, also), usage);
}
