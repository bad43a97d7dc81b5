import type { Baton, UsageRow } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { count, dollars, short, whole } from "../format.ts";
import { Page, Table } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";

const FIGURES = ["input_tokens", "output_tokens", "model_calls", "tool_calls", "cost"] as const;
const COLUMNS = ["#Tokens in", "#Tokens out", "#Model calls", "#Tool calls", "#Cost"];

async function thisMonth(baton: Baton) {
  const first = await baton.usage();
  for (let after = first.next; after !== null; ) {
    const page = await baton.usage({ after });
    first.data.push(...page.data);
    after = page.next;
  }
  return first;
}

export function UsagePage() {
  const { baton } = useAccess();
  const usage = useLoad(() => thisMonth(baton), []);
  return (
    <Page
      title="Usage"
      lead="This calendar month, in UTC. A run's usage shows once it waits or ends, if not before."
    >
      <Loaded from={usage}>
        {({ data, total, limits }) => (
          <>
            <div class="figures">
              <Budget
                title="Tokens"
                used={total.input_tokens + total.output_tokens}
                limit={limits.tokens_per_month}
                show={short}
              />
              <Budget title="Cost" used={total.cost} limit={limits.cost_per_month} show={dollars} />
              <section class="card">
                <h2>Model calls</h2>
                <p class="figure">{whole(total.model_calls)}</p>
                <p class="muted small">
                  {count(total.tool_calls, "tool call")}
                  {limits.runs_per_minute !== null &&
                    ` · at most ${count(limits.runs_per_minute, "run")} a minute`}
                </p>
              </section>
            </div>
            {data.length === 0 ? (
              <Empty title="Nothing was used this month">
                <p>Tokens, calls and cost appear here by agent, endpoint and day.</p>
              </Empty>
            ) : (
              <>
                <Sums title="Agent" rows={data} by="agent" />
                <Sums title="Endpoint" rows={data.filter((row) => row.endpoint)} by="endpoint" />
                <Sums title="Day" rows={data.toReversed()} by="day" />
              </>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Budget(props: {
  title: string;
  used: number;
  limit: number | null;
  show(amount: number): string;
}) {
  const { title, used, limit, show } = props;
  const share = limit ? used / limit : 1;
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <p class="figure">
        {show(used)} {limit !== null && <span class="muted">of {show(limit)}</span>}
      </p>
      {limit !== null && (
        <progress
          class={share >= 1 ? "spent" : ""}
          value={share}
          aria-label="Share of the budget"
        />
      )}
      <p class="muted small">
        {limit === null && "No budget is set."}
        {limit !== null && share < 1 && `${Math.floor(share * 100)}% of the budget`}
        {limit !== null && share >= 1 && "Spent: new runs are refused."}
      </p>
    </section>
  );
}

function Sums(props: { title: string; rows: UsageRow[]; by: "agent" | "endpoint" | "day" }) {
  const { title, rows, by } = props;
  // Tool calls belong to no endpoint.
  const shown = (figure: string) => by !== "endpoint" || figure !== "tool_calls";
  return (
    <Table label={`By ${by}`} columns={[title, ...COLUMNS]}>
      {[...Map.groupBy(rows, (row) => row[by])].map(([name, group]) => (
        <tr key={name}>
          <td>{name}</td>
          {FIGURES.map((figure) => {
            const sum = group.reduce((total, row) => total + row[figure], 0);
            const text = figure === "cost" ? dollars(sum) : whole(sum);
            return <td class="number">{shown(figure) ? text : "–"}</td>;
          })}
        </tr>
      ))}
    </Table>
  );
}
