import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

export const CALLBACK_SECRET = `whsec_${btoa("a callback secret for tests")}`;

/** Takes signed callbacks. `handle` may return a status other than 200. */
export async function startReceiver(handle = (_delivery) => {}) {
  const deliveries = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => null);
    if (body === null) return;
    const payload = new Webhook(CALLBACK_SECRET).verify(body, request.headers);
    deliveries.push({ id: request.headers["webhook-id"], ...payload });
    response.writeHead((await handle(deliveries.at(-1))) ?? 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    callback: { url: `http://127.0.0.1:${server.address().port}/`, secret: CALLBACK_SECRET },
    deliveries,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
