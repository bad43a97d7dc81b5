import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { serveOnLoopback } from "./loopback.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests read whatever JSON was sent
type Loose = Record<string, any>;

export interface CallContext {
  headers: IncomingHttpHeaders;
  /** The request's `_meta`. */
  meta: Loose;
  /** Asks the user in mid-call. In the 2026 revision the handler runs again with the answer. */
  elicit(params: Loose): Promise<Loose>;
}

export interface MockTool {
  name: string;
  description?: string;
  inputSchema?: object;
  outputSchema?: object;
  annotations?: object;
  /**
   * A string is sent as text, an object with a `content` list as the whole result, and anything
   * else as JSON text. A throw becomes `isError`. By default the arguments come back.
   */
  handler?: (args: Loose, context: CallContext) => unknown;
}

export interface MockRequest {
  method: string;
  headers: IncomingHttpHeaders;
  /** The JSON-RPC message; empty for GET and DELETE. */
  body: Loose;
  /** The same, before parsing rounded its numbers. */
  text: string;
}

export interface McpServerOptions {
  tools: MockTool[];
  /** Streamable HTTP with sessions (the default), or without, as in the 2026 revision. */
  revision?: "2025" | "2026";
  instructions?: string;
  pageSize?: number;
  port?: number;
  /** Sees each request first, and returns true if it has taken over the response. */
  intercept?: (request: MockRequest, response: ServerResponse) => unknown;
}

class InputRequired extends Error {
  requests: Loose = {};
}

/** A small MCP server for tests. */
export async function startMcpServer(options: McpServerOptions) {
  let { tools } = options;
  let changed = false;
  const modern = options.revision === "2026";
  const calls: { name: string; arguments: Loose; headers: IncomingHttpHeaders }[] = [];
  const requests: MockRequest[] = [];
  const sessions = new Set<unknown>();
  const questions = new Map<string, (answer: Loose) => void>();

  function list({ cursor = "0" }: Loose) {
    const end = Number(cursor) + (options.pageSize ?? tools.length);
    const page = tools.slice(Number(cursor), end);
    return {
      tools: page.map((tool) => ({ inputSchema: { type: "object" }, ...tool })),
      nextCursor: end < tools.length ? String(end) : undefined,
      ...(modern && { ttlMs: 60_000, cacheScope: "private" }),
    };
  }

  async function call({ body: { params }, headers }: MockRequest, response: ServerResponse) {
    if (changed) stream(response, { method: "notifications/tools/list_changed" });
    changed = false;
    const tool = tools.find(({ name }) => name === params.name);
    if (!tool) return { error: { code: -32602, message: `Unknown tool: ${params.name}` } };
    calls.push({ name: tool.name, arguments: params.arguments, headers });
    const answers = { ...JSON.parse(params.requestState ?? "{}"), ...params.inputResponses };
    let asked = 0;
    async function elicit(question: Loose): Promise<Loose> {
      const request = { method: "elicitation/create", params: question };
      const id = modern ? `q${asked++}` : crypto.randomUUID();
      if (answers[id]) return answers[id];
      if (modern) throw Object.assign(new InputRequired(), { requests: { [id]: request } });
      stream(response, { id, ...request });
      return new Promise((resolve) => questions.set(id, resolve));
    }
    try {
      const { handler = (args) => args } = tool;
      return {
        result: resultOf(
          await handler(params.arguments, { headers, meta: params._meta ?? {}, elicit }),
        ),
      };
    } catch (error) {
      if (!(error instanceof InputRequired))
        return { result: { ...resultOf((error as Error).message), isError: true } };
      const state = { inputRequests: error.requests, requestState: JSON.stringify(answers) };
      return { result: { resultType: "input_required", ...state } };
    }
  }

  async function answer(request: MockRequest, response: ServerResponse): Promise<Loose> {
    const { method, params } = request.body;
    const about = { capabilities: { tools: {} }, instructions: options.instructions };
    if (method === "tools/call") return call(request, response);
    if (method === "tools/list") return { result: list(params ?? {}) };
    if (modern && method === "server/discover")
      return { result: { ...about, supportedVersions: ["2026-07-28"] } };
    if (method !== "initialize") return { error: { code: -32601, message: "Method not found" } };
    const session = crypto.randomUUID();
    sessions.add(session);
    response.setHeader("mcp-session-id", session);
    const serverInfo = { name: "mock", version: "1" };
    return { result: { ...about, protocolVersion: "2025-11-25", serverInfo } };
  }

  function refusal({ method, headers, body }: MockRequest): number | undefined {
    const session = headers["mcp-session-id"];
    if (method === "GET") return 405;
    if (modern) return headers["mcp-method"] === body.method ? undefined : 400;
    if (body.method === "initialize" || sessions.has(session)) return undefined;
    return session ? 404 : 400;
  }

  const { origin, close } = await serveOnLoopback(async (incoming, response) => {
    const sent = await text(incoming).catch(() => "");
    const body = JSON.parse(sent || "{}");
    const request = { method: incoming.method ?? "", headers: incoming.headers, body, text: sent };
    requests.push(request);
    if (await options.intercept?.(request, response)) return;
    const status = refusal(request);
    if (status) return response.writeHead(status).end("<html>Refused</html>");
    if (request.method === "DELETE") sessions.delete(request.headers["mcp-session-id"]);
    if (!body.method) questions.get(body.id)?.(body.result);
    if (!body.method || body.id === undefined) return response.writeHead(202).end();
    const reply: Loose = { jsonrpc: "2.0", id: body.id, ...(await answer(request, response)) };
    if (modern && reply.result) reply.result = { resultType: "complete", ...reply.result };
    if (response.headersSent) return stream(response, reply).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }, options.port);

  return {
    url: `${origin}/mcp`,
    /** Each time that a tool's handler ran. */
    calls,
    /** Every HTTP request. */
    requests,
    /** Replaces the tools. The next call's stream announces it. */
    setTools(next: MockTool[]) {
      tools = next;
      changed = true;
    },
    expireSessions: () => sessions.clear(),
    close,
  };
}

/** Sends a JSON-RPC message as an event, beginning the stream if need be. */
export function stream(response: ServerResponse, message: object): ServerResponse {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`);
  return response;
}

function resultOf(value: unknown): Loose {
  if (Array.isArray((value as Loose | null)?.content)) return value as Loose;
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null);
  return { content: [{ type: "text", text }] };
}
