import type { Reward } from "../../src/api/grades.ts";
import { label } from "../format.ts";
import { Fold } from "../parts/folding.tsx";

export function Score({ value }: { value: number | null }) {
  if (value === null) return <span class="muted">Not scored</span>;
  return (
    <span class="score">
      <progress value={value} aria-hidden="true" />
      {value.toFixed(2)}
    </span>
  );
}

export function RewardCard({ reward }: { reward: Reward }) {
  const { value, error, found, reason, categories = {}, criteria = [] } = reward;
  const summary = (
    <span class="heading">
      <b>Reward</b>
      <Score value={value} />
      <span class="note">{error?.message ?? reason}</span>
    </span>
  );
  return (
    <Fold class="reward card entry" summary={summary}>
      {(error ?? reason) && <p>{error?.message ?? reason}</p>}
      {found && <p class="clamped">The answer that was checked: {found}</p>}
      {Object.entries(categories).map(([category, score]) => (
        <section key={category}>
          <h4>
            {label(category)} <Score value={score} />
          </h4>
          <dl class="facts">
            {criteria
              .filter((criterion) => criterion.category === category)
              .map(({ name, weight, score, reason }) => (
                <>
                  <dt>
                    {name} <small>weight {weight}</small>
                    <p class="muted">{reason}</p>
                  </dt>
                  <dd>{score.toFixed(2)}</dd>
                </>
              ))}
          </dl>
        </section>
      ))}
    </Fold>
  );
}
