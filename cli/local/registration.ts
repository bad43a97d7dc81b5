import { createHmac } from "node:crypto";
import type { Baton, Endpoint, EndpointConfig, Server } from "../../client/index.ts";
import { changeBetween } from "../../src/api/changes.ts";
import { isSameHost } from "../../src/api/endpoint-address.ts";
import type { JsonObject } from "../../src/api/exact-json.ts";
import { unless } from "../connection.ts";
import type { Bridge } from "../mcp/bridge.ts";
import type { McpServer } from "../mcp/config.ts";
import { tell } from "../terminal.ts";
import type { StateFolder } from "./state.ts";

// A PUT replaces all of an endpoint or server, and its secrets cannot be read back. So a start
// compares what it has with what the last start had, and changes only what differs.

/** What follows from the model that is served, unless the user has set it since. */
const OF_THE_MODEL = ["context_tokens", "constrained_decoding"] as const;

/** Points an endpoint at what is running. Its price, headers and other settings stay. */
export async function registerEndpoint(
  baton: Baton,
  state: StateFolder,
  name: string,
  running: EndpointConfig,
): Promise<void> {
  const { base_url, model, api_key, context_tokens, constrained_decoding } = running;
  const current = await ownEndpoint(baton, name);
  const last = state.saved.endpoints[name];
  const kept = current ? settingsOf(current) : last?.parked;
  const changed = OF_THE_MODEL.filter((field) =>
    last
      ? last[field] !== running[field]
      : current?.model !== model || running[field] !== undefined,
  );
  const isSame = current?.base_url === base_url && current.model === model && changed.length === 0;
  if (!isSame || api_key || last?.has_api_key) {
    const fresh = Object.fromEntries(changed.map((field) => [field, running[field]]));
    // A key that the last start gave is taken back, and any other is the user's.
    const key = api_key ?? (last?.has_api_key ? "" : undefined);
    const config = { ...running, ...kept, ...fresh, base_url, model, api_key: key };
    // Only Chat Completions takes a grammar, so that is what this model speaks.
    if (constrained_decoding) config.protocol = undefined;
    const keepsSecrets = current?.base_url !== undefined && isSameHost(current.base_url, base_url);
    await (keepsSecrets
      ? baton.endpoints.change(name, changeBetween(kept as JsonObject, config as JsonObject))
      : baton.endpoints.put(name, config));
    const hadSecrets = current?.header_names?.length || (current?.has_api_key && key === undefined);
    if (hadSecrets && !keepsSecrets) {
      tell(
        `The endpoint "${name}" has moved to another host, so its stored key and headers were removed. Save them again if that host needs them.`,
      );
    }
  }
  const given = { context_tokens, constrained_decoding, has_api_key: Boolean(api_key) };
  state.save({ endpoints: { ...state.saved.endpoints, [name]: given } });
}

/** Deletes an endpoint whose model is not running, and keeps its settings for when it is again. */
export async function parkEndpoint(baton: Baton, state: StateFolder, name: string): Promise<void> {
  const current = await ownEndpoint(baton, name);
  if (!current) return;
  const parked = { ...state.saved.endpoints[name], parked: settingsOf(current) };
  state.save({ endpoints: { ...state.saved.endpoints, [name]: parked } });
  await baton.endpoints.delete(name);
}

async function ownEndpoint(baton: Baton, name: string): Promise<Endpoint | undefined> {
  const found = await unless("not_found", baton.endpoints.get(name));
  return found && !found.shared ? found : undefined;
}

function settingsOf({
  name: _name,
  shared: _shared,
  has_api_key: _key,
  header_names: _headers,
  ...settings
}: Endpoint) {
  return settings;
}

/** Saves a server if its entry has changed, and otherwise only lists its tools again. */
export async function registerServer(
  baton: Baton,
  state: StateFolder,
  bridge: Bridge,
  server: McpServer,
): Promise<Server> {
  const { name } = server;
  const { url, headers } = server.kind === "stdio" ? await bridge.open(name) : server;
  const found = await unless("not_found", baton.servers.get(name));
  const current = found && !found.shared ? found : undefined;
  const last = state.saved.server_entries.find((entry) => entry.name === name);
  const entry = JSON.stringify([server, url, headers]);
  const digest = createHmac("sha256", state.key("bridge")).update(entry).digest("base64url");
  if (current && last?.digest === digest) {
    return current.authorization === "required" ? current : baton.servers.refresh(name);
  }

  const isUsers =
    current && last && last.given === server.description && last.shown !== current.description;
  const description = isUsers ? current.description : server.description;
  const timeout_seconds = current?.timeout_seconds;
  const saved = await baton.servers.put(name, { url, headers, description, timeout_seconds });
  const shown = isUsers ? last.shown : saved.description;
  const others = state.saved.server_entries.filter((entry) => entry.name !== name);
  state.save({ server_entries: [...others, { name, digest, given: server.description, shown }] });
  return saved;
}
