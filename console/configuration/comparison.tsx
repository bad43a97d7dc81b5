import type { Measure } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { count, dollars } from "../format.ts";
import { Table } from "../parts/page.tsx";
import { Loaded } from "../parts/states.tsx";
import { useFreshLoad } from "../requests.ts";

/** Why a measure's verdict is `unknown`. */
const LACKS: Record<string, string> = { score: "No graded runs", cost: "A price is missing" };

const MEASURES = [
  ["score", "Score", (score: number) => score.toFixed(2)],
  ["failures", "Failures", (share: number) => `${(100 * share).toFixed(1)}%`],
  ["cost", "Cost of a run", dollars],
  ["duration_ms", "Time of a run", (ms: number) => `${(ms / 1000).toFixed(2)} s`],
] as const;

const VERDICTS: Record<Measure["verdict"], [text: string, status: string]> = {
  better: ["Better", "completed"],
  worse: ["Worse", "failed"],
  unclear: ["No clear difference", ""],
  too_few: ["Too few sessions", ""],
  unknown: ["Not known", ""],
};

/** How two versions of an agent did in their runs. */
export function ComparisonOf(props: { agent: string; baseline: number; candidate: number }) {
  const { agent, baseline, candidate } = props;
  const { baton } = useAccess();
  const comparison = useFreshLoad(
    () => baton.compareVersions(agent, { baseline, candidate }),
    [baseline, candidate],
  );
  return (
    <Loaded from={comparison}>
      {(result) => {
        const sides = [result.baseline, result.candidate];
        const [one, other] = sides.map(({ version }) => `Version ${version}`);
        if (sides.every(({ runs }) => runs === 0)) {
          return <p class="muted">These two have not run side by side, so there are no figures.</p>;
        }
        return (
          <>
            <Table
              label="Comparison"
              columns={[
                "Measure",
                `#${one}`,
                `#${other}`,
                "#Difference, 95% interval",
                `Verdict on ${result.candidate.version}`,
              ]}
            >
              {MEASURES.map(([name, title, write]) => {
                const { baseline, candidate, difference, verdict } = result[name];
                const signed = (value: number) => (value < 0 ? "−" : "+") + write(Math.abs(value));
                const [text, status] = VERDICTS[verdict];
                return (
                  <tr key={name}>
                    <td>{title}</td>
                    <td class="number">{baseline === null ? "–" : write(baseline)}</td>
                    <td class="number">{candidate === null ? "–" : write(candidate)}</td>
                    <td class="number">
                      {difference ? `${signed(difference.low)} to ${signed(difference.high)}` : "–"}
                    </td>
                    <td>
                      <span class={`status ${status}`}>
                        {(verdict === "unknown" && LACKS[name]) || text}
                      </span>
                    </td>
                  </tr>
                );
              })}
            </Table>
            <small>
              From{" "}
              {sides
                .map(
                  ({ sessions, version }) => `${count(sessions, "session")} of version ${version}`,
                )
                .join(" and ")}
              . {!result.randomized && "Chance did not split them, so their tasks may differ. "}
              {(result.truncated_at || result.incomplete) && "Not every run is counted."}
            </small>
          </>
        );
      }}
    </Loaded>
  );
}
