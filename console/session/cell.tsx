import { duration } from "../format.ts";
import { Latest } from "../parts/folding.tsx";
import { Status } from "../parts/states.tsx";
import { Block } from "../text/code.tsx";
import { ActionLine } from "./actions.tsx";
import type { Cell } from "./views.ts";

export function CellCard({ cell, status }: { cell: Cell; status: string }) {
  const { started, finished, actions } = cell;
  const over = status !== "running" && status !== "waiting";
  return (
    <section class="cell card" aria-label={`Cell of turn ${started.turn}`}>
      <header>
        <span>Turn {started.turn}</span>
        {!finished && <Status of={over ? "stopped" : status} />}
        {finished?.failed && <Status of="failed" />}
        {finished && <span>{duration(started.at, finished.at)}</span>}
      </header>
      <Block text={started.code} python class="source" />
      {actions.length > 0 && (
        <div class="actions">
          <Latest of={actions} most={8} noun="action">
            {(action, at) => <ActionLine key={at} action={action} over={over} />}
          </Latest>
        </div>
      )}
      {finished?.output && (
        <Block text={finished.output} lines={finished.failed ? 16 : 4} class="printed" />
      )}
    </section>
  );
}
