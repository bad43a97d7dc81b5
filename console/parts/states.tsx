import type { ComponentChildren } from "preact";
import { label } from "../format.ts";
import type { Loading } from "../requests.ts";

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
  if (value === undefined) return <p class="muted loading">Loading…</p>;
  return <>{props.children(value)}</>;
}

export function Status({ of }: { of: string }) {
  return <span class={`status ${of}`}>{label(of)}</span>;
}
