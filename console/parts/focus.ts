import { useLayoutEffect, useRef } from "preact/hooks";

/** A ref whose element gets the focus when it appears. `autofocus` works once in a page's life. */
export function useFocus<Element extends HTMLElement = HTMLInputElement>(wanted = true) {
  const ref = useRef<Element>(null);
  useLayoutEffect(() => {
    if (wanted) ref.current?.focus();
  }, []);
  return ref;
}

/** On a phone the focus would raise the keyboard over the page, and Enter is for new lines. */
export const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
