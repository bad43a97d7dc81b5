import { diffLines } from "diff";
import { useMemo } from "preact/hooks";
import type { AgentVersion, Json, JsonObject } from "../../client/index.ts";
import { changeBetween } from "../../src/api/changes.ts";
import { count, label, prettyJson } from "../format.ts";

/** Past this many changed lines, the one text is shown as removed and the other as added. */
const MOST_EDITS = 1000;
const CONTEXT_LINES = 2;

const textOf = (value?: Json) =>
  value === undefined ? "" : `${typeof value === "string" ? value : prettyJson(value)}\n`;

/** The settings in which two versions differ, line by line. */
export function Difference({ from, to }: { from: AgentVersion; to: AgentVersion }) {
  const [before, after] = [from.config as JsonObject, to.config as JsonObject];
  const names = Object.keys(changeBetween(before, after));
  if (names.length === 0) return <p class="muted">Their settings are the same.</p>;
  return (
    <section class="difference" aria-label="Difference">
      {names.map((name) => (
        <div key={name}>
          <h4>{label(name)}</h4>
          <Lines before={textOf(before[name])} after={textOf(after[name])} />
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
