import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Json } from "../../src/api/exact-json.ts";
import { Icon } from "../parts/icon.tsx";

/** Items with buttons to remove and add one. The focus goes to a new item, or else stays near. */
export function Items<Item>(props: {
  noun: string;
  of: Item[];
  change(items: Item[]): void;
  blank: Item;
  most?: Json;
  extra?: ComponentChildren;
  children(item: Item, change: (item: Item) => void, position: number): ComponentChildren;
}) {
  const { noun, of: items, change } = props;
  const box = useRef<HTMLDivElement>(null);
  const focusOn = useRef<string | null>(null);
  useLayoutEffect(() => {
    if (focusOn.current) box.current?.querySelector<HTMLElement>(focusOn.current)?.focus();
    focusOn.current = null;
  });
  const alter = (next: Item[], focus: string) => {
    focusOn.current = `:scope > ${focus}`;
    change(next);
  };
  const isFull = typeof props.most === "number" && items.length >= props.most;
  const added = `.item:nth-child(${items.length + 1}) :is(input, select, textarea)`;
  return (
    <div ref={box} class="items">
      {items.map((item, at) => (
        <div class="item">
          {props.children(item, (next) => change(items.with(at, next)), at)}
          <button
            type="button"
            class="remove"
            aria-label={`Remove ${noun} ${at + 1}`}
            onClick={() => alter(items.toSpliced(at, 1), ".bar > button")}
          >
            <Icon name="cross" />
          </button>
        </div>
      ))}
      <div class="bar">
        {!isFull && (
          <button type="button" onClick={() => alter([...items, props.blank], added)}>
            Add {noun}
          </button>
        )}
        {props.extra}
      </div>
    </div>
  );
}
