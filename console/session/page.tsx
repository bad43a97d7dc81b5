import { useState } from "preact/hooks";
import { BatonError } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { count } from "../format.ts";
import { Latest } from "../parts/folding.tsx";
import { Empty, Problem, Status } from "../parts/states.tsx";
import { Composer } from "./composer.tsx";
import { useTimeline } from "./following.ts";
import { Inspector } from "./inspector.tsx";
import { RunEntry } from "./run.tsx";
import { useStickToEnd } from "./scrolling.ts";
import type { Message } from "./unconfirmed.ts";
import { GRADER } from "./views.ts";

export function SessionPage({ name }: { name: string }) {
  const { baton, agents } = useAccess();
  const [session] = useState(() => baton.session(name));
  const { timeline, redraw, error, retry } = useTimeline(session);
  const { box, stick } = useStickToEnd();
  const [chosen, choose] = useState<string | null>(null);
  const [inspecting, setInspecting] = useState(false);
  const runs = timeline.runs.filter((run) => run.agent !== GRADER || run.status !== "completed");
  const current = runs.find((run) => !run.endedAt) ?? runs.at(-1);
  // Baton's own agents have their names in brackets, and take no messages.
  const latest = runs.findLast((run) => !run.agent.startsWith("("));
  const agent = chosen ?? latest?.agent ?? agents[0]?.name ?? "";

  function send({ agent, input, id }: Message) {
    stick();
    return session.run({ agent, input, background: true }, { idempotencyKey: id });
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
        <span role="status">{current && <Status of={current.status} />}</span>
        <button type="button" class="switch" onClick={() => setInspecting(!inspecting)}>
          {inspecting ? "Timeline" : "Details"}
        </button>
      </header>
      <div class="timeline" {...box}>
        <div class="column">
          {runs.length === 0 && !error && <p class="muted loading">Loading…</p>}
          <Latest of={runs} most={10} noun="run">
            {(run) => <RunEntry key={run.id} run={run} session={session} redraw={redraw} />}
          </Latest>
          <Problem error={error} retry={retry} />
        </div>
      </div>
      <Composer place={name} agent={agent} choose={choose} send={send} />
      <Inspector timeline={timeline} session={session} />
    </div>
  );
}
