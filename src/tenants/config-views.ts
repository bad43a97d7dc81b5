import type { Page } from "../api/json.ts";
import type { PageQuery } from "../api/tenants.ts";
import type { Entry, Kind } from "./config-entries.ts";
import type { ConfigStore } from "./config-store.ts";

const PAGE_CHARACTERS = 2_000_000;

/** An entry as callers see it: with no secret, nor a shared one's address. */
export type ConfigView = { name: string; shared: boolean };

const VIEWS: { [K in Kind]: (entry: Entry<K>) => { name: string } } = {
  agent: ({ value }) => value,

  search: ({ value }) => value,

  hook: ({ value: { secrets: _, ...rest } }) => rest,

  endpoint: ({ value: { api_key, base_url, parameters, ...rest }, shared }) => ({
    ...rest,
    ...(!shared && { base_url, parameters, has_api_key: api_key !== undefined }),
  }),

  server: ({ value, shared }) => ({
    name: value.name,
    description: value.description ?? value.listing.description,
    tool_count: value.listing.tool_count,
    timeout_seconds: value.timeout_seconds,
    ...(value.oauth && { authorization: value.authorized ? "granted" : "required" }),
    ...(!shared && {
      url: value.shown_url,
      header_names: value.header_names,
      skipped: value.listing.skipped,
      warnings: value.listing.warnings,
    }),
  }),
};

export function viewOf<K extends Kind>(store: ConfigStore, kind: K, name: string): ConfigView {
  const entry = store.get(kind, name);
  return { ...VIEWS[kind](entry), shared: entry.shared || store.holdsShared };
}

/** A page ends early where its entries are large. */
export function listViews(store: ConfigStore, kind: Kind, query: PageQuery): Page<ConfigView> {
  const names = store.names(kind, query.after, query.limit + 1);
  const data: ConfigView[] = [];
  let characters = 0;
  for (const name of names.slice(0, query.limit)) {
    const view = viewOf(store, kind, name);
    data.push(view);
    characters += JSON.stringify(view).length;
    if (characters > PAGE_CHARACTERS) break;
  }
  return { data, next: data.length < names.length ? (data.at(-1)?.name ?? null) : null };
}
