import { useEffect, useState } from "preact/hooks";
import { useAccess } from "../access.ts";
import { Entries } from "../configuration/entries.tsx";
import type { Kind } from "../configuration/kind.ts";
import { servers } from "../configuration/servers.tsx";
import { hasKeyboard, useFocus } from "../parts/focus.ts";
import { Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";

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
      {query ? (
        <Matches query={query} />
      ) : (
        role === "configure" && <Entries kind={servers as unknown as Kind} />
      )}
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
