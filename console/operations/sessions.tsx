import type { SessionSummary } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { briefMoment, count } from "../format.ts";
import { Page, Table } from "../parts/page.tsx";
import { Empty, Polled, Status } from "../parts/states.tsx";
import { usePolling } from "../requests.ts";
import { type Route, sessionLink } from "../route.ts";
import { Score } from "../session/reward.tsx";
import { AgentFilter, ChoiceFilter, Filters, Pager, TextFilter } from "./listing.tsx";

const PAGE = 20;
const COLUMNS = ["Session", "Agent", "State", "Score", "#Runs", "#Last active"];

export function SessionsPage({ query }: { query: Route["query"] }) {
  const { baton } = useAccess();
  const page = usePolling(
    () => baton.listSessions({ order: "last_run", ...query, states: true, limit: PAGE }),
    [query],
  );
  return (
    <Page title="Sessions" lead="Each with the state and score of its latest run.">
      <Filters>
        <TextFilter name="query" label="Name" type="search" placeholder="Any part of it" />
        <TextFilter name="user" label="User" />
        <AgentFilter />
        <ChoiceFilter
          name="order"
          label="Order"
          choices={[
            ["", "Last active"],
            ["created", "Created"],
          ]}
        />
        <button type="submit" class="primary">
          Search
        </button>
      </Filters>
      <Polled from={page}>
        {({ data, next }) => (
          <>
            {data.length > 0 ? (
              <Table label="Sessions" columns={COLUMNS}>
                {data.map((session) => (
                  <Row key={session.name} session={session} />
                ))}
              </Table>
            ) : Object.keys(query).some((name) => name !== "order") ? (
              <Empty title="No session matches">
                <p>
                  To search by what was said, or by state, <a href="#/runs">search the runs</a>.
                </p>
              </Empty>
            ) : (
              <Empty title="No sessions yet">
                <p>
                  A session begins with its first run. <a href="#/chat">Start a chat</a>, or send
                  one through the API.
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

function Row({ session }: { session: SessionSummary }) {
  const { name, agent, user, runs, status, score = null, last_run_at } = session;
  return (
    <tr class="opens brief">
      <td>
        <a class="one-line" href={sessionLink(name)} title={name}>
          {name}
        </a>
        {user !== null && <small class="one-line">{user}</small>}
      </td>
      <td>{agent !== "" && <span class="one-line name">{agent}</span>}</td>
      <td>{status && <Status of={status} />}</td>
      <td>{score !== null && <Score value={score} />}</td>
      <td class="number">{count(runs, "run")}</td>
      <td class="number muted">{briefMoment(last_run_at)}</td>
    </tr>
  );
}
