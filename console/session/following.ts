import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Session } from "../../client/index.ts";
import { Timeline } from "./timeline.ts";

/** However fast events come, the page is drawn at most this often. */
const DRAW_MS = 50;
const NEAR_END_PIXELS = 40;

/** A session's timeline, kept up to date. `retry` goes on from the last event after an error. */
export function useTimeline(session: Session) {
  const [timeline] = useState(() => new Timeline());
  const [error, setError] = useState<Error | undefined>(undefined);
  const [, setDraws] = useState(0);
  const after = useRef(0);

  useEffect(() => {
    if (error) return;
    const leaving = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const draw = () => {
      timer = undefined;
      setDraws((draws) => draws + 1);
    };
    async function follow() {
      for await (const event of session.follow({ after: after.current, signal: leaving.signal })) {
        if ("seq" in event) after.current = event.seq;
        timeline.add(event);
        timer ??= setTimeout(draw, DRAW_MS);
      }
    }
    follow().catch((cause) => leaving.signal.aborted || setError(cause));
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [error]);

  return { timeline, error, retry: () => setError(undefined) };
}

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
    setTimeout(onScroll, DRAW_MS);
  };
  const stick = () => {
    stuck.current = true;
  };
  return { box: { ref, onScroll, onClick }, stick };
}
