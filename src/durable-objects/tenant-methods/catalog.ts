import { type Catalog, toolCountOf } from "../../loader/catalog/catalog.ts";
import type { TenantLife } from "../tenant-life.ts";
import type { Implementing, Methods } from "./types.ts";

/** The catalog, with the shared servers as of the last admission or `catalogVersion`. */
export const catalogMethods = {
  servers: async (life, ...asked) => (await catalogOf(life)).servers(...asked),
  rankServers: async (life, ...asked) => (await catalogOf(life)).rankServers(...asked),
  search: async (life, ...asked) => (await catalogOf(life)).search(...asked),
  toolNames: async (life, ...asked) => (await catalogOf(life)).toolNames(...asked),
  tools: async (life, ...asked) => (await catalogOf(life)).tools(...asked),

  async searchTools(life, query: string, limit: number) {
    await life.current();
    const matches = await (await catalogOf(life)).search(null, query, limit);
    life.refreshStaleServers();
    return matches.map(({ server, tool, description }) => ({ server, tool, description }));
  },

  async searchStatus(life) {
    const { embeddings } = await life.current();
    const tools = toolCountOf(await (await catalogOf(life)).servers(null));
    await life.wakeToEmbed();
    return { ...embeddings.status(), tools };
  },
} satisfies Methods & Implementing<Catalog>;

/** The borrowed catalog, or else the tenant's own. Reads of the shared one count toward its load. */
async function catalogOf(life: TenantLife): Promise<Catalog> {
  const { source, borrowed } = life.live;
  source?.countRequest();
  return (await borrowed()) ?? ownCatalog(life);
}

function ownCatalog(life: TenantLife): Catalog {
  // A shared change, or a server that was listed again, may have left tools to embed.
  const meaningsOf = async (query: string) => {
    await life.wakeToEmbed();
    return life.live.embeddings.meaningsOf(query);
  };
  return {
    servers: async (scope) => life.live.catalog.servers(scope),
    toolNames: async (server) => life.live.catalog.toolNames(server),
    tools: async (server, names) => life.live.catalog.tools(server, names),
    async rankServers(scope, task, limit) {
      const meanings = await meaningsOf(task);
      return life.live.catalog.rankServers(scope, task, limit, meanings);
    },
    async search(scope, query, limit) {
      const meanings = await meaningsOf(query);
      return life.live.catalog.search(scope, query, limit, meanings);
    },
  };
}
