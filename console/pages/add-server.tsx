import { useState } from "preact/hooks";
import type { Server } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { count } from "../format.ts";
import { Problem } from "../parts/states.tsx";
import { submitted, useAction } from "../requests.ts";
import { webAddress } from "../text/link.tsx";
import { AuthorizationLink } from "./server-row.tsx";

/** `https://mcp.linear.app/mcp` is "linear". */
function nameFrom(url: string): string {
  const labels = webAddress(url.trim())?.hostname.split(".") ?? [];
  return labels.find((label) => !/^(mcp|api|www|\d+)$/.test(label)) ?? "server";
}

export function AddServer({ known, added }: { known: Server[]; added(): void }) {
  const { baton } = useAccess();
  const { busy, error, run } = useAction();
  const [url, setUrl] = useState("");
  const [isApi, setIsApi] = useState(false);
  const [baseUrl, setBaseUrl] = useState("");
  const suggested = nameFrom((isApi && baseUrl) || url);
  const [saved, setSaved] = useState<Server | null>(null);
  const now = known.find(({ name }) => name === saved?.name) ?? saved;

  const add = (fields: FormData, form: HTMLFormElement) =>
    run(async () => {
      setSaved(null);
      const name = String(fields.get("server")).trim() || suggested;
      const token = String(fields.get("token")).trim();
      const Authorization = token.includes(" ") ? token : `Bearer ${token}`;
      const headers = token ? { Authorization } : undefined;
      const address = isApi
        ? { openapi: url.trim(), base_url: baseUrl.trim() || undefined }
        : { url: url.trim() };
      setSaved(await baton.servers.create(name, { ...address, headers }));
      form.reset();
      setUrl("");
      setBaseUrl("");
      setIsApi(false);
      added();
    });

  return (
    <form class="card form" aria-label="Add a server" onSubmit={submitted(add)}>
      <div class="fields">
        <label class="field">
          <span>Kind</span>
          <select onChange={(event) => setIsApi(event.currentTarget.value === "openapi")}>
            <option value="mcp">MCP server</option>
            <option value="openapi">OpenAPI document</option>
          </select>
        </label>
        <label class="field wide">
          <span>URL</span>
          <input
            type="url"
            placeholder={
              isApi ? "https://api.example.com/openapi.json" : "https://mcp.example.com/mcp"
            }
            required
            value={url}
            onInput={(event) => setUrl(event.currentTarget.value)}
          />
        </label>
        {isApi && (
          <label class="field">
            <span>Base URL</span>
            <input
              type="url"
              placeholder="From the document"
              value={baseUrl}
              onInput={(event) => setBaseUrl(event.currentTarget.value)}
            />
          </label>
        )}
        <label class="field">
          <span>Name</span>
          <input name="server" placeholder={url ? suggested : "From the URL"} />
        </label>
        <label class="field">
          <span>Bearer token</span>
          <input name="token" type="password" autoComplete="off" placeholder="If it needs one" />
        </label>
        <button type="submit" class="primary" aria-disabled={busy}>
          {busy ? "Listing…" : "Add"}
        </button>
      </div>
      <Problem error={error} />
      {now && (
        <p role="status">
          {now.authorization === "required" && saved?.authorization_url ? (
            <AuthorizationLink url={saved.authorization_url} />
          ) : (
            `Added ${now.name}, with ${count(now.tool_count, "tool")}.`
          )}
        </p>
      )}
    </form>
  );
}
