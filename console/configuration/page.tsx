import type { JSX } from "preact";
import { label } from "../format.ts";
import { Page } from "../parts/page.tsx";
import type { Route } from "../route.ts";
import { agents } from "./agents.tsx";
import { endpoints } from "./endpoints.tsx";
import { Entries } from "./entries.tsx";
import { EntryPage, NewEntry } from "./entry.tsx";
import { hooks } from "./hooks.tsx";
import { Keys } from "./keys.tsx";
import { entryLink, type Kind } from "./kind.ts";
import { examples, skills } from "./library.tsx";
import { schedules } from "./schedules.tsx";
import { servers } from "./servers.tsx";
import { TracingPanel } from "./tracing.tsx";

// Each is handed only entries of its own kind.
const KINDS = [agents, endpoints, servers, skills, examples, hooks, schedules] as unknown as Kind[];

const TABS = new Map<string, () => JSX.Element>([
  ...KINDS.map((kind) => [kind.name, () => <Entries kind={kind} />] as const),
  ["keys", Keys],
  ["tracing", TracingPanel],
]);

/** `#/configuration/agents` lists them, `…/agents/sales` is one, and `…/agents?new=tools` makes one. */
export function ConfigurationPage({ route: { path, query } }: { route: Route }) {
  const [, given = "", name] = path;
  const tab = TABS.has(given) ? given : "agents";
  const kind = KINDS.find((kind) => kind.name === tab);
  if (kind && name !== undefined) return <EntryPage kind={kind} name={name} />;
  if (kind && query.new) return <NewEntry kind={kind} variant={query.new} />;
  const Tab = TABS.get(tab) as () => JSX.Element;
  return (
    <Page title="Configuration" lead="A change applies to new runs at once.">
      <ul class="kinds" aria-label="Kinds of configuration">
        {[...TABS.keys()].map((each) => (
          <li key={each}>
            <a href={entryLink(each)} aria-current={each === tab ? "page" : undefined}>
              {label(each)}
            </a>
          </li>
        ))}
      </ul>
      <Tab />
    </Page>
  );
}
