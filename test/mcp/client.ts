import { onTestFinished, vi } from "vitest";
import type { CallOptions, ConnectionOptions } from "../../src/api/tool-source.ts";
import type { HttpServer } from "../../src/http/client.ts";
import { McpConnection } from "../../src/mcp/connection.ts";
import { listTools } from "../../src/mcp/listing.ts";
import { type McpServerOptions, startMcpServer } from "../support/mcp-server.ts";

type Settings = Partial<HttpServer & ConnectionOptions>;

/** A client of the server, both of which last for one test. */
export function clientOf(server: { url: string; close(): Promise<void> }, settings: Settings = {}) {
  const access = { name: "shop", url: server.url, headers: {}, timeout_seconds: 20, ...settings };
  const options = { fetch, onToolsChanged: vi.fn(), ...settings };
  const connection = new McpConnection(access, options);
  onTestFinished(() => {
    connection.release();
    return server.close();
  });
  const call = (tool: string | object, args = {}, extra: Partial<CallOptions> = {}) =>
    connection.call(
      typeof tool === "string"
        ? { name: tool, description: "", inputSchema: {}, repeatable: false }
        : tool,
      args,
      {
        signal: new AbortController().signal,
        elicit: async () => ({ action: "decline" }),
        ...extra,
      },
    );
  return {
    connection,
    call,
    list: () => listTools(access, options),
    changed: options.onToolsChanged,
  };
}

/** The mock server, by default with the one tool `echo`, and a client of it. */
export async function mock(options: Partial<McpServerOptions> = {}, settings: Settings = {}) {
  const server = await startMcpServer({ tools: [{ name: "echo" }], ...options });
  const sent = (method: string) => server.requests.filter(({ body }) => body.method === method);
  return { ...server, ...clientOf(server, settings), sent };
}

/** An `intercept` that takes over the requests for one method. */
export function on(method: string, respond: NonNullable<McpServerOptions["intercept"]>) {
  return (request, response) => {
    if (request.body.method !== method) return false;
    respond(request, response);
    return true;
  };
}
