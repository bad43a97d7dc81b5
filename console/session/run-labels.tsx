import { visible } from "../../src/api/text.ts";
import { moment } from "../format.ts";
import { Latest } from "../parts/folding.tsx";
import { Problem } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { runLink } from "../route.ts";
import type { RunProps } from "./views.ts";

/** When a run was made, for whom and with what. Its events have none of this but the time. */
export function RunLabels({ run, session }: RunProps) {
  const { value, error, reload } = useLoad(() => session.getRun(run.id), []);
  return (
    <header>
      <a href={runLink(session.name, run.id)} title={`A link to ${run.id}`}>
        {moment(run.queuedAt)}
      </a>
      {value?.user && (
        <span>
          User <b>{visible(value.user)}</b>
        </span>
      )}
      {value?.agent_version && (
        <span>
          Version <b>{value.agent_version}</b>
        </span>
      )}
      {value?.trace_id && (
        <span>
          Trace <code class="trace">{value.trace_id}</code>
        </span>
      )}
      <Latest of={Object.entries(value?.metadata ?? {})} most={6} noun="label">
        {([name, text]) => (
          <code key={name} class="tag">
            {visible(`${name}=${text}`)}
          </code>
        )}
      </Latest>
      <Problem error={error} retry={reload} />
    </header>
  );
}
