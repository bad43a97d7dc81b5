import { duration } from "../format.ts";
import type { RunView } from "./views.ts";

const MOST_ROWS = 40;

/** When each step of a run was at work, which shows what ran together and what held the rest up. */
export function Waterfall({ run }: { run: RunView }) {
  const rounds = run.items.filter((item) => item.type === "round");
  const rows = rounds
    .flatMap(({ round, steps }) =>
      steps.flatMap(({ started, finished }, step) => {
        const name = rounds.length > 1 ? `${round}: step ${step}` : `Step ${step}`;
        return started ? [{ name, from: started.at, to: finished?.at }] : [];
      }),
    )
    .slice(-MOST_ROWS);
  const times = rows.flatMap(({ from, to = from }) => [Date.parse(from), Date.parse(to)]);
  const first = Math.min(...times);
  // The right edge is left to the steps that are still at work.
  const room = rows.every(({ to }) => to) ? 98 : 80;
  const x = (time: string) =>
    (room * (Date.parse(time) - first)) / (Math.max(...times) - first || 1);
  return (
    <div class="waterfall">
      {rows.map(({ name, from, to }) => (
        <>
          <span>{name}</span>
          <svg aria-hidden="true">
            <rect
              class={to ? "measured" : "estimate"}
              x={`${x(from)}%`}
              width={`${Math.max(2, (to ? x(to) : 100) - x(from))}%`}
              height="8"
              rx="2"
            />
          </svg>
          <span class="number muted">{to ? duration(from, to) : "–"}</span>
        </>
      ))}
    </div>
  );
}
