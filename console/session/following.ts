import { useEffect, useRef, useState } from "preact/hooks";
import type { Session } from "../../client/index.ts";
import { Timeline } from "./timeline.ts";

/** However fast events come, the page is drawn at most this often. */
const DRAW_MS = 50;

/** A session's timeline, kept up to date. `retry` goes on from the last event after an error. */
export function useTimeline(session: Session) {
  const [timeline] = useState(() => new Timeline());
  const [error, setError] = useState<Error | undefined>(undefined);
  const [, setDraws] = useState(0);
  const redraw = () => setDraws((draws) => draws + 1);
  const after = useRef(0);

  useEffect(() => {
    if (error) return;
    const leaving = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const draw = () => {
      timer = undefined;
      redraw();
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

  return { timeline, seq: after.current, redraw, error, retry: () => setError(undefined) };
}
