import { z } from "zod";
import type { EndpointConfig } from "../../src/api/endpoints.ts";
import type { ServerConfig } from "../../src/api/servers.ts";
import { reasonOf } from "../errors.ts";
import type { Bridge } from "../mcp/bridge.ts";
import type { McpConfig, McpServer } from "../mcp/config.ts";
import { type Api, connect, succeeds } from "./api.ts";
import { ENDPOINT, SAMPLE_AGENTS } from "./sample-agents.ts";
import type { StateFolder } from "./state.ts";

const TENANT = "local";

/** What runs beside the Worker, for the first tenant to use. */
export interface Services {
  endpoint: z.input<typeof EndpointConfig>;
  bridge: Bridge;
  mcp: McpConfig;
}

export interface FirstTenant {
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
  const api = connect(origin, await tenantKey(origin, adminKey, state));
  await api("PUT", `endpoints/${ENDPOINT}`, services.endpoint);
  const outcome = await syncServers(api, state, services);
  for (const [name, agent] of Object.entries(SAMPLE_AGENTS)) {
    const exists = await succeeds(api("GET", `agents/${name}`), 404);
    if (!exists) await api("PUT", `agents/${name}`, agent);
  }
  return outcome;
}

async function tenantKey(origin: string, adminKey: string, state: StateFolder): Promise<string> {
  const kept = state.findKey("tenant");
  if (kept && (await succeeds(connect(origin, kept)("GET", "agents"), 401))) return kept;
  const admin = connect(origin, adminKey);
  const reply = (await succeeds(admin("GET", `tenants/${TENANT}`), 404))
    ? await admin("POST", `tenants/${TENANT}/keys`, { description: "npm start" })
    : await admin("POST", "tenants", { id: TENANT });
  return state.saveKey("tenant", z.object({ key: z.string() }).parse(reply).key);
}

async function syncServers(api: Api, state: StateFolder, { bridge, mcp }: Services) {
  const faults = [...mcp.faults];
  const names = [...mcp.servers, ...faults].map(({ name }) => name);
  const gone = state.saved.servers.filter((name) => !names.includes(name));
  // The list is stored first, so that an interrupted start still knows what to remove.
  state.save({
    servers: [...new Set([...state.saved.servers, ...mcp.servers.map(({ name }) => name)])],
  });
  for (const name of gone) {
    try {
      await succeeds(api("DELETE", routeOf(name)), 404);
      state.save({ servers: state.saved.servers.filter((other) => other !== name) });
    } catch (error) {
      faults.push({ name, reason: `it left mcp.json, but was not removed: ${reasonOf(error)}` });
    }
  }
  const servers = await Promise.all(
    mcp.servers.map((server) =>
      register(api, bridge, server).catch((error: unknown) => {
        faults.push({ name: server.name, reason: reasonOf(error) });
        return [];
      }),
    ),
  );
  return { servers: servers.flat(), faults };
}

async function register(api: Api, bridge: Bridge, server: McpServer) {
  const { name, description } = server;
  const { url, headers } = server.kind === "stdio" ? await bridge.open(name) : server;
  const config: z.input<typeof ServerConfig> = { url, headers, description };
  const reply = await api("PUT", routeOf(name), config);
  return { name, tools: z.object({ tool_count: z.int() }).parse(reply).tool_count };
}

function routeOf(server: string): string {
  return `servers/${encodeURIComponent(server)}`;
}
