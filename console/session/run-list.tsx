import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format.ts";
import { Latest } from "../parts/folding.tsx";
import type { RunView } from "./views.ts";

const FIRST = 10;
const MORE = 100;

/** The latest runs, or else the run at `linked` and those after it, so that it needs no scrolling to. */
export function RunList(props: {
  runs: RunView[];
  linked: number | null;
  children: (run: RunView) => ComponentChildren;
}) {
  const { runs, linked, children } = props;
  const [shown, setShown] = useState(FIRST);
  if (linked === null) {
    return (
      <Latest of={runs} most={FIRST} noun="run">
        {children}
      </Latest>
    );
  }
  const later = runs.length - linked - shown;
  return (
    <>
      <Latest of={runs.slice(0, linked)} most={0} noun="run">
        {children}
      </Latest>
      {runs.slice(linked, linked + shown).map(children)}
      {later > 0 && (
        <button type="button" class="more" onClick={() => setShown(shown + MORE)}>
          {count(later, "later run")}
        </button>
      )}
    </>
  );
}
