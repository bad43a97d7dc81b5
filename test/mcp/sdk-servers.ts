import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

export const FORM = { type: "object", properties: { name: { type: "string" } } } as const;
const QUESTION = { message: "Who?", requestedSchema: FORM };
const said = (value: unknown) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });

/** What the tools have done, for tests to check. */
export interface Activity {
  added: number;
  hanging: number;
  cancelled: number;
}

function addCommonTools(server, activity: Activity) {
  const inputSchema = z.object({ a: z.number(), b: z.number() });
  const outputSchema = z.object({ n: z.int() });
  server.registerTool("add", { inputSchema, outputSchema }, ({ a, b }) => {
    activity.added++;
    return { ...said({ n: a + b }), structuredContent: { n: a + b } };
  });
  server.registerTool("fail", { annotations: { readOnlyHint: true } }, () => {
    throw new Error("No such city");
  });
  server.registerTool("hang", {}, async (context) => {
    activity.hanging++;
    await once(context.signal ?? context.mcpReq.signal, "abort");
    activity.cancelled++;
    return said("late");
  });
}

function oldServer(activity: Activity) {
  const server = new OldServer({ name: "old", version: "1" }, { instructions: "Does sums." });
  addCommonTools(server, activity);
  server.registerTool("ask", {}, async ({ requestId }) =>
    said(await server.server.elicitInput(QUESTION, { relatedRequestId: requestId })),
  );
  // Without a related request, the question goes out on the server's own stream.
  server.registerTool("ask_aside", {}, async () => said(await server.server.elicitInput(QUESTION)));
  server.registerTool("grow", {}, () => {
    server.registerTool("new", {}, () => said("new"));
    return said("grown");
  });
  server.registerTool("poll", {}, async ({ closeSSEStream }) => {
    closeSSEStream();
    await new Promise((resolve) => setTimeout(resolve, 100));
    return said("resumed");
  });
  return server;
}

function newServer(activity: Activity) {
  const server = new McpServer({ name: "new", version: "1" }, { instructions: "Does sums." });
  addCommonTools(server, activity);
  server.registerTool("ask", {}, ({ mcpReq }) =>
    mcpReq.inputResponses
      ? said({ ...mcpReq.inputResponses.who, state: mcpReq.requestState() })
      : inputRequired({
          inputRequests: { who: inputRequired.elicit(QUESTION) },
          requestState: "s1",
        }),
  );
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("route", { inputSchema }, ({ region }) => said(region));
  return server;
}

function sessions(activity: Activity, resumable = false): RequestListener {
  const transports = new Map();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !transports.has(id)) return response.writeHead(404).end();
    if (id) return transports.get(id).handleRequest(request, response);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (made) => void transports.set(made, transport),
      ...(resumable && { eventStore: new InMemoryEventStore(), retryInterval: 10 }),
    });
    await oldServer(activity).connect(transport);
    await transport.handleRequest(request, response);
  };
}

function legacySse(activity: Activity): RequestListener {
  const transports = new Map();
  return async (request, response) => {
    if (request.method === "GET") {
      const transport = new SSEServerTransport("/messages", response);
      transports.set(transport.sessionId, transport);
      return oldServer(activity).connect(transport);
    }
    const transport = transports.get(request.url?.split("sessionId=")[1]);
    if (!transport) return response.writeHead(404).end();
    await transport.handlePostMessage(request, response);
  };
}

function stateless(activity: Activity): RequestListener {
  const handler = createMcpHandler(() => newServer(activity), { legacy: "reject" });
  return async (request, response) => {
    const left = new AbortController();
    response.on("close", () => left.abort());
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const url = `http://${headers.host}${request.url}`;
    const reply = await handler.fetch(
      new Request(url, { method, headers, body, signal: left.signal }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    await pipeline(Readable.from(reply.body ?? []), response).catch(() => {});
  };
}

const KINDS = {
  session: sessions,
  resumable: (activity: Activity) => sessions(activity, true),
  sse: legacySse,
  stateless,
};

/** A server on the official SDK: 1.x with sessions or legacy SSE, 2.x for the 2026 revision. */
export async function startSdkServer(kind: keyof typeof KINDS) {
  const activity = { added: 0, hanging: 0, cancelled: 0 };
  const counts = { requests: 0, open: 0 };
  let listener = KINDS[kind](activity);
  const server = createServer((request, response) => {
    counts.requests++;
    counts.open++;
    response.on("close", () => counts.open--);
    listener(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    activity,
    counts,
    /** Forgets every session, and may come back as another kind. */
    restart(as = kind) {
      listener = KINDS[as](activity);
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
