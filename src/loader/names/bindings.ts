import type { Binding } from "../../interpreter/cell.ts";
import type { ToolName } from "../catalog/catalog.ts";
import type { CatalogView } from "../catalog/catalog-view.ts";
import type { OfferedTool } from "../text/offer.ts";
import { isStandardModule, RESERVED } from "./python-words.ts";

const WORD = /\p{XID_Continue}+/gu;
const DOTTED_CALL = /(?<![\w.])(\w+)\.(\w+)\(/g;
const FROM_IMPORT = /^from (\w+) import ([\w, ]+)/gm;

/** The tools that a model has been shown. */
export interface KnownTools {
  offered: ReadonlyMap<string, OfferedTool>;
  loaded: ToolName[];
}

/**
 * The servers and tools that the code mentions, by the names that it uses. Null is for a name that
 * several loaded tools have, which must not keep a meaning that it had before.
 */
export async function bindingsIn(
  view: CatalogView,
  source: string,
  { offered, loaded }: KnownTools,
): Promise<Record<string, Binding | null>> {
  const code = source.normalize("NFKC");
  const servers = await view.servers();
  const byAlias = await loadedByAlias(view, loaded);
  const toolCalled = (name: string) => {
    if (byAlias.get(name) === null) return null;
    const found = offered.get(name) ?? (RESERVED.has(name) ? undefined : byAlias.get(name));
    return found && { server: found.server, tool: found.tool };
  };
  const bindings = new Map<string, Binding | null>();
  for (const word of new Set(code.match(WORD))) {
    const server = servers.exact(word);
    const binding = server?.alias === word ? { server: server.name } : toolCalled(word);
    if (binding !== undefined) bindings.set(word, binding);
  }
  // A server named `email` is `email_server` in Python, and models write `email` all the same.
  for (const [, module = "", name = ""] of code.matchAll(DOTTED_CALL)) {
    const server = isStandardModule(module) && servers.exact(module);
    const tool = server && (await view.toolNames(server)).exact(name);
    if (tool) bindings.set(`${module}.${name}`, { server: module, tool: tool.name });
  }
  // They also import tools, from a module that they make up.
  for (const [, module = "", names = ""] of code.matchAll(FROM_IMPORT)) {
    if (bindings.has(module) || RESERVED.has(module)) continue;
    for (const name of names.split(",").map((item) => item.trim().split(" ")[0] ?? "")) {
      const tool = toolCalled(name);
      if (tool) bindings.set(`${module}.${name}`, tool);
    }
  }
  return Object.fromEntries(bindings);
}

/** Saved functions need what earlier cells bound, unless a name has come to mean something else. */
export function mergeBindings(
  earlier: Record<string, Binding>,
  mentioned: Record<string, Binding | null>,
): Record<string, Binding> {
  const all = { ...earlier, ...mentioned };
  const isOutdated = (name: string) =>
    name.includes(".") && Object.hasOwn(all, name.split(".")[0] ?? "");
  return Object.fromEntries(
    Object.entries(all).flatMap(([name, to]) => (to && !isOutdated(name) ? [[name, to]] : [])),
  );
}

/** Null where several have one alias. */
async function loadedByAlias(view: CatalogView, loaded: ToolName[]) {
  const servers = await view.servers();
  const byAlias = new Map<string, ToolName | null>();
  for (const name of loaded) {
    const server = servers.exact(name.server);
    const alias = server && (await view.toolNames(server)).exact(name.tool)?.alias;
    if (alias) byAlias.set(alias, byAlias.has(alias) ? null : name);
  }
  return byAlias;
}
