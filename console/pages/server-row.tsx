import { useState } from "preact/hooks";
import type { Server } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { count } from "../format.ts";
import { Fold } from "../parts/folding.tsx";
import { Problem } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { Block } from "../text/code.tsx";
import { OutsideLink, webAddress } from "../text/link.tsx";

export function AuthorizationLink({ url }: { url: string }) {
  return (
    <>
      This server needs your consent.{" "}
      <OutsideLink to={url}>Authorize at {webAddress(url)?.host}</OutsideLink>, then come back here.
    </>
  );
}

export function ServerRow({ server, changed }: { server: Server; changed(): void }) {
  const { baton } = useAccess();
  const { name, shared, url, description, tool_count, skipped = [], warnings = [] } = server;
  const { busy, error, run } = useAction();
  const [link, setLink] = useState<string | null>(null);
  const locked = server.authorization === "required";
  const notes = [...warnings, ...skipped.map(({ tool, reason }) => `Skipped ${tool}: ${reason}`)];
  const act = () =>
    run(async () => {
      if (locked) setLink((await baton.servers.authorize(name)).authorization_url);
      else await baton.servers.refresh(name).then(changed);
    });
  return (
    <li>
      <div class="heading">
        <b>{name}</b>
        <span class={locked ? "tag warn" : "tag"}>
          {locked ? "Not authorized" : count(tool_count, "tool")}
        </span>
        <code class="note">{shared ? "shared by the operator" : (server.base_url ?? url)}</code>
        {!shared && (
          <button type="button" class="quiet" aria-disabled={busy} onClick={act}>
            {locked ? "Authorize" : "Refresh"}
          </button>
        )}
      </div>
      {description && <p class="muted clamped">{description}</p>}
      {locked && link && (
        <p role="status">
          <AuthorizationLink url={link} />
        </p>
      )}
      {notes.length > 0 && (
        <Fold class="aside" summary={count(notes.length, "warning")}>
          <Block text={notes.join("\n")} />
        </Fold>
      )}
      <Problem error={error} />
    </li>
  );
}
