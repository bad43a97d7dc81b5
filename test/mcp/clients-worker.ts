import { McpConnection } from "../../src/mcp/connection.ts";
import { listTools } from "../../src/mcp/listing.ts";
import { complete } from "../../src/models/complete.ts";
import { endpointModel } from "../../src/models/protocols.ts";

/** Runs both clients in a Durable Object, which keeps its connections from request to request. */
export class Session {
  #connections = new Map();

  #steps = {
    list: ({ server }) => listTools(server, { fetch }),
    call: ({ server, tool, args }, signal) => {
      const connection = this.#connections.get(server.url) ?? new McpConnection(server, { fetch });
      this.#connections.set(server.url, connection);
      const elicit = async () => ({ action: "decline" });
      return connection.call(tool, args, { signal, elicit }).finally(() => connection.release());
    },
    complete: async ({ endpoint }, signal) =>
      complete(
        await endpointModel(endpoint, fetch),
        { messages: [{ role: "user", content: "Go." }] },
        { signal },
      ),
    generateCode: async () => new Function("return 1")(),
  };

  async fetch(request: Request) {
    const input = await request.json();
    const controller = new AbortController();
    if (input.abortMs) setTimeout(() => controller.abort("cancelled"), input.abortMs);
    const result = await this.#steps[input.step](input, controller.signal).catch((error) => ({
      threw: error.code ?? error.name ?? error,
      message: error.message,
    }));
    return Response.json(result);
  }
}

export default { fetch: (request, env) => env.SESSION.getByName("one").fetch(request) };
