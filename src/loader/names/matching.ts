import type { NamedTool } from "../../api/trajectories.ts";
import type { Catalog, Scope, ToolName } from "../catalog/catalog.ts";
import { Loader } from "../loader.ts";
import { Parameters } from "../schemas/parameters.ts";
import { spellOut } from "../search/search-terms.ts";
import { fold } from "./name-index.ts";

const SEARCHED = 50;
/** What other systems put before a tool's name. */
const PREFIX = /^(?:mcp__|functions\.)/;

/** The tools that a name from another system may mean: it may have its server's before it, or not. */
export async function toolsNamed(catalog: Catalog, scope: Scope, given: string) {
  const name = given.replace(PREFIX, "");
  const loader = new Loader(catalog, scope, "json");
  const qualified = await loader.resolveFunction(name);
  const names = "error" in qualified ? await alike(catalog, scope, name) : [qualified];
  const servers = await catalog.servers(names.map(({ server }) => server));
  const tools: NamedTool[] = [];
  for (const { server, tool, definition } of await loader.functions(names)) {
    const [found] = await catalog.tools(server, [tool]);
    if (!found) continue;
    const { entries, open } = new Parameters(found.inputSchema);
    tools.push({
      ...{ server, tool, read_only: found.readOnly ?? false, open, function: { ...definition } },
      python: `${servers.find((each) => each.name === server)?.alias}.${found.alias}`,
      parameters: Object.fromEntries(entries.map((entry) => [entry.name, entry.alias])),
    });
  }
  return tools;
}

async function alike(catalog: Catalog, scope: Scope, name: string): Promise<ToolName[]> {
  const found = await catalog.search(scope, spellOut(name), SEARCHED);
  return found.filter(({ server, tool }) => [fold(tool), fold(server + tool)].includes(fold(name)));
}
