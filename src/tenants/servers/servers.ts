import { BatonError, invalidField, isBatonError } from "../../api/errors.ts";
import type { Listing, ServerFields, SkippedTool, ToolDefinition } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import type { OpenServer, ToolSources } from "../../api/tool-source.ts";
import type { Database } from "../../storage/database.ts";
import type { ServerAccess } from "../admission/admission.ts";
import { deleteUnused } from "../config/agents.ts";
import type { StoredServer } from "../config/config-entries.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { digest } from "../security/credentials.ts";
import { SECRET_FIELD } from "../security/known-secrets.ts";
import type { Vault } from "../security/vault.ts";
import { type Authorizations, credentialOf, type OAuthCallback } from "./authorizations.ts";
import type { Grants } from "./grants.ts";
import type { ServerLister } from "./server-lister.ts";
import { maskUrl, type ServerSecrets } from "./server-secrets.ts";

const MINUTE = 60_000;
/** How long a listing holds: what its server says, within these bounds. */
export const LISTING_MS = { least: 5 * MINUTE, most: 60 * MINUTE };
const REFRESHED_AT_ONCE = 3;
const FAULTS_KEPT = 100;
const LISTED_NONE =
  "it now lists no tools, so those that it listed before are kept; save it again to drop them";

/** The tenant's search index. It holds, for each name, the server that the name stands for. */
export interface ToolIndex {
  putServer(
    name: string,
    description: string,
    tools: ToolDefinition[],
  ): { toolCount: number; skipped: SkippedTool[] };
  deleteServer(name: string): void;
}

export interface ServersOptions {
  database: Database;
  store: ConfigStore;
  index: ToolIndex;
  vault: Vault;
  sources: ToolSources;
  lister: ServerLister;
  grants: Grants;
  authorizations: Authorizations;
}

type Unlisted = Omit<StoredServer, "listing" | "protocol" | "authorized">;

/** A tenant's own servers, and the listing of their tools. */
export class Servers {
  readonly #options: ServersOptions;
  readonly #refreshing = new Map<string, Promise<void>>();

  constructor(options: ServersOptions) {
    this.#options = options;
  }

  /**
   * Nothing changes unless the server can be listed or authorized. Returns the URL to open, if it
   * needs authorizing. `check` may refuse the save.
   */
  async put(
    name: string,
    config: ServerFields,
    oauthCallback: OAuthCallback,
    check = () => {},
  ): Promise<string | undefined> {
    check();
    const { description, timeout_seconds } = config;
    const { sources, lister, vault } = this.#options;
    const source = sources.forConfig(config);
    const secrets = source.secrets(config);
    const { listing, oauth, url } = await lister.listOrAuthorize(
      source,
      { ...secrets, name, timeout_seconds },
      config,
      oauthCallback,
    );
    const server = {
      name,
      source: source.kind,
      description,
      timeout_seconds,
      secrets: await vault.seal(JSON.stringify(secrets)),
      shown_url: secrets.url && maskUrl(secrets.url),
      header_names: Object.keys(secrets.headers ?? {}),
      oauth,
      ...(config.per_user && {
        per_user: {
          origin: oauthCallback.origin,
          oauth: source.usesOAuth === true && credentialOf(secrets as ServerSecrets),
          connect_url: config.connect_url,
        },
      }),
    };
    checkPerUser(config, listing.baseUrl ?? secrets.url);
    // Listing takes time, in which another request may have taken the name or changed the server.
    check();
    this.#save(server, listing);
    return url;
  }

