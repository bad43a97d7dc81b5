import { useState } from "preact/hooks";
import type { PageQuery, SessionSummary } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { moment, whole } from "../format.ts";
import { Page, Table } from "../parts/page.tsx";
import { Empty, Loaded, Status } from "../parts/states.tsx";
import { submitted, useLoad } from "../requests.ts";
import { sessionLink } from "../route.ts";
import { Score } from "../session/reward.tsx";
import { GRADER } from "../session/views.ts";

const PAGE = 20;
/** Runs are listed from the first, so the latest of a longer session would be costly to find. */
const MOST_RUNS = 50;

export function SessionsPage() {
  const { baton } = useAccess();
  const [trail, setTrail] = useState<PageQuery["after"][]>([]);
  const page = useLoad(() => baton.listSessions({ after: trail.at(-1), limit: PAGE }), [trail]);
  const open = (fields: FormData) => {
    location.hash = sessionLink(String(fields.get("session")).trim());
  };
  return (
    <Page title="Sessions" lead="The newest first, each with the state and score of its last run.">
      <form class="bar" onSubmit={submitted(open)}>
        <input
          name="session"
          aria-label="A session's name"
          placeholder="A session's name"
          required
        />
        <button type="submit">Open</button>
      </form>
      <Loaded from={page}>
        {({ data, next }) =>
          data.length === 0 && trail.length === 0 ? (
            <Empty title="No sessions yet">
              <p>
                A session begins with its first run. <a href="#/chat">Start a chat</a>, or send one
                through the API.
              </p>
            </Empty>
          ) : (
            <>
              <Table
                label="Sessions"
                columns={["Session", "Agent", "State", "Score", "#Runs", "#Last run"]}
              >
                {data.map((session) => (
                  <Row key={session.name} session={session} />
                ))}
              </Table>
              <div class="bar">
                {trail.length > 0 && (
                  <button type="button" onClick={() => setTrail(trail.slice(0, -1))}>
                    Newer
                  </button>
                )}
                {next !== null && (
                  <button
                    type="button"
                    onClick={() => setTrail([...trail.filter((at) => at !== next), next])}
                  >
                    Older
                  </button>
                )}
              </div>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Row({ session: { name, agent, runs, last_run_at } }: { session: SessionSummary }) {
  const session = useAccess().baton.session(name);
  const last = useLoad(async () => {
    if (runs > MOST_RUNS) return { status: (await session.state()).status, reward: null };
    return (await session.listRuns({ limit: MOST_RUNS })).data.findLast(
      (run) => run.agent !== GRADER,
    );
  }, []).value;
  return (
    <tr>
      <td>
        <a class="session-name" href={sessionLink(name)} title={name}>
          {name}
        </a>
      </td>
      <td>{agent}</td>
      <td>{last && <Status of={last.status} />}</td>
      <td>{last?.reward && <Score value={last.reward.score} />}</td>
      <td class="number">{whole(runs)}</td>
      <td class="number muted">{moment(last_run_at)}</td>
    </tr>
  );
}
