import { useEffect, useState } from "preact/hooks";
import type { Loading } from "./requests.ts";

export interface Live<Value> extends Loading<Value> {
  /** The value is that of earlier inputs. */
  outdated: boolean;
}

/**
 * Like `useLoad`, but it loads again every `everyMs` while the tab is in view. If that fails the
 * value stays, beside the error, so that nothing that was typed into it is lost.
 */
export function useLive<Value>(
  load: () => Promise<Value>,
  inputs: unknown[],
  everyMs = 10_000,
): Live<Value> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ key?: string; value?: Value; error?: Error }>({});
  const [reloads, setReloads] = useState(0);
  const reload = () => setReloads((before) => before + 1);
  useEffect(() => {
    const stop = new AbortController();
    const reloadInView = () => document.hidden || reload();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const settle = (outcome: typeof state) => {
      if (stop.signal.aborted) return;
      setState((before) => ({
        key,
        value: before.key === key ? before.value : undefined,
        ...outcome,
      }));
      timer = setTimeout(reloadInView, everyMs);
    };
    load().then(
      (value) => settle({ value }),
      (error) => settle({ error }),
    );
    addEventListener("visibilitychange", reloadInView, stop);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, everyMs, reloads]);
  return { value: state.value, error: state.error, outdated: state.key !== key, reload };
}