  /** The body that would save it again, with its secrets. */
  async saved(name: string): Promise<object> {
    const { store, sources } = this.#options;
    store.refuseIfInWorker("server", name);
    const server = store.getOwn("server", name).value;
    const { description, timeout_seconds, per_user } = server;
    const own = sources.ofKind(server.source).configOf?.(await this.#open(server));
    if (!own) throw new BatonError("conflict", "This kind of server is saved only whole. Use PUT.");
    const users = per_user && { per_user: true, connect_url: per_user.connect_url };
    return { ...own, description, timeout_seconds, ...users };
  }

  /** A new URL to open. Any grant stays in use until another replaces it. */
  async authorize(name: string, oauthCallback: OAuthCallback): Promise<string> {
    const { store, lister } = this.#options;
    const server = store.getOwn("server", name).value;
    if (server.oauth) return lister.authorize(await this.#open(server), oauthCallback);
    throw new BatonError(
      "conflict",
      `The server "${name}" was saved without OAuth. Save it again with "oauth": {}.`,
    );
  }

  /** A failure here leaves the grant in place, and the user must be told so. */
  async listAuthorized(name: string): Promise<void> {
    await this.refresh(name).catch((error) => {
      if (!isBatonError(error)) throw error;
      const message = `Access was granted, but the server's tools could not be listed yet. ${error.message}`;
      throw new BatonError(error.code, message);
    });
  }

  delete(name: string): void {
    const { database, store, index } = this.#options;
    database.transaction(() => {
      deleteUnused(store, "server", name);
      index.deleteServer(name);
      this.#options.authorizations.keepOnly(name, false);
    });
  }

  access(name: string): ServerAccess | null {
    const server = this.#options.store.find("server", name);
    if (!server) return null;
    const { source, secrets, timeout_seconds, protocol, oauth } = server.value;
    return { name, source, secrets, timeout_seconds, protocol, oauth, shared: server.shared };
  }

  /** A listing under way may have begun before the change, so callers share the one after it. */
  async refresh(name: string): Promise<void> {
    await Promise.allSettled([this.#refreshing.get(name)]);
    const refreshing =
      this.#refreshing.get(name) ??
      this.#listAgain(name).finally(() => this.#refreshing.delete(name));
    this.#refreshing.set(name, refreshing);
    await refreshing;
  }

  /** Lists a few stale servers again. One that is down keeps its tools, and is tried later. */
  async refreshStale(now: number): Promise<void> {
    if (this.#refreshing.size >= REFRESHED_AT_ONCE) return;
    const { store } = this.#options;
    const names = store.staleServers(now, REFRESHED_AT_ONCE - this.#refreshing.size);
    for (const name of names) store.setStaleAt(name, now + LISTING_MS.least);
    await Promise.allSettled(names.map((name) => this.refresh(name)));
  }

  async #listAgain(name: string): Promise<void> {
    const { store, sources, lister } = this.#options;
    const server = store.getOwn("server", name).value;
    const source = sources.ofKind(server.source);
    const listing = await lister.list(source, await this.#open(server), server.oauth, {
      previous: server.protocol,
    });
    // It was replaced or deleted meanwhile.
    if (store.own("server", name)?.value.secrets !== server.secrets) return;
    if (!listing) store.setStaleAt(name, Date.now() + LISTING_MS.most);
    else if (digestOf(listing) === server.listing.digest) store.setStaleAt(name, staleAt(listing));
    else if (!this.#keepsTools(name, listing)) this.#save(server, listing);
  }

  /** A server that is starting, or has lost its own upstream, often lists nothing for a while. */
  #keepsTools(name: string, listing: Listing): boolean {
    const { store } = this.#options;
    const server = store.getOwn("server", name).value;
    if (listing.tools.length > 0 || server.listing.tool_count === 0) return false;
    const { warnings } = server.listing;
    if (!warnings.includes(LISTED_NONE)) {
      // No listing has this digest, so the next one with tools is saved, which ends the warning.
      const kept = { ...server.listing, digest: "", warnings: [LISTED_NONE, ...warnings] };
      store.put("server", { ...server, listing: kept });
    }
    store.setStaleAt(name, staleAt(listing));
    return true;
  }

  async #open<Secrets>(server: StoredServer): Promise<OpenServer<Secrets>> {
    const { name, timeout_seconds, secrets } = server;
    return { ...JSON.parse(await this.#options.vault.open(secrets)), name, timeout_seconds };
  }

  #save(server: Unlisted, listing: Listing): void {
    const { database, store, index, grants, authorizations } = this.#options;
    const description = clipEnd(listing.description, 4000);
    database.transaction(() => {
      const indexed = index.putServer(
        server.name,
        server.description ?? description,
        listing.tools,
      );
      const skipped = [...listing.skipped, ...indexed.skipped].slice(0, FAULTS_KEPT);
      authorizations.keepOnly(server.name, server.oauth);
      store.put("server", {
        ...server,
        authorized: server.oauth !== false && grants.has(server.name, server.oauth),
        protocol: listing.protocol,
        listing: {
          description,
          base_url: listing.baseUrl && maskUrl(listing.baseUrl),
          digest: digestOf(listing),
          tool_count: indexed.toolCount,
          skipped: skipped.map(({ tool, reason }) => ({
            tool: clipEnd(tool, 200),
            reason: clipEnd(reason, 300),
          })),
          warnings: listing.warnings.slice(0, FAULTS_KEPT).map((warning) => clipEnd(warning, 300)),
        },
      });
      store.setStaleAt(server.name, staleAt(listing));
    });
  }
}

/** Users' calls leave the tenant's headers out, but its URL is the same for all. */
function checkPerUser({ per_user, connect_url }: ServerFields, url: string | undefined): void {
  if (connect_url && !per_user) throw invalidField("connect_url", 'it needs "per_user": true.');
  if (!per_user) return;
  if (!url)
    throw invalidField("per_user", "this kind of server has no URL to send credentials to.");
  const key = [...new URL(url).searchParams.keys()].find((name) => SECRET_FIELD.test(name));
  if (key === undefined) return;
  throw invalidField(
    "per_user",
    `every user's calls would bear the "${clipEnd(key, 60)}" in the server's URL. Move it to headers.`,
  );
}

/** Some servers list their tools in a new order each time. */
function digestOf({ ttlMs: _, tools, ...rest }: Listing): string {
  return digest(
    [rest, ...tools]
      .map((part) => digest(JSON.stringify(part)))
      .sort()
      .join(),
  );
}

function staleAt({ tools, ttlMs = LISTING_MS.most }: Listing): number {
  if (tools.length === 0) return Date.now() + LISTING_MS.least;
  return Date.now() + Math.min(LISTING_MS.most, Math.max(LISTING_MS.least, ttlMs));
}
