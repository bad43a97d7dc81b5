import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END_PIXELS = 40;
/** By then, what a click opened has been drawn. */
const OPENING_MS = 50;

/** Keeps a box scrolled to its end after each draw, unless its reader has moved away from there. */
export function useStickToEnd() {
  const ref = useRef<HTMLDivElement>(null);
  const stuck = useRef(true);
  const height = useRef(0);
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
    return () => resizes.disconnect();
  }, []);
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = ref.current ?? {};
    stuck.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  };
  // Opening something moves the end away without any scrolling.
  const onClick = ({ target }: MouseEvent) => {
    if (!(target as Element).closest("summary, [aria-expanded], .more")) return;
    stuck.current = false;
    setTimeout(onScroll, OPENING_MS);
  };
  const stick = () => {
    stuck.current = true;
  };
  return { box: { ref, onScroll, onClick }, stick };
}
