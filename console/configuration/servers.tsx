import { useEffect, useState } from "preact/hooks";
import type { Server } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { count } from "../format.ts";
import { stored } from "../forms/drafts.ts";
import { Problem } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { OutsideLink, webAddress } from "../text/link.tsx";
import { HEADER_HINTS, type Kind, type PanelProps, storedAddress, storedHeaders } from "./kind.ts";
import { Paged } from "./paged.tsx";

/** A reply does not say which of the OAuth settings were given. */
const UNCHANGED = stored("Unchanged");

export const servers: Kind<Server> = {
  name: "servers",
  noun: "server",
  lead: "Where tools come from: MCP servers, and APIs that have an OpenAPI document.",
  common: ["url", "openapi", "base_url", "headers", "oauth", "per_user"],
  hints: {
    ...HEADER_HINTS,
    url: { as: "private", placeholder: "https://mcp.example.com/mcp" },
    openapi: {
      title: "OpenAPI document",
      as: "private",
      description:
        "Its URL, or its JSON or YAML. Baton does not keep a pasted document, so paste it again with each change.",
      placeholder: "https://api.example.com/openapi.json",
    },
    base_url: { as: "private" },
    description: { as: "prose" },
    per_user: { title: "Each user has their own credentials", as: "check" },
    oauth: {
      title: "Use OAuth",
      folded: "OAuth settings",
      description:
        "Baton finds out by itself, unless the server asks only when a tool is called. Most servers need none of its settings.",
    },
    "oauth.client_id": { as: "private" },
    "oauth.client_secret": { as: "secret" },
    "oauth.scope": { as: "private" },
    "oauth.issuer": { as: "private" },
    "oauth.parameters": { as: "json", placeholder: '{"audience": "crm"}' },
  },
  variants: { url: "MCP server", openapi: "OpenAPI server" },
  variantOf: ({ base_url }) => (base_url === undefined ? "url" : "openapi"),
  bodyOf: (server) => ({
    ...server,
    url: storedAddress(server.url),
    openapi: storedAddress(server.url),
    // It may be the document's, and not the owner's choice.
    base_url: server.base_url && stored(server.base_url),
    headers: storedHeaders(server.header_names),
    oauth: server.authorization && {
      client_id: UNCHANGED,
      client_secret: UNCHANGED,
      scope: UNCHANGED,
      issuer: UNCHANGED,
    },
  }),
  facts: ({ authorization, tool_count, base_url, url, per_user }) => [
    authorization === "required" ? "Not authorized" : count(tool_count, "tool"),
    per_user && "per user",
    base_url ?? url,
  ],
  TryIt: Tools,
};

function Tools({ entry: server, reload }: PanelProps<Server>) {
  const { baton } = useAccess();
  const { name, shared, authorization, tool_count, skipped = [] } = server;
  const { busy, error, run } = useAction();
  const [listings, setListings] = useState(0);
  const refresh = () =>
    run(async () => {
      await baton.servers.refresh(name);
      setListings(listings + 1);
      reload();
    });
  if (authorization === "required" && shared) return <p>The operator has yet to authorize it.</p>;
  return (
    <>
      {authorization && !shared && <Authorization key={authorization} server={server} />}
      {authorization !== "required" && (
        <div class="heading">
          <span class="note" role="status">
            {listings > 0 && !error && !busy ? "It answered with " : ""}
            {count(tool_count, "tool")}
          </span>
          {!shared && (
            <button type="button" aria-disabled={busy} onClick={refresh}>
              {busy ? "Listing…" : "List again"}
            </button>
          )}
        </div>
      )}
      <Problem error={error} />
      <Paged
        load={(page) => baton.servers.tools(name, page)}
        inputs={[JSON.stringify(server), listings]}
      >
        {(tools) => (
          <ul class="rows tools" aria-label="Tools">
            {tools.map(({ name, description, read_only, destructive }) => (
              <li key={name}>
                <div class="heading">
                  <code>{name}</code>
                  {read_only && <span class="tag">Read-only</span>}
                  {destructive && <span class="tag warn">Destructive</span>}
                </div>
                <p class="muted small clamped">{description}</p>
              </li>
            ))}
          </ul>
        )}
      </Paged>
      {skipped.map(({ tool, reason }) => (
        <p class="notice">
          Skipped {tool}: {reason}
        </p>
      ))}
    </>
  );
}

function Authorization({ server: { name, authorization } }: { server: Server }) {
  const { baton } = useAccess();
  const { busy, error, run } = useAction();
  const [url, setUrl] = useState<string | null>(null);
  // A link is good once, and whoever comes back to this tab may have used it.
  useEffect(() => {
    const forget = () => setUrl(null);
    addEventListener("focus", forget);
    return () => removeEventListener("focus", forget);
  }, []);
  const granted = authorization === "granted";
  const begin = () =>
    run(async () => setUrl((await baton.servers.authorize(name)).authorization_url));
  return (
    <div class={granted ? "outcome" : "outcome notice"}>
      <p>
        {granted
          ? "Baton has access. If a call was refused for lack of a scope, authorize again to add it."
          : "This server needs your consent before Baton can use it."}
      </p>
      <button type="button" aria-disabled={busy} onClick={begin}>
        {granted ? "Authorize again" : "Authorize"}
      </button>
      <p role="status">
        {url && (
          <>
            <OutsideLink to={url}>Continue at {webAddress(url)?.host}</OutsideLink>, then come back.
          </>
        )}
      </p>
      <Problem error={error} />
    </div>
  );
}
