import type { ComponentChildren } from "preact";
import { label } from "../format.ts";
import type { Loading, Polling } from "../requests.ts";

export function Problem({ error, retry }: { error?: { message: string }; retry?: () => void }) {
  if (!error) return null;
  return (
    <div class="problem" role="alert">
      <p>{error.message}</p>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function LoadingNote() {
  return <p class="muted loading">Loading…</p>;
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loaded<Value>(props: {
  from: Loading<Value>;
  children: (value: Value) => ComponentChildren;
}) {
  const { value, error, reload } = props.from;
  if (error) return <Problem error={error} retry={reload} />;
  if (value === undefined) return <LoadingNote />;
  return <>{props.children(value)}</>;
}

/** Like `Loaded`, but the last value stays in view beside an error. */
export function Polled<Value>(props: {
  from: Polling<Value>;
  children(value: Value): ComponentChildren;
}) {
  const { value, error, outdated, reload } = props.from;
  return (
    <div class="results" aria-busy={outdated}>
      <Problem error={error} retry={reload} />
      {value !== undefined ? props.children(value) : !error && <LoadingNote />}
    </div>
  );
}

export function Status({ of }: { of: string }) {
  return <span class={`status ${of}`}>{label(of)}</span>;
}
