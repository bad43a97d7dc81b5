import type { CatalogSize } from "../../api/catalog-size.ts";
import { Loader, type Style } from "../loader.ts";
import type { Catalog, Scope } from "./catalog.ts";

const SAMPLED_SERVERS = 40;
const SAMPLED_TOOLS_PER_SERVER = 50;
/** The usual rule of thumb. `estimateTokens` errs high, which would overstate what is saved. */
const CHARACTERS_PER_TOKEN = 4;

/** Renders an even sample of the tools as eager loading would, and scales that up to all. */
export async function measureCatalog(
  catalog: Catalog,
  scope: Scope,
  style: Style,
): Promise<Omit<CatalogSize, "loading">> {
  const servers = await catalog.servers(scope);
  const sample = spread(
    servers.filter(({ toolCount }) => toolCount > 0),
    SAMPLED_SERVERS,
  );
  const weights = await Promise.all(
    sample.map(async (server) => {
      const one: Catalog = {
        // A server's description is shown however tools are loaded, so it is not counted.
        servers: async () => [{ ...server, description: "" }],
        toolNames: async (name) => spread(await catalog.toolNames(name), SAMPLED_TOOLS_PER_SERVER),
        tools: (name, tools) => catalog.tools(name, tools),
        rankServers: async () => [],
        search: async () => [],
      };
      return server.toolCount * (await charactersPerTool(new Loader(one, null, style), style));
    }),
  );
  const tools = sum(servers.map(({ toolCount }) => toolCount));
  const sampled = sum(sample.map(({ toolCount }) => toolCount));
  const characters = sampled === 0 ? 0 : (sum(weights) * tools) / sampled;
  const estimated_tokens = Math.round(characters / CHARACTERS_PER_TOKEN);
  return { servers: servers.length, tools, estimated_tokens };
}

async function charactersPerTool(loader: Loader, style: Style): Promise<number> {
  const { text, servers } = await loader.everything();
  const names = servers.flatMap(({ server, tools }) => tools.map((tool) => ({ server, tool })));
  const functions = style === "json" ? await loader.functions(names) : null;
  const shown = functions ? JSON.stringify(functions.map(({ definition }) => definition)) : text;
  return shown.length / Math.max(1, names.length);
}

function spread<Item>(items: Item[], most: number): Item[] {
  const step = Math.ceil(items.length / most);
  return items.filter((_, at) => at % step === 0);
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
