import { useEffect, useRef, useState } from "preact/hooks";

export interface Loading<Value> {
  value?: Value;
  error?: Error;
  reload(): void;
}

/** Loads again when `inputs` change. The old value stays meanwhile, and a late reply is dropped. */
export function useLoad<Value>(load: () => Promise<Value>, inputs: unknown[]): Loading<Value> {
  const [state, setState] = useState<Omit<Loading<Value>, "reload">>({});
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
  return { ...state, reload: () => setReloads((before) => before + 1) };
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
