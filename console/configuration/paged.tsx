import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Page, PageQuery } from "../../client/index.ts";
import { Loaded } from "../parts/states.tsx";
import { useFreshLoad } from "../requests.ts";

const FIRST = 100;

/** The start of a list of any length, over a button that shows more of it. */
export function Paged<Item>(props: {
  load(query: PageQuery): Promise<Page<Item>>;
  inputs: unknown[];
  children(items: Item[]): ComponentChildren;
}) {
  const [most, setMost] = useState(FIRST);
  const list = useFreshLoad(async () => {
    const items: Item[] = [];
    let after: PageQuery["after"];
    do {
      const { data, next } = await props.load({
        after,
        limit: Math.min(1000, most - items.length),
      });
      items.push(...data);
      after = next;
    } while (after !== null && items.length < most);
    return { items, more: after !== null };
  }, [...props.inputs, most]);
  return (
    <Loaded from={list}>
      {({ items, more }) => (
        <>
          {props.children(items)}
          {more && (
            <button type="button" class="more" onClick={() => setMost(2 * most)}>
              Show more
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}
