import type { Baton, RunFigures } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { moment } from "../format.ts";
import { Bars } from "../parts/bars.tsx";
import { Page, Table } from "../parts/page.tsx";
import { Empty, Polled } from "../parts/states.tsx";
import { usePolling } from "../requests.ts";
import { link, type Query, type Route } from "../route.ts";
import { AgentFilter, ChoiceFilter, Filters } from "./listing.tsx";
import { MEASURES, type Measure } from "./measures.ts";
import { Outages } from "./outages.tsx";
import { PERIOD_CHOICES, slotsOf } from "./periods.ts";
import { StillIndexing } from "./runs.tsx";

/** Some runs: what they add up to, and the search that lists them. */
interface Group {
  title: string;
  figures?: RunFigures;
  search: Query;
}

async function loadOverview(baton: Baton, period: string, agent: string | undefined) {
  const { by, slots } = slotsOf(period, new Date());
  const search = { agent, since: slots[0]?.since };
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const split = agent && !agent.includes(",") ? "version" : "agent";
  const [{ data, ...summary }, parts] = await Promise.all([
    baton.summarizeRuns({ ...search, by, timezone }),
    baton.summarizeRuns({ ...search, by: split }),
  ]);
  const rows = new Map(data.map((row) => [row.key, row]));
  return {
    ...{ ...summary, by, split, search },
    times: slots.map(({ key, since, until, ...names }) => ({
      ...names,
      figures: rows.get(key),
      search: { agent, since, until },
    })),
    parts: parts.data.map(({ key, ...figures }): Group => {
      if (split === "agent") return { title: key, figures, search: { ...search, agent: key } };
      if (key === "none") return { title: "No version", figures, search };
      return { title: `Version ${key}`, figures, search: { ...search, agent_version: key } };
    }),
  };
}

export function OverviewPage({ query: { period = "7d", agent, view } }: { query: Route["query"] }) {
  const { baton } = useAccess();
  const overview = usePolling(() => loadOverview(baton, period, agent), [period, agent], 60_000);
  return (
    <Page
      title="Overview"
      lead="Runs by when they started, in your time zone. Choose a bar or a row to list its runs."
    >
      <Outages />
      <Filters>
        <ChoiceFilter
          name="period"
          label="Period"
          value={period}
          choices={PERIOD_CHOICES.slice(1)}
        />
        <AgentFilter />
        <ChoiceFilter
          name="view"
          label="Show as"
          choices={[
            ["", "Plots"],
            ["table", "Table"],
          ]}
        />
      </Filters>
      <Polled from={overview}>
        {({ total, times, parts, by, split, search, truncated_at, incomplete }) => (
          <>
            {incomplete && <StillIndexing />}
            {truncated_at && (
              <p class="muted">
                There are too many runs to add up: those before {moment(truncated_at)} are left out.
              </p>
            )}
            {total.runs === 0 ? (
              <Empty title="No runs in this period">
                <p>Choose a longer one, or another agent.</p>
              </Empty>
            ) : (
              <>
                {view === "table" ? (
                  <Figures by={by} groups={times.toReversed()} />
                ) : (
                  <div class="figures plots">
                    {MEASURES.map((measure) => (
                      <Plot key={measure.title} {...{ measure, total, search, times, by }} />
                    ))}
                  </div>
                )}
                <Figures by={split} groups={parts} />
              </>
            )}
          </>
        )}
      </Polled>
    </Page>
  );
}

function Plot(props: {
  measure: Measure;
  total: RunFigures;
  search: Query;
  times: (Group & { tick: string })[];
  by: string;
}) {
  const { measure, total, times, by } = props;
  const runsOf = (search: Query) => link(["runs"], { ...search, ...measure.filter });
  const bars = times.map(({ tick, title, figures, search }) => ({
    tick,
    told: `${title}: ${figures ? `${measure.text(figures) ?? "–"}\n${measure.note(figures)}` : "no runs"}`,
    values: figures ? measure.values(figures) : [],
    href: figures && runsOf(search),
  }));
  return (
    <section class="card" aria-label={measure.title}>
      <a href={runsOf(props.search)}>
        <h2>{measure.title}</h2>
        <p class="figure">{measure.text(total) ?? "–"}</p>
      </a>
      <p class="small">{measure.note(total)}</p>
      <Bars
        label={`${measure.title} by ${by}. For the figures, show as a table.`}
        bars={bars}
        paints={measure.paints}
        {...measure.axis}
      />
    </section>
  );
}

function Figures({ by, groups }: { by: string; groups: Group[] }) {
  return (
    <Table label={`By ${by}`} columns={[`By ${by}`, ...MEASURES.map(({ title }) => `#${title}`)]}>
      {groups.map(
        ({ title, figures, search }) =>
          figures && (
            <tr key={link([], search) + title} class="opens">
              <td>
                <a class="one-line" href={link(["runs"], search)}>
                  {title}
                </a>
              </td>
              {MEASURES.map((measure) => (
                <td key={measure.title} class="number">
                  {measure.text(figures) ?? "–"}
                </td>
              ))}
            </tr>
          ),
      )}
    </Table>
  );
}
