import { useCallback, useEffect, useState } from "react";
import type { Baton } from "../../../client/index.ts";

/** The signed-in user, and Baton as their token sees it. */
export interface Me {
  user: string;
  token: string;
  baton: Baton;
}

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Calls the desk's own back end. Null if nobody is signed in. */
export async function api<Reply>(method: string, path: string, body?: object) {
  const response = await fetch(`/api/${path}`, { method, body: JSON.stringify(body) });
  if (response.status === 401) return null;
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Reply;
}

/** What `load` gives, which is undefined at first, and a function that loads it again. */
export function useLoaded<Value>(load: () => Promise<Value>, everyMs?: number) {
  const [value, setValue] = useState<Value>();
  const reload = useCallback(async () => setValue(await load()), [load]);
  useEffect(() => {
    void reload();
    const timer = everyMs && setInterval(reload, everyMs);
    return () => clearInterval(timer);
  }, [reload, everyMs]);
  return [value, reload] as const;
}
