import type { Baton, Endpoint, UsageRow } from "../../client/index.ts";
import { MONEY_ROUNDING } from "../../src/api/limits.ts";
import { everyOne, useAccess } from "../access.ts";
import { count, exactDollars, moment, whole } from "../format.ts";
import { Page, Table } from "../parts/page.tsx";
import { Empty, Polled } from "../parts/states.tsx";
import { usePolling } from "../requests.ts";

const COUNTS = ["input_tokens", "output_tokens", "model_calls", "tool_calls"] as const;
const COLUMNS = ["#Tokens in", "#Tokens out", "#Model calls", "#Tool calls", "#Cost"];
const UTC_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

type Row = UsageRow & { unpriced: boolean };

async function thisMonth(baton: Baton) {
  const [{ data, next, ...usage }, endpoints] = await Promise.all([
    baton.usage(),
    everyOne(baton.endpoints),
  ]);
  for (let after = next; after !== null; ) {
    const page = await baton.usage({ after });
    data.push(...page.data);
    after = page.next;
  }
  const now = new Date();
  return {
    ...usage,
    rows: data.map((row) => ({ ...row, unpriced: isUnpriced(row, endpoints) })),
    resets: new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1)),
  };
}

/** Tokens that cost nothing had no price, unless their endpoint says that it is free. */
function isUnpriced(row: UsageRow, endpoints: Endpoint[]): boolean {
  if (row.cost > 0 || row.input_tokens + row.output_tokens === 0) return false;
  const price = endpoints.find(
    ({ name, shared }) => name === row.endpoint && shared === row.shared,
  )?.price;
  return !(price?.input === 0 && price.output === 0);
}

function costOf(rows: Row[]): string {
  const cost = rows.reduce((sum, row) => sum + row.cost, 0);
  if (!rows.some(({ unpriced }) => unpriced)) return exactDollars(cost);
  return cost > 0 ? `≥ ${exactDollars(cost)}` : "No price";
}

export function UsagePage() {
  const { baton } = useAccess();
  const usage = usePolling(() => thisMonth(baton), [], 60_000);
  return (
    <Page
      title="Usage"
      lead="This calendar month, in UTC. A run's usage shows once it waits or ends, if not before."
    >
      <Polled from={usage}>
        {({ rows, total, limits, resets }) => {
          const tokens = total.input_tokens + total.output_tokens;
          return (
            <>
              <div class="figures">
                <Budget
                  title="Tokens"
                  used={tokens}
                  text={whole(tokens)}
                  limit={limits.tokens_per_month}
                  show={whole}
                />
                <Budget
                  title="Cost"
                  used={total.cost}
                  text={costOf(rows)}
                  limit={limits.cost_per_month}
                  show={exactDollars}
                />
                <section class="card" aria-label="Model calls">
                  <h2>Model calls</h2>
                  <p class="figure">{whole(total.model_calls)}</p>
                  <p class="muted small">
                    {count(total.tool_calls, "tool call")}
                    {limits.runs_per_minute !== null &&
                      ` · at most ${count(limits.runs_per_minute, "run")} a minute`}
                  </p>
                </section>
              </div>
              <p class="muted">
                The totals and budgets start again on{" "}
                <time dateTime={resets.toJSON()} title={`${moment(resets.toJSON())} your time`}>
                  {UTC_DAY.format(resets)} at 00:00 UTC
                </time>
                .
                {rows.some(({ unpriced }) => unpriced) &&
                  " Tokens of an endpoint with no price add nothing to the cost, or toward its budget."}
              </p>
              {rows.length === 0 ? (
                <Empty title="Nothing was used this month">
                  <p>Tokens, calls and cost appear here by agent, endpoint and day.</p>
                </Empty>
              ) : (
                <>
                  <Sums title="Agent" rows={rows} by={({ agent }) => agent} />
                  <Sums
                    title="Endpoint"
                    rows={rows.filter(({ endpoint }) => endpoint)}
                    by={({ endpoint, shared }) => `${endpoint}${shared ? " (shared)" : ""}`}
                  />
                  <Sums title="Day" rows={rows.toReversed()} by={({ day }) => day} />
                </>
              )}
            </>
          );
        }}
      </Polled>
    </Page>
  );
}

function Budget(props: {
  title: string;
  used: number;
  text: string;
  limit: number | null;
  show(amount: number): string;
}) {
  const { title, used, text, limit, show } = props;
  const spent = limit !== null && limit - used <= MONEY_ROUNDING;
  const share = spent ? 1 : (used + MONEY_ROUNDING) / (limit ?? Infinity);
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <p class="figure">
        {text} {limit !== null && <span class="muted">of {show(limit)}</span>}
      </p>
      {limit !== null && (
        <progress class={spent ? "spent" : ""} value={share} aria-label="Share of the budget" />
      )}
      <p class="muted small">
        {limit === null ? "No budget is set." : `${Math.floor(share * 100)}% of the budget`}
        {limit !== null && (spent ? ": new runs are refused." : `, ${show(limit - used)} left`)}
      </p>
    </section>
  );
}

function Sums({ title, rows, by }: { title: string; rows: Row[]; by(row: Row): string }) {
  // Tool calls belong to no endpoint.
  const shown = (figure: string) => title !== "Endpoint" || figure !== "tool_calls";
  return (
    <Table label={`By ${title.toLowerCase()}`} columns={[title, ...COLUMNS]}>
      {[...Map.groupBy(rows, by)].map(([name, group]) => (
        <tr key={name}>
          <td>{name}</td>
          {COUNTS.map((figure) => (
            <td key={figure} class="number">
              {shown(figure) && whole(group.reduce((sum, row) => sum + row[figure], 0))}
            </td>
          ))}
          <td class="number">{costOf(group)}</td>
        </tr>
      ))}
    </Table>
  );
}
