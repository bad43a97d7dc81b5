import type { ComponentChildren } from "preact";
import type { Session, Usage } from "../../client/index.ts";
import type { SessionFile } from "../../src/api/files.ts";
import { useAccess } from "../access.ts";
import { count, dollars, whole } from "../format.ts";
import { Latest } from "../parts/folding.tsx";
import { Problem } from "../parts/states.tsx";
import { type Loading, useLoad } from "../requests.ts";
import { FileRow } from "./files.tsx";
import { ContextPlot } from "./plot.tsx";
import type { Timeline } from "./timeline.ts";
import { Waterfall } from "./waterfall.tsx";

const MOST_TOOLS = 24;

function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Inspector(props: {
  timeline: Timeline;
  session: Session;
  files: Loading<Map<string, SessionFile>>;
}) {
  const { timeline, session, files } = props;
  const { baton } = useAccess();
  const { runs, turns, loaded } = timeline;
  const agent = turns.at(-1)?.agent;
  // Without the size, as when the agent is gone, the plot shows the measured part alone.
  const size = useLoad(async () => (agent ? baton.catalogSize(agent) : undefined), [agent]).value;
  const conducted = runs.findLast(({ items }) =>
    items.some((item) => item.type === "round" && item.steps.some(({ started }) => started)),
  );
  const sum = (figure: keyof Usage) =>
    runs.reduce((total, run) => total + (run.usage[figure] ?? 0), 0);
  return (
    <aside class="inspector" aria-label="Details">
      {agent && (
        <Part title="Context per turn">
          <ContextPlot turns={turns} size={size} />
        </Part>
      )}
      {conducted && (
        <Part title="Steps of the latest workflow">
          <Waterfall run={conducted} />
        </Part>
      )}
      {loaded.size > 0 && (
        <Part title="Loaded">
          <Latest of={[...loaded]} most={20} noun="server">
            {([server, tools]) => <LoadedServer key={server} server={server} tools={[...tools]} />}
          </Latest>
        </Part>
      )}
      {timeline.cellsFinished > 0 && <Variables session={session} cells={timeline.cellsFinished} />}
      {(files.error || Boolean(files.value?.size)) && (
        <Part title="Files">
          <Problem error={files.error} retry={files.reload} />
          <Latest of={[...(files.value?.values() ?? [])]} most={20} noun="file">
            {(file) => <FileRow key={file.name} session={session} file={file} />}
          </Latest>
        </Part>
      )}
      <Part title="Usage">
        <dl class="facts">
          <dt>Tokens in</dt>
          <dd>{whole(sum("input_tokens"))}</dd>
          <dt>Tokens out</dt>
          <dd>{whole(sum("output_tokens"))}</dd>
          <dt>Model calls</dt>
          <dd>{whole(sum("model_calls"))}</dd>
          <dt>Tool calls</dt>
          <dd>{whole(sum("tool_calls"))}</dd>
          <dt>Cost</dt>
          <dd>{sum("cost") > 0 ? dollars(sum("cost")) : "None recorded"}</dd>
        </dl>
      </Part>
    </aside>
  );
}

function LoadedServer({ server, tools }: { server: string; tools: string[] }) {
  return (
    <div class="loaded">
      <b>{server}</b>
      {tools.slice(0, MOST_TOOLS).map((tool) => (
        <code key={tool} class="tag">
          {tool}
        </code>
      ))}
      {tools.length > MOST_TOOLS && <small>and {count(tools.length - MOST_TOOLS, "other")}</small>}
    </div>
  );
}

function Variables({ session, cells }: { session: Session; cells: number }) {
  const { value, error, reload } = useLoad(() => session.variables(), [cells]);
  return (
    <Part title="Variables">
      <Problem error={error} retry={reload} />
      {value?.length === 0 && <p class="muted small">No cell has set one.</p>}
      <Latest of={value ?? []} most={30} noun="variable">
        {({ name, type, preview }) => (
          <div key={name} class="variable">
            <code>
              <b>{name}</b> <span class="muted">{type}</span>
            </code>
            <code class="muted clamped" title={preview}>
              {preview}
            </code>
          </div>
        )}
      </Latest>
    </Part>
  );
}
