import type { ListedRun } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { briefMoment, dollars, duration, label } from "../format.ts";
import { Page, Table } from "../parts/page.tsx";
import { Empty, Polled, Status } from "../parts/states.tsx";
import { usePolling } from "../requests.ts";
import { type Route, runLink } from "../route.ts";
import { Score } from "../session/reward.tsx";
import { Pager } from "./listing.tsx";
import { RunFilters, searchOf } from "./run-filters.tsx";

const PAGE = 25;
const COLUMNS = ["Run", "Status", "Agent", "Score", "#Took", "#Cost", "#Started"];

export function RunsPage({ query }: { query: Route["query"] }) {
  const { baton } = useAccess();
  const page = usePolling(
    async () => baton.searchRuns({ ...searchOf(query), limit: PAGE }),
    [query],
  );
  return (
    <Page title="Runs" lead="Every run of every session, the newest first.">
      <RunFilters query={query} />
      <Polled from={page}>
        {({ data, next, incomplete }) => (
          <>
            {incomplete && <StillIndexing />}
            {data.length > 0 ? (
              <Table label="Runs" columns={COLUMNS}>
                {data.map((run) => (
                  <Row key={`${run.session}/${run.id}`} run={run} />
                ))}
              </Table>
            ) : Object.keys(query).length > 0 ? (
              <Empty title="No run matches">
                <p>Try fewer filters, or a longer time.</p>
              </Empty>
            ) : (
              <Empty title="No runs yet">
                <p>
                  <a href="#/chat">Start a chat</a>, or send a run through the API.
                </p>
              </Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Polled>
    </Page>
  );
}

export function StillIndexing() {
  return <p class="muted">Older runs are still being indexed, so some may be missing.</p>;
}

export function RunTitle({ run }: { run: ListedRun }) {
  return (
    <a class="one-line" href={runLink(run.session, run.id)}>
      {run.input.trim().slice(0, 200) || "(no text)"}
    </a>
  );
}

function Row({ run }: { run: ListedRun }) {
  const { session, user, status, error, reward, usage, created_at, ended_at } = run;
  return (
    <tr class="opens brief">
      <td>
        <RunTitle run={run} />
        <small class="one-line">{user === null ? session : `${user} · ${session}`}</small>
        {status === "failed" && error && (
          <small class="clamped reason">
            {label(error.code)}: {error.message}
          </small>
        )}
      </td>
      <td>
        <Status of={status} />
        {status === "running" && run.open_waits && <small class="one-line">and waiting</small>}
        {run.escalated && <small class="one-line">Escalated</small>}
      </td>
      <td>
        <span class="one-line name">{run.agent}</span>
        {run.agent_version !== null && <small class="one-line">version {run.agent_version}</small>}
      </td>
      <td>{reward && <Score value={reward.score} />}</td>
      <td class="number">{ended_at && duration(created_at, ended_at)}</td>
      <td class="number">{usage.cost > 0 && dollars(usage.cost)}</td>
      <td class="number muted">{briefMoment(created_at)}</td>
    </tr>
  );
}
