import type { AgentConfig } from "../../api/agents.ts";
import type { Page } from "../../api/json.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { Outages } from "../admission/outages.ts";
import type { Entry, Kind } from "./config-entries.ts";
import type { ConfigStore } from "./config-store.ts";

export const PAGE_CHARACTERS = 2_000_000;
const PATTERN_WARNINGS = 100;

/** An entry as callers see it: with no secret, nor a shared one's address. */
export type ConfigView = { name: string; shared: boolean };

/** Holds an agent's `approve` and `allow` patterns against the catalog. */
export interface Patterns {
  check(agent: AgentConfig): void;
  warnings(agent: AgentConfig, server?: string): string[];
}

/** What a view tells besides the settings: an agent's warnings, and an endpoint's outage. */
export interface ViewState {
  patterns?: Patterns;
  outages?: Outages;
}

const VIEWS: { [K in Kind]: (entry: Entry<K>, state: ViewState) => { name: string } } = {
  agent: ({ value: { candidate, ...agent } }, { patterns }) => {
    const warnings = patterns?.warnings(agent) ?? [];
    return {
      ...agent,
      ...(candidate && { candidate: { version: candidate.version, share: candidate.share } }),
      ...(warnings.length > 0 && { warnings }),
    };
  },

  search: ({ value }) => value,

  hook: ({ value: { secrets: _, ...rest } }) => rest,

  endpoint: (
    { value: { api_key, sealed_headers: _, header_names, base_url, parameters, ...rest }, shared },
    { outages },
  ) => ({
    ...rest,
    outage: outages?.of(rest.name),
    ...(!shared && { base_url, parameters, has_api_key: api_key !== undefined, header_names }),
  }),

  server: ({ value, shared }) => ({
    name: value.name,
    description: value.description ?? value.listing.description,
    tool_count: value.listing.tool_count,
    timeout_seconds: value.timeout_seconds,
    ...(value.per_user && { per_user: true, connect_url: value.per_user.connect_url }),
    ...(value.oauth && { authorization: value.authorized ? "granted" : "required" }),
    ...(!shared && {
      url: value.shown_url,
      base_url: value.listing.base_url,
      header_names: value.header_names,
      skipped: value.listing.skipped,
      warnings: value.listing.warnings,
    }),
  }),
};

export function viewOf<K extends Kind>(
  store: ConfigStore,
  kind: K,
  name: string,
  state: ViewState = {},
): ConfigView {
  const entry = store.get(kind, name);
  const inWorker = store.holdsShared && store.isInWorker(kind, name);
  return {
    ...VIEWS[kind](entry, state),
    shared: entry.shared || store.holdsShared,
    ...(inWorker && { in_worker: true, base_url: undefined }),
  };
}

/** A server that was just listed, with a warning for each pattern that now finds no tool on it. */
export function listedView(store: ConfigStore, name: string, patterns: Patterns): ConfigView {
  const unmatched = store
    .names("agent")
    .flatMap((agent) =>
      patterns
        .warnings(store.get("agent", agent).value, name)
        .map((warning) => `The agent "${agent}", ${warning}`),
    );
  const own = store.get("server", name).value.listing.warnings;
  const view = {
    ...viewOf(store, "server", name),
    warnings: [...own, ...unmatched.slice(0, PATTERN_WARNINGS)],
  };
  return view;
}

/** A page ends early where its entries are large. */
export function listViews(
  store: ConfigStore,
  kind: Kind,
  query: PageQuery,
  state?: ViewState,
): Page<ConfigView> {
  const names = store.names(kind, query.after, query.limit + 1);
  const data: ConfigView[] = [];
  let characters = 0;
  for (const name of names.slice(0, query.limit)) {
    const view = viewOf(store, kind, name, state);
    data.push(view);
    characters += JSON.stringify(view).length;
    if (characters > PAGE_CHARACTERS) break;
  }
  return { data, next: data.length < names.length ? (data.at(-1)?.name ?? null) : null };
}
