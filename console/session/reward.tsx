import type { Category, Reward } from "../../src/api/grades.ts";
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

/** A reward that 0.1.0 stored has no weights. */
const shareOf = (weight?: number) =>
  weight !== undefined && `${Math.round(100 * weight)}% of the score`;

export function RewardCard({ reward }: { reward: Reward }) {
  const {
    value,
    score,
    error,
    found,
    reason,
    categories = {},
    weights = {},
    criteria = [],
  } = reward;
  const summary = (
    <span class="heading">
      <b>Score</b>
      <Score value={score} />
      <span class="note">{error?.message ?? reason}</span>
    </span>
  );
  return (
    <Fold class="reward card entry" summary={summary}>
      {(error ?? reason) && <p>{error?.message ?? reason}</p>}
      {found && <p class="clamped">The answer that was checked: {found}</p>}
      {value !== score && value !== null && (
        <p class="muted">
          Training gets a reward of {value.toFixed(2)}. A conductor's is 0 with no valid plan, 0.5
          for a wrong answer and 1 for a right one.
        </p>
      )}
      {Object.entries(categories).map(([category, mean]) => (
        <section key={category}>
          <h4>
            <span>
              {label(category)} <small>{shareOf(weights[category as Category])}</small>
            </span>
            <Score value={mean} />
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
