import { Baton, type EndpointConfig } from "../../client/index.ts";
import { unless } from "../connection.ts";
import { CliError, reasonOf } from "../errors.ts";
import type { Bridge } from "../mcp/bridge.ts";
import type { McpConfig, McpServer } from "../mcp/config.ts";
import { registerEndpoint, registerServer } from "./registration.ts";
import { ENDPOINT, SAMPLE_AGENTS } from "./sample-agents.ts";
import { setUpSearch } from "./search.ts";
import type { StateFolder } from "./state.ts";

const TENANT = "local";

/** What runs beside the Worker, for the first tenant to use. */
export interface Services {
  endpoint: EndpointConfig;
  embeddings: EndpointConfig | undefined;
  bridge: Bridge;
  mcp: McpConfig;
}

export interface FirstTenant {
  key: string;
  servers: { name: string; tools: number }[];
  faults: McpConfig["faults"];
}

/** Brings the tenant in line with `services`. Whatever else its owner configured is left alone. */
export async function setUpFirstTenant(
  origin: string,
  adminKey: string,
  state: StateFolder,
  services: Services,
): Promise<FirstTenant> {
  const key = await tenantKey(origin, adminKey, state);
  const baton = new Baton({ url: origin, key });
  await registerEndpoint(baton, state, ENDPOINT, services.endpoint);
  const outcome = await syncServers(baton, state, services);
  for (const [name, agent] of Object.entries(SAMPLE_AGENTS)) {
    const exists = await unless("not_found", baton.agents.get(name));
    if (!exists) await baton.agents.put(name, agent);
  }
  await setUpSearch(baton, state, services.embeddings);
  return { key, ...outcome };
}

async function tenantKey(origin: string, adminKey: string, state: StateFolder): Promise<string> {
  const kept = state.findKey("tenant");
  if (kept && (await unless("unauthorized", new Baton({ url: origin, key: kept }).keys.list())))
    return kept;
  const { tenants } = new Baton({ url: origin, key: adminKey });
  const { key } = (await unless("not_found", tenants.get(TENANT)))
    ? await tenants.keys(TENANT).create({ description: "npm start" })
    : await tenants.create({ id: TENANT });
  return state.saveKey("tenant", key);
}

async function syncServers(baton: Baton, state: StateFolder, { bridge, mcp }: Services) {
  const faults = [...mcp.faults];
  const names = [...mcp.servers, ...faults].map(({ name }) => name);
  const gone = state.saved.servers.filter((name) => !names.includes(name));
  // The list is stored first, so that an interrupted start still knows what to remove.
  state.save({
    servers: [...new Set([...state.saved.servers, ...mcp.servers.map(({ name }) => name)])],
  });
  for (const name of gone) {
    try {
      await unless("not_found", baton.servers.delete(name));
      state.save({ servers: state.saved.servers.filter((other) => other !== name) });
    } catch (error) {
      faults.push({ name, reason: `it left mcp.json, but was not removed: ${reasonOf(error)}` });
    }
  }
  const servers = await Promise.all(
    mcp.servers.map((server) =>
      register(baton, state, bridge, server).catch((error: unknown) => {
        faults.push({ name: server.name, reason: reasonOf(error) });
        return [];
      }),
    ),
  );
  return { servers: servers.flat(), faults };
}

async function register(baton: Baton, state: StateFolder, bridge: Bridge, server: McpServer) {
  const saved = await registerServer(baton, state, bridge, server);
  // Its authorization URL is not printed: on a first start, that leads back to another port.
  if (saved.authorization === "required") {
    throw new CliError("it needs your consent. Authorize it in the console, under Catalog.");
  }
  return { name: server.name, tools: saved.tool_count };
}
