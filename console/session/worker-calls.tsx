import { Latest } from "../parts/folding.tsx";
import { ActionLine, HistoryContext } from "./actions.tsx";
import { withDescendants } from "./children.ts";
import type { Action, Child, RunView } from "./views.ts";

function callsOf({ items }: RunView): Action[] {
  return items
    .flatMap((item) => (item.type === "cell" ? item.actions : [item]))
    .filter((item): item is Action => ["call", "answered", "tool.rejected"].includes(item.type));
}

/** What a step's worker called, and what came of it, with no need to open the step. */
export function WorkerCalls({ child }: { child: Child }) {
  return withDescendants([child]).map(({ started, read }, at) => {
    const calls = read ? callsOf(read.run) : [];
    if (!read || calls.length === 0) return null;
    const title = `Calls of ${started.agent}, for step ${child.started.step}`;
    return (
      <section key={at} class="actions" aria-label={title}>
        <h4>{title}</h4>
        <HistoryContext.Provider value={read.history}>
          <Latest of={calls} most={8} noun="action">
            {(action, place) => (
              <ActionLine key={place} action={action} over={read.run.endedAt !== undefined} />
            )}
          </Latest>
        </HistoryContext.Provider>
      </section>
    );
  });
}
