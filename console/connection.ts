import { Baton } from "../client/index.ts";

export interface Listeners {
  /** Whether each request got through, since the client reconnects in silence. */
  onReach(reached: boolean): void;
  onKeyRefused(): void;
}

export function connect(key: string, { onReach, onKeyRefused }: Listeners): Baton {
  const watched = async (url: string, init: RequestInit) => {
    try {
      const response = await fetch(url, init);
      onReach(true);
      if (response.status === 401) onKeyRefused();
      return response;
    } catch (error) {
      if (!init.signal?.aborted) onReach(false);
      throw error;
    }
  };
  return new Baton({ url: location.origin, key, retries: 2, fetch: watched });
}
