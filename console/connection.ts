import { Baton } from "../client/index.ts";
import { Transport } from "../client/transport.ts";
import type { CatalogSize } from "../src/api/catalog-size.ts";

export interface Connection {
  baton: Baton;
  catalogSize(agent: string): Promise<CatalogSize>;
}

/** `onReach` hears whether each request got through, since the client reconnects in silence. */
export function connect(key: string, onReach: (reached: boolean) => void): Connection {
  const watched = async (url: string, init: RequestInit) => {
    try {
      const response = await fetch(url, init);
      onReach(true);
      return response;
    } catch (error) {
      if (!init.signal?.aborted) onReach(false);
      throw error;
    }
  };
  const options = { url: location.origin, key, retries: 2, fetch: watched };
  const transport = new Transport(options);
  return {
    baton: new Baton(options),
    catalogSize: (agent) =>
      transport.json({ method: "GET", path: "/v1/tools/size", query: { agent } }),
  };
}
