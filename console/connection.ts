import { Baton } from "../client/index.ts";

/** `onReach` hears whether each request got through, since the client reconnects in silence. */
export function connect(key: string, onReach: (reached: boolean) => void): Baton {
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
  return new Baton({ url: location.origin, key, retries: 2, fetch: watched });
}
