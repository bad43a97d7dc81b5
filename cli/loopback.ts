import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";

export interface Listener {
  port: number;
  url: string;
  close(): Promise<void>;
}

/** Serves `handle` on 127.0.0.1. Port 0 takes any free port. */
export async function listen(
  port: number,
  handle: (request: Request) => Response | Promise<Response>,
): Promise<Listener> {
  const server = createServer(getRequestListener(handle, { overrideGlobalObjects: false }));
  // A caller cannot tell a connection closed for idling from a call whose outcome is unknown.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");
  const bound = (server.address() as AddressInfo).port;
  return {
    port: bound,
    url: `http://127.0.0.1:${bound}`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

export async function isFree(port: number): Promise<boolean> {
  try {
    await (await listen(port, () => new Response(null, { status: 503 }))).close();
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return false;
    throw error;
  }
}
