import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format.ts";

const MORE = 100;

/** Its content is not in the page while it is closed. */
export function Fold(props: {
  summary: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}) {
  const [open, setOpen] = useState(false);
  return (
    <details class={props.class} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && props.children}
    </details>
  );
}

/** The end of a list that may be very long, under a button that shows more of it. */
export function Latest<Item>(props: {
  of: Item[];
  most: number;
  noun: string;
  children: (item: Item, position: number) => ComponentChildren;
}) {
  const [most, setMost] = useState(props.most);
  const hidden = Math.max(0, props.of.length - most);
  return (
    <>
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setMost(most + MORE)}>
          {count(hidden, `earlier ${props.noun}`)}
        </button>
      )}
      {props.of.slice(hidden).map((item, at) => props.children(item, hidden + at))}
    </>
  );
}
