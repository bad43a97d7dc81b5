import { useLayoutEffect, useRef } from "preact/hooks";

/** A ref whose element gets the focus when it appears. `autofocus` works once in a page's life. */
export function useFocus<Element extends HTMLElement = HTMLInputElement>(wanted = true) {
  const ref = useRef<Element>(null);
  useLayoutEffect(() => {
    if (wanted) ref.current?.focus();
  }, []);
  return ref;
}

/** A ref for a panel that a press has opened: it comes into view, and Tab goes on from there. */
export function useOpening<Element extends HTMLElement = HTMLElement>() {
  const ref = useRef<Element>(null);
  useLayoutEffect(() => {
    ref.current?.focus({ preventScroll: true });
    ref.current?.scrollIntoView({ block: "nearest" });
  }, []);
  return ref;
}

/** A ref whose element takes the focus when the control within it that had it is removed. */
export function useKeptFocus<Element extends HTMLElement = HTMLDivElement>() {
  const ref = useRef<Element>(null);
  useLayoutEffect(() => {
    const box = ref.current as Element;
    let last: Node | null = null;
    box.addEventListener("focusin", ({ target }) => {
      last = target as Node;
    });
    const removals = new MutationObserver(() => {
      if (!last || last.isConnected) return;
      last = null;
      if (document.activeElement === document.body) box.focus({ preventScroll: true });
    });
    removals.observe(box, { childList: true, subtree: true });
    return () => removals.disconnect();
  }, []);
  return ref;
}

/** On a phone the focus would raise the keyboard over the page, and Enter is for new lines. */
export const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
