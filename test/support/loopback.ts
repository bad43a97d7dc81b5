import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** Serves a mock on 127.0.0.1, by default on any free port. */
export async function serveOnLoopback(listener: RequestListener, port = 0) {
  const server = createServer(listener);
  // A busy workerd would send on an idle connection just as this end closed it.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
