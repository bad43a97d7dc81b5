import { BatonError } from "../../api/errors.ts";
import { clipEnd } from "../../api/text.ts";
import type { Refusal } from "../../api/tool-source.ts";
import type { Database } from "../../storage/database.ts";
import type { Sealed } from "../admission/admission.ts";
import type { ConfigStore } from "../config/config-store.ts";
import type { Vault } from "../security/vault.ts";

/** A token is refreshed this long before it expires, or halfway through a shorter life. */
export const EARLY_MS = 60_000;
export const SCOPE_CHARACTERS = 4000;

/** As much of a grant as is read here. The rest is kept for whoever refreshes it. */
export interface Grant {
  accessToken: string;
  refreshToken: string | null;
  issuedAt: number;
  expiresAt: number | null;
}

export interface GrantsOptions {
  database: Database;
  store: ConfigStore;
  vault: Vault;
  /** Gives null if the grant is of no more use, and throws if it may yet be. */
  oauth: { refresh(grant: Grant): Promise<Grant | null> };
}

/**
 * The OAuth tokens of a tenant's own servers. Each belongs to a credential, which stands for one URL
 * and client. No two sealings are alike, so a grant's sealed text is also its version.
 */
export class Grants {
  readonly #options: GrantsOptions;
  readonly #refreshing = new Map<Sealed, Promise<void>>();

  constructor(options: GrantsOptions) {
    this.#options = options;
  }

  has(server: string, credential: string): boolean {
    return this.#version(server, credential) !== undefined;
  }

  async add(server: string, credential: string, grant: Grant): Promise<void> {
    const { database, store, vault } = this.#options;
    const sealed = await vault.seal(JSON.stringify(grant));
    if (store.own("server", server)?.value.oauth !== credential) throw changedMeanwhile(server);
    database.transaction(() => {
      database.query(
        `INSERT INTO grants (server, credential, sealed) VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET credential = excluded.credential, sealed = excluded.sealed`,
        ...[server, credential, sealed],
      );
      this.#mark(server, true);
    });
  }

  /** Drops what the server was granted under any other credential. */
  keepOnly(server: string, credential: string | false): void {
    const sql = "DELETE FROM grants WHERE server = ? AND credential != ?";
    this.#options.database.query(sql, server, credential || "");
  }

  /** The scopes that the server's refusals have asked for. */
  neededScopes(server: string, credential: string): string[] {
    const sql = "SELECT needed_scope AS scope FROM grants WHERE server = ? AND credential = ?";
    const [row] = this.#options.database.query<{ scope: string }>(sql, server, credential);
    return row?.scope ? row.scope.split(" ") : [];
  }

  /** A current access token. */
  async token(server: string, credential: string, refusal?: Refusal): Promise<string> {
    if (typeof refusal === "object") throw this.#tooNarrow(server, credential, refusal.scope);
    const { version, grant } = await this.#read(server, credential);
    const usable = () =>
      grant.accessToken !== refusal && Date.now() < (grant.expiresAt ?? Infinity);
    if (usable() && !isDue(grant, Date.now())) return grant.accessToken;
    try {
      await this.#refreshOnce(server, credential, version, grant);
    } catch (error) {
      if (!usable()) throw error;
    }
    return (await this.#read(server, credential)).grant.accessToken;
  }

  /** Only the owner can widen a grant, so the scopes are kept for the next authorization. */
  #tooNarrow(server: string, credential: string, scope: string): BatonError {
    const scopes = new Set([...scope.split(" "), ...this.neededScopes(server, credential)]);
    const needed = [...scopes].filter(Boolean).join(" ");
    if (needed.length <= SCOPE_CHARACTERS) {
      const sql = "UPDATE grants SET needed_scope = ? WHERE server = ? AND credential = ?";
      this.#options.database.query(sql, needed, server, credential);
    }
    return new BatonError(
      "server_unavailable",
      `The server "${server}" needs more scopes (${clipEnd(scope, 100)}). ${this.#howToAuthorize(server)} If it was saved with oauth.scope, add them there.`,
    );
  }

  #howToAuthorize(server: string): string {
    const servers = `/v1/${this.#options.store.holdsShared ? "shared/" : ""}servers`;
    return `POST ${servers}/${encodeURIComponent(server)}/authorize gives its owner the URL to open.`;
  }

  /** A refresh token may be good only once, so all who read this version share one refresh. */
  async #refreshOnce(server: string, credential: string, version: Sealed, grant: Grant) {
    if (this.#version(server, credential) !== version) return;
    const refreshing =
      this.#refreshing.get(version) ??
      this.#refresh(server, version, grant).finally(() => this.#refreshing.delete(version));
    this.#refreshing.set(version, refreshing);
    await refreshing;
  }

  /** Touches only the version that it began with: the owner may have authorized again since. */
  async #refresh(server: string, version: Sealed, grant: Grant): Promise<void> {
    const { database, vault, oauth } = this.#options;
    const next = await oauth.refresh(grant);
    const same = "WHERE server = ? AND sealed = ?";
    if (next) {
      const sealed = await vault.seal(JSON.stringify(next));
      database.query(`UPDATE grants SET sealed = ? ${same}`, sealed, server, version);
      return;
    }
    database.transaction(() => {
      const deleted = database.query(`DELETE FROM grants ${same} RETURNING 1`, server, version);
      if (deleted.length > 0) this.#mark(server, false);
    });
  }

  async #read(server: string, credential: string): Promise<{ version: Sealed; grant: Grant }> {
    const { store, vault } = this.#options;
    const version = this.#version(server, credential);
    if (version) return { version, grant: JSON.parse(await vault.open(version)) };
    if (store.own("server", server)?.value.oauth !== credential) throw changedMeanwhile(server);
    throw new BatonError(
      "server_unavailable",
      `The server "${server}" needs authorizing. ${this.#howToAuthorize(server)}`,
    );
  }

  #version(server: string, credential: string): Sealed | undefined {
    const sql = "SELECT sealed FROM grants WHERE server = ? AND credential = ?";
    return this.#options.database.query<{ sealed: Sealed }>(sql, server, credential)[0]?.sealed;
  }

  /** Kept with the server, so that a shared one's copies show it too. */
  #mark(server: string, authorized: boolean): void {
    const { store } = this.#options;
    store.put("server", { ...store.getOwn("server", server).value, authorized });
    if (authorized) store.setStaleAt(server, Date.now());
  }
}

export function isDue({ refreshToken, issuedAt, expiresAt }: Grant, now: number): boolean {
  if (!refreshToken || expiresAt === null) return false;
  return now >= expiresAt - Math.min(EARLY_MS, (expiresAt - issuedAt) / 2);
}

function changedMeanwhile(server: string): BatonError {
  return new BatonError(
    "conflict",
    `The server "${server}" was changed or deleted meanwhile. Start again.`,
  );
}
