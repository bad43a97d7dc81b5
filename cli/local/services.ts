import { existsSync } from "node:fs";
import { HttpUrl } from "../../src/api/names.ts";
import { CliError, reasonOf } from "../errors.ts";
import { isFree } from "../loopback.ts";
import { serveBridge } from "../mcp/bridge.ts";
import { type McpConfig, readMcpConfig } from "../mcp/config.ts";
import { keepReplies } from "../replies/proxy.ts";
import type { Services } from "./first-tenant.ts";
import { sampleServers } from "./sample-servers.ts";
import type { StateFolder } from "./state.ts";

export interface ServiceOptions {
  model?: string;
  endpoint?: string;
  contextTokens?: number;
  /** A model other than the default, or false for none. */
  embeddings?: string | false;
  mcp?: string;
  keepReplies?: string;
}

/**
 * Starts the model and the bridge. An interrupted run goes on with the addresses and keys that it
 * was admitted with, so these are the same at every start, and listen before the Worker does.
 */
export async function startServices(
  options: ServiceOptions,
  state: StateFolder,
): Promise<Services> {
  const mcp = serversOf(options.mcp, state);
  const model = options.endpoint ? ownEndpoint(options) : await localModel(options, state);
  const endpoint = options.keepReplies ? await kept(model, options.keepReplies, state) : model;
  const embeddings = await localEmbeddings(options, state);
  const stdio = mcp.servers.filter((server) => server.kind === "stdio");
  const port = await samePort(state.saved.bridge_port, "stdio servers");
  const bridge = await serveBridge(stdio, { port, key: state.key("bridge") });
  state.save({ bridge_port: bridge.port });
  return { endpoint, embeddings, bridge, mcp };
}

/** The user's servers, and the samples whose names they have not taken. */
function serversOf(file: string | undefined, state: StateFolder): McpConfig {
  const { servers, faults }: McpConfig =
    file || existsSync("mcp.json")
      ? readMcpConfig(file || "mcp.json")
      : { servers: [], faults: [] };
  const taken = new Set([...servers, ...faults].map(({ name }) => name));
  const samples = sampleServers(state).filter(({ name }) => !taken.has(name));
  return { servers: [...samples, ...servers], faults };
}

function ownEndpoint({ endpoint, model, contextTokens }: ServiceOptions): Services["endpoint"] {
  const url = HttpUrl.safeParse(endpoint);
  if (!url.success) {
    throw new CliError("--endpoint takes a full URL, such as http://127.0.0.1:11434/v1");
  }
  if (!model) throw new CliError("--endpoint needs --model, the model's name at that endpoint.");
  return {
    base_url: url.data,
    model,
    api_key: process.env.BATON_ENDPOINT_KEY || undefined,
    context_tokens: contextTokens,
  };
}

async function localModel(
  { model, contextTokens }: ServiceOptions,
  state: StateFolder,
): Promise<Services["endpoint"]> {
  // llama.cpp takes a second to import, which the other ways to start need not pay.
  const { serveModel } = await import("../model/serve.ts");
  const server = await serveModel({
    model,
    contextTokens,
    port: await samePort(state.saved.model_port, "model"),
    key: state.key("model"),
    scratch: state.path("prefix-cache"),
  });
  state.save({ model_port: server.port });
  console.log(`Loaded ${server.endpoint.model} on ${server.hardware}.`);
  return server.endpoint;
}

/** Baton works without it, so only a model that the user named can stop the start. */
async function localEmbeddings(
  { embeddings: model }: ServiceOptions,
  state: StateFolder,
): Promise<Services["embeddings"]> {
  if (model === false) return undefined;
  try {
    const { serveEmbeddings } = await import("../model/embeddings.ts");
    const port = await samePort(state.saved.embeddings_port, "embeddings model");
    const server = await serveEmbeddings({ model, port, key: state.key("model") });
    state.save({ embeddings_port: server.port });
    return server.endpoint;
  } catch (error) {
    if (model) throw error;
    console.error(`Search goes without the local embeddings model. ${reasonOf(error)}`);
    return undefined;
  }
}

async function kept(
  model: Services["endpoint"],
  file: string,
  state: StateFolder,
): Promise<Services["endpoint"]> {
  const proxy = await keepReplies({
    file,
    start: async () => model,
    port: await samePort(state.saved.replies_port, "kept replies"),
    key: state.key("model"),
  });
  state.save({ replies_port: proxy.port });
  console.log(`A request that the model has answered before gets its reply from ${file}.`);
  return { ...model, ...proxy.address };
}

async function samePort(last: number | undefined, user: string): Promise<number> {
  if (last === undefined) return 0;
  if (await isFree(last)) return last;
  console.error(
    `Another program has port ${last}, which the ${user} had. Taking a new one; runs that the last stop interrupted may fail.`,
  );
  return 0;
}
