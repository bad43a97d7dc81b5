import { useState } from "preact/hooks";
import { BatonError } from "../../client/index.ts";
import { isReplaySession } from "../../src/api/temporary-sessions.ts";
import { useAccess } from "../access.ts";
import { count } from "../format.ts";
import { Empty, LoadingNote, Problem, Status } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { go, sessionLink, useRoute } from "../route.ts";
import { Composer } from "./composer.tsx";
import { FilesContext } from "./files.tsx";
import { useTimeline } from "./following.ts";
import { Inspector } from "./inspector.tsx";
import { RunEntry } from "./run.tsx";
import { RunList } from "./run-list.tsx";
import { useStickToEnd } from "./scrolling.ts";
import { GRADER, type RunView, takesMessages } from "./views.ts";

/** A grading is shown with the run that it grades, unless it takes time or goes wrong. */
const isOwnEntry = ({ agent, status }: RunView) =>
  agent !== GRADER || (status !== "completed" && status !== "queued");

export function SessionPage({ name }: { name: string }) {
  const { baton, agents } = useAccess();
  const [session] = useState(() => baton.session(name));
  const { timeline, seq, redraw, error, retry } = useTimeline(session);
  const { run: named } = useRoute().query;
  const lookUp = useLoad(async () => named && session.getRun(named), [named]);
  const linked = lookUp.error ? undefined : named;
  const { box, stick } = useStickToEnd(linked);
  const [chosen, choose] = useState<string | null>(null);
  const [inspecting, setInspecting] = useState(false);
  // While old events pour in, the latest runs keep changing, and each would make its own requests.
  const state = useLoad(() => session.state(), []);
  const caughtUp = Boolean(error ?? state.error) || seq >= (state.value?.last_seq ?? Infinity);
  const files = useLoad(async () => {
    const { data } = await session.files.list({ limit: 1000 });
    return new Map(data.map((file) => [file.name, file]));
  }, [caughtUp && timeline.fileChanges]);
  const runs = timeline.runs.filter((run) => isOwnEntry(run) || run.id === linked);
  const position = linked ? runs.findIndex(({ id }) => id === linked) : null;
  const current = runs.find((run) => !run.endedAt) ?? runs.at(-1);
  const latest = runs.findLast((run) => takesMessages(run.agent));
  const agent = chosen ?? latest?.agent ?? agents[0]?.name ?? "";
  const ready = position === null ? caughtUp : position >= 0;

  function sent() {
    stick();
    if (named) go(sessionLink(name));
  }

  if (error instanceof BatonError && (error.status === 404 || error.status === 400)) {
    return (
      <Empty title="There is no such session">
        <p>
          This tenant has none named <code>{name}</code>. It may have been deleted.{" "}
          <a href="#/sessions">Browse the sessions</a>.
        </p>
      </Empty>
    );
  }
  return (
    <div class={inspecting ? "session inspecting" : "session"}>
      <header>
        <h1>{name}</h1>
        <span class="muted runs">{runs.length > 0 && count(runs.length, "run")}</span>
        {linked && runs.length > 1 && <a href={sessionLink(name)}>Latest</a>}
        <span role="status">{current && <Status of={current.status} />}</span>
        <button type="button" class="switch" onClick={() => setInspecting(!inspecting)}>
          {inspecting ? "Timeline" : "Details"}
        </button>
      </header>
      <div class="timeline" {...box}>
        <div class="column">
          {ready && runs.length === 0 && !error && (
            <p class="muted">This session has no run yet.</p>
          )}
          {!ready && !error && <LoadingNote />}
          {ready && (
            <FilesContext.Provider value={files.value}>
              <RunList key={linked} runs={runs} linked={position}>
                {(run) => (
                  <RunEntry
                    key={run.id}
                    run={run}
                    session={session}
                    linked={run.id === linked}
                    redraw={redraw}
                  />
                )}
              </RunList>
            </FilesContext.Provider>
          )}
          <Problem error={lookUp.error} retry={lookUp.reload} />
          <Problem error={error} retry={retry} />
        </div>
      </div>
      {isReplaySession(name) ? (
        <p class="composer muted">
          This is a replay. None of its calls was sent: their results come from the past run.
        </p>
      ) : (
        <Composer
          place={name}
          agent={agent}
          choose={choose}
          focused={!named}
          sessionFor={() => name}
          sent={sent}
        />
      )}
      <Inspector timeline={timeline} session={session} files={files} />
    </div>
  );
}
