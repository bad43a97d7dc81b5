import { useEffect, useRef, useState } from "preact/hooks";

export interface Loading<Value> {
  value?: Value;
  error?: Error;
  reload(): void;
}

export interface Settable<Value> extends Loading<Value> {
  /** For a newer value that came another way, such as the reply to a save. */
  set(value: Value): void;
}

/** Loads again when `inputs` change. The old value stays meanwhile, and a late reply is dropped. */
export function useLoad<Value>(load: () => Promise<Value>, inputs: unknown[]): Settable<Value> {
  const [state, setState] = useState<Pick<Loading<Value>, "value" | "error">>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    let wanted = true;
    load().then(
      (value) => wanted && setState({ value }),
      (error) => wanted && setState({ error }),
    );
    return () => {
      wanted = false;
    };
  }, [...inputs, reloads]);
  const reload = () => setReloads((before) => before + 1);
  // Loading again drops a reply that was asked for before this value.
  const set = (value: Value) => {
    setState({ value });
    reload();
  };
  return { ...state, reload, set };
}

/** Also loads again when the window gets the focus, since things change in other tabs and programs. */
export function useFreshLoad<Value>(
  load: () => Promise<Value>,
  inputs: unknown[],
): Settable<Value> {
  const loading = useLoad(load, inputs);
  useEffect(() => {
    addEventListener("focus", loading.reload);
    return () => removeEventListener("focus", loading.reload);
  }, []);
  return loading;
}

export interface Polling<Value> extends Loading<Value> {
  /** The value is that of earlier inputs. */
  outdated: boolean;
}

/**
 * Like `useLoad`, but it loads again every `everyMs` while the tab is in view. If that fails the
 * value stays, beside the error, so that nothing that was typed into it is lost.
 */
export function usePolling<Value>(
  load: () => Promise<Value>,
  inputs: unknown[],
  everyMs = 10_000,
): Polling<Value> {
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

export interface Action {
  busy: boolean;
  error?: Error;
  /** Does nothing while an earlier piece of work is under way. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  // A second click can come before the page is drawn with the new state.
  const working = useRef(false);
  async function run(work: () => Promise<unknown>) {
    if (working.current) return;
    working.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    } finally {
      working.current = false;
    }
  }
  return { ...state, run };
}

/** A form's handler, which gets its fields in place of a navigation. */
export function submitted(handle: (fields: FormData, form: HTMLFormElement) => unknown) {
  return (event: SubmitEvent): void => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    handle(new FormData(form), form);
  };
}
