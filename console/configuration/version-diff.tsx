import { diffLines } from "diff";
import { useMemo } from "preact/hooks";
import type { AgentVersion } from "../../client/index.ts";
import { changedSettings } from "../../client/text.ts";
import { count, label } from "../format.ts";

/** Past this many changed lines, the one text is shown as removed and the other as added. */
const MOST_EDITS = 1000;
const CONTEXT_LINES = 2;

/** The settings in which two versions differ, line by line. */
export function VersionDiff({ from, to }: { from: AgentVersion; to: AgentVersion }) {
  const changed = changedSettings(from, to);
  if (changed.length === 0) return <p class="muted">Their settings are the same.</p>;
  return (
    <section class="difference" aria-label="Difference">
      {changed.map(({ name, before, after }) => (
        <div key={name}>
          <h4>{label(name)}</h4>
          <Lines before={before} after={after} />
        </div>
      ))}
    </section>
  );
}

function Lines({ before, after }: { before: string; after: string }) {
  const parts = useMemo(
    () => diffLines(before, after, { maxEditLength: MOST_EDITS }),
    [before, after],
  ) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return (
    <pre>
      {parts.map(({ value, added, removed }) => {
        if (added || removed) return added ? <ins>{value}</ins> : <del>{value}</del>;
        const lines = value.split("\n").slice(0, -1);
        const hidden = lines.length - 2 * CONTEXT_LINES;
        if (hidden > 1) lines.splice(CONTEXT_LINES, hidden, `… ${count(hidden, "line")} …`);
        return <span>{lines.join("\n")}</span>;
      })}
    </pre>
  );
}
