import { createMcpHandler, Server, type Tool } from "@modelcontextprotocol/server";
import { listen } from "../../cli/loopback.ts";
import type { Json, JsonObject } from "../../src/api/json.ts";
import { textOf } from "../../src/api/text.ts";
import type { ListedServer, Sandbox, SuiteTask } from "./suite.ts";

/** The server that no agent is given. Its tools open a run's sandbox, and grade it. */
export const EXAMINER: ListedServer = {
  name: "examiner",
  description: "Sets tasks up and grades them.",
  tools: [
    {
      name: "setup",
      description: "Opens a task's sandbox.",
      inputSchema: { type: "object", properties: { task: { type: "string" } }, required: ["task"] },
    },
    { name: "verify", description: "Grades the sandbox.", inputSchema: { type: "object" } },
  ],
};

export interface TaskServers {
  /** Serves this server if it is not served yet. */
  urlOf(server: ListedServer): string;
  close(): Promise<void>;
}

/** Serves tasks' tools as MCP servers. Each episode has its own sandbox, from setup to verify. */
export async function serveTasks(
  taskOf: (id: string) => SuiteTask | undefined,
): Promise<TaskServers> {
  const sandboxes = new Map<unknown, Sandbox>();
  const paths = new Map<ListedServer, string>();
  const handlers = new Map<string, ReturnType<typeof createMcpHandler>>();

  function call(server: ListedServer, tool: string, input: JsonObject, episode: unknown): Json {
    if (typeof episode !== "string") throw new Error('The call has no _meta["baton/episode"].');
    if (!server.tools.some(({ name }) => name === tool)) throw new Error(`Unknown tool: ${tool}`);
    if (server === EXAMINER && tool === "setup") {
      const task = taskOf(String(input.task));
      if (!task) throw new Error(`There is no task ${input.task}.`);
      sandboxes.set(episode, task.open());
      return "ready";
    }
    const sandbox = sandboxes.get(episode);
    if (!sandbox) throw new Error("This episode has no sandbox. Call examiner/setup first.");
    if (server !== EXAMINER) return sandbox.call(server.name, tool, input);
    const { right, reason } = sandbox.verdict();
    return { score: Number(right), reason };
  }

  function mcpServer(listed: ListedServer): Server {
    const server = new Server({ name: listed.name, version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: listed.tools as Tool[] }));
    server.setRequestHandler("tools/call", ({ params }) => {
      const input = (params.arguments ?? {}) as JsonObject;
      const result = call(listed, params.name, input, params._meta?.["baton/episode"]);
      return { content: [{ type: "text", text: textOf(result) }] };
    });
    return server;
  }

  const listener = await listen(
    0,
    (request) =>
      handlers.get(new URL(request.url).pathname)?.fetch(request) ??
      new Response(null, { status: 404 }),
  );
  return {
    urlOf(server) {
      const path = paths.get(server) ?? `/${paths.size}/mcp`;
      paths.set(server, path);
      if (!handlers.has(path))
        handlers.set(
          path,
          createMcpHandler(() => mcpServer(server)),
        );
      return listener.url + path;
    },
    close: listener.close,
  };
}
