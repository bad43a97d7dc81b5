import { BatonError } from "../../api/errors.ts";
import type { AuthorizationResponse } from "../../api/servers.ts";
import type { Database } from "../../storage/database.ts";
import type { Sealed } from "../admission/admission.ts";
import { digest } from "../security/credentials.ts";
import type { Vault } from "../security/vault.ts";
import type { Grant, Grants } from "./grants.ts";
import type { ServerSecrets } from "./server-secrets.ts";

export const AUTHORIZATION_MS = 15 * 60_000;
export const OPEN_PER_SERVER = 10;

/** How the user's browser finds its way back to this tenant. */
export interface OAuthCallback {
  origin: string;
  state: string;
}

export interface AuthorizationsOptions {
  database: Database;
  vault: Vault;
  grants: Grants;
  oauth: {
    begin(
      server: ServerSecrets,
      oauthCallback: OAuthCallback,
      moreScopes: string[],
    ): Promise<{ url: string; flow: unknown } | null>;
    finish(flow: unknown, response: AuthorizationResponse): Promise<Grant>;
  };
}

/** A token is for one URL and one client, and this names the pair. */
export function credentialOf({ url, oauth }: ServerSecrets): string {
  const { client_id, client_secret, scope, issuer, parameters } = oauth ?? {};
  // Stored grants are found by this digest, so settings that are not used must not change it.
  const more = issuer || parameters ? [issuer, Object.entries(parameters ?? {}).sort()] : [];
  return digest(JSON.stringify([url, client_id, client_secret, scope, ...more]));
}

/** The authorizations that a user has been sent off to give. */
export class Authorizations {
  readonly #options: AuthorizationsOptions;

  constructor(options: AuthorizationsOptions) {
    this.#options = options;
  }

  /** The URL for the user to open. Null if the server does not use OAuth. */
  async begin(
    server: string,
    secrets: ServerSecrets,
    oauthCallback: OAuthCallback,
  ): Promise<string | null> {
    const { database, vault, grants, oauth } = this.#options;
    const credential = credentialOf(secrets);
    const begun = await oauth.begin(
      secrets,
      oauthCallback,
      grants.neededScopes(server, credential),
    );
    if (!begun) return null;
    const sealed = await vault.seal(JSON.stringify(begun.flow));
    const now = Date.now();
    database.query(
      "INSERT INTO authorizations VALUES (?, ?, ?, ?, ?)",
      ...[digest(oauthCallback.state), server, credential, now + AUTHORIZATION_MS, sealed],
    );
    database.query(
      `DELETE FROM authorizations WHERE expires_at <= ? OR rowid IN
       (SELECT rowid FROM authorizations WHERE server = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)`,
      ...[now, server, OPEN_PER_SERVER],
    );
    return begun.url;
  }

  /** Uses the state up, whatever comes of it. Returns the server's name. */
  async finish(state: string, response: AuthorizationResponse): Promise<string> {
    const { database, vault, grants, oauth } = this.#options;
    const [open] = database.query<{ server: string; credential: string; sealed: Sealed }>(
      "DELETE FROM authorizations WHERE state = ? AND expires_at > ? RETURNING server, credential, sealed",
      ...[digest(state), Date.now()],
    );
    if (!open) throw unknownAuthorization();
    const flow: unknown = JSON.parse(await vault.open(open.sealed));
    await grants.add(open.server, open.credential, await oauth.finish(flow, response));
    return open.server;
  }

  /** Drops all that the server had, or was about to get, under any other credential. */
  keepOnly(server: string, credential: string | false): void {
    const sql = "DELETE FROM authorizations WHERE server = ? AND credential != ?";
    this.#options.database.query(sql, server, credential || "");
    this.#options.grants.keepOnly(server, credential);
  }
}

export function unknownAuthorization(): BatonError {
  return new BatonError(
    "invalid_request",
    "This authorization is unknown, has expired or was already used. Ask for a new URL.",
  );
}
