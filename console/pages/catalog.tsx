import { useEffect, useState } from "preact/hooks";
import type { Server } from "../../client/index.ts";
import { everyOne, useAccess } from "../access.ts";
import { count } from "../format.ts";
import { hasKeyboard, useFocus } from "../parts/focus.ts";
import { Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { AddServer } from "./add-server.tsx";
import { ServerRow } from "./server-row.tsx";

const TYPING_MS = 200;

export function CatalogPage() {
  const { role } = useAccess();
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <Page title="Catalog" lead="Every tool of every server. The search is the one that agents use.">
      <input
        ref={useFocus(hasKeyboard)}
        class="search"
        type="search"
        aria-label="Search tools"
        placeholder="Search tools by what they do"
        maxLength={500}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      {query ? <Matches query={query} /> : role === "configure" && <Servers />}
    </Page>
  );
}

function Matches({ query }: { query: string }) {
  const { baton } = useAccess();
  const matches = useLoad(() => baton.searchTools(query, 30), [query]);
  return (
    <Loaded from={matches}>
      {(tools) =>
        tools.length === 0 ? (
          <Empty title="No tool matches">
            <p>Try other words, or add a server that has such a tool.</p>
          </Empty>
        ) : (
          <ol class="card rows" aria-label="Matching tools">
            {tools.map(({ server, tool, description }) => (
              <li key={`${server}/${tool}`}>
                <code>
                  <span class="muted">{server}/</span>
                  <b>{tool}</b>
                </code>
                <p class="muted clamped">{description}</p>
              </li>
            ))}
          </ol>
        )
      }
    </Loaded>
  );
}

function Servers() {
  const { baton } = useAccess();
  const servers = useLoad(() => everyOne(baton.servers), []);
  // An authorization ends in another tab.
  useEffect(() => {
    addEventListener("focus", servers.reload);
    return () => removeEventListener("focus", servers.reload);
  }, []);
  const tools = (all: Server[]) => all.reduce((sum, { tool_count }) => sum + tool_count, 0);
  return (
    <Loaded from={servers}>
      {(all) => (
        <>
          <h2>Add a server</h2>
          <AddServer known={all} added={servers.reload} />
          <h2>
            {count(all.length, "server")}{" "}
            <span class="muted">with {count(tools(all), "tool")}</span>
          </h2>
          {all.length > 0 && (
            <ul class="card rows" aria-label="Servers">
              {all.map((server) => (
                <ServerRow key={server.name} server={server} changed={servers.reload} />
              ))}
            </ul>
          )}
        </>
      )}
    </Loaded>
  );
}
