import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { listen } from "../loopback.ts";
import { Child, hasExited } from "./child.ts";
import type { StdioServer } from "./config.ts";
import { requestIn } from "./exact.ts";

/** The most that a server's `timeout_seconds` can be. Baton cancels a call when its own is up. */
const CALL_TIMEOUT_MS = 900_000;
const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

export interface Bridge {
  port: number;
  /** Starts a server if it is not running, and returns how to reach it. */
  open(name: string): Promise<{ url: string; headers: Record<string, string> }>;
  close(): Promise<void>;
}

/** A Worker cannot start a process, so this serves stdio servers' tools over Streamable HTTP. */
export async function serveBridge(
  servers: StdioServer[],
  { port, key }: { port: number; key: string },
): Promise<Bridge> {
  const routes = new Map(
    servers.map((server) => {
      const child = new Child(server);
      const handler = createMcpHandler(() => relay(server.name, child));
      return [pathOf(server.name), { child, handler }];
    }),
  );
  const app = new Hono()
    .use(bearerAuth({ token: key }))
    .use(bodyLimit({ maxSize: MAX_REQUEST_BYTES }))
    .all("*", async (c) => {
      const parsedBody = requestIn(await c.req.raw.clone().text());
      return routes.get(c.req.path)?.handler.fetch(c.req.raw, { parsedBody }) ?? c.notFound();
    });
  const listener = await listen(port, app.fetch);
  return {
    port: listener.port,
    async open(name) {
      await routes.get(pathOf(name))?.child.connect();
      return { url: listener.url + pathOf(name), headers: { authorization: `Bearer ${key}` } };
    },
    async close() {
      await listener.close();
      await Promise.all([...routes.values()].map(({ child }) => child.close()));
    },
  };
}

/** A name may be any text, `..` included. */
function pathOf(name: string): string {
  return `/${Buffer.from(name).toString("base64url")}/mcp`;
}

async function relay(name: string, child: Child): Promise<Server> {
  const client = await child.connect();
  const server = new Server(
    { name, version: client.getServerVersion()?.version ?? "0" },
    { capabilities: { tools: {} }, instructions: client.getInstructions() },
  );
  server.setRequestHandler("tools/list", ({ params }) =>
    client.getServerCapabilities()?.tools
      ? client.request({ method: "tools/list", params: { cursor: params?.cursor } })
      : { tools: [] },
  );
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    try {
      return await client.request(
        { method: "tools/call", params: { name: params.name, arguments: params.arguments } },
        { signal: context.mcpReq.signal, timeout: CALL_TIMEOUT_MS },
      );
    } catch (error) {
      if (!hasExited(error)) throw error;
      throw new Error(`${name} exited during the call, whose outcome is unknown`);
    }
  });
  return server;
}
