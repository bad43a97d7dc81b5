import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END_PIXELS = 40;
/** By then, what a click opened has been drawn. */
const OPENING_MS = 50;

/**
 * Keeps a box scrolled to its end after each draw, unless its reader has moved away from there.
 * With `top`, it goes to its start instead whenever that changes, and is left alone.
 */
export function useStickToEnd(top?: string) {
  const ref = useRef<HTMLDivElement>(null);
  const stuck = useRef(true);
  const height = useRef(0);
  useLayoutEffect(() => {
    stuck.current = !top;
    ref.current?.scrollTo(0, top ? 0 : ref.current.scrollHeight);
  }, [top]);
  useLayoutEffect(() => {
    const box = ref.current;
    if (box && stuck.current && box.scrollHeight !== height.current)
      box.scrollTop = box.scrollHeight;
    height.current = box?.scrollHeight ?? 0;
  });
  // As when a phone is turned, or its keyboard opens.
  useEffect(() => {
    const box = ref.current;
    if (!box) return;
    const resizes = new ResizeObserver(() => {
      if (stuck.current) box.scrollTop = box.scrollHeight;
    });
    resizes.observe(box);
    // Its content also grows with no draw of the page, as when an image has loaded.
    for (const content of box.children) resizes.observe(content);
    return () => resizes.disconnect();
  }, []);
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = ref.current ?? {};
    stuck.current = !top && scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  };
  // Opening something moves the end away without any scrolling.
  const onClick = ({ target }: MouseEvent) => {
    if (!(target as Element).closest("summary, [aria-expanded], .more")) return;
    stuck.current = false;
    setTimeout(onScroll, OPENING_MS);
  };
  const stick = () => {
    stuck.current = true;
    ref.current?.scrollTo(0, ref.current.scrollHeight);
  };
  return { box: { ref, onScroll, onClick }, stick };
}
