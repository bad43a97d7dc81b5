import { randomBytes } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import type { Page } from "../../api/json.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { Refusal } from "../../api/tool-source.ts";
import type { Credential } from "../../api/users.ts";
import type { Database } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import type { CredentialHolder, Sealed } from "../admission/admission.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { pageOf } from "../pages.ts";
import type { Vault } from "../security/vault.ts";
import { type Grant, type GrantsOptions, isDue, SCOPE_CHARACTERS } from "../servers/grants.ts";

/** The last two tables are those of sign-ins.ts and credential-waits.ts. */
export const CREDENTIALS_FORMAT: Format = {
  name: "credentials",
  migrations: [
    `CREATE TABLE user_credentials (
      user TEXT, server TEXT, id TEXT NOT NULL, kind TEXT NOT NULL, audience TEXT NOT NULL,
      header_names TEXT NOT NULL, saved_at TEXT NOT NULL, refused INTEGER NOT NULL DEFAULT 0,
      needed_scope TEXT NOT NULL DEFAULT '', sealed TEXT NOT NULL, PRIMARY KEY (user, server)
    );
    CREATE TABLE sign_ins (
      user TEXT, server TEXT, link TEXT NOT NULL UNIQUE, state TEXT UNIQUE, audience TEXT,
      expires_at INTEGER, flow TEXT, PRIMARY KEY (user, server)
    );
    CREATE TABLE credential_waits (
      session TEXT, server TEXT, user TEXT NOT NULL, due TEXT, PRIMARY KEY (session, server)
    ) WITHOUT ROWID;
    CREATE INDEX credential_waits_by_user ON credential_waits (user, server);
    CREATE INDEX credential_waits_due ON credential_waits (due) WHERE due IS NOT NULL`,
  ],
};

/** What a credential was given for, and is never sent to anything but. */
type Audiences = Record<Credential["kind"], string | false>;

export interface CredentialRow extends CredentialHolder {
  /** New with each saving, and the same through a grant's refreshes. */
  id: string;
  kind: Credential["kind"];
  audience: string;
  header_names: string;
  saved_at: string;
  refused: number;
  needed_scope: string;
  /** JSON of `{headers}`, or of a grant. */
  sealed: Sealed;
}

/** Each user's headers or OAuth grant for the servers that are `per_user`. */
export class CredentialStore {
  readonly #database: Database;
  readonly #store: ConfigStore;
  readonly #vault: Vault;
  readonly #oauth: GrantsOptions["oauth"];
  readonly #refreshing = new Map<Sealed, Promise<void>>();

  constructor({ database, store, vault, oauth }: GrantsOptions) {
    this.#database = database;
    this.#store = store;
    this.#vault = vault;
    this.#oauth = oauth;
  }

  /** Headers are for the origin that calls go to, and a grant for one URL and client. */
  audiences(server: string): Audiences {
    const found = this.#store.find("server", server)?.value;
    if (!found?.per_user) return { headers: false, oauth: false };
    const origin = URL.parse(found.listing.base_url ?? found.shown_url ?? "")?.origin;
    return { headers: origin ?? false, oauth: found.per_user.oauth };
  }

  /** The credential to call with, if there is one. */
  usable(holder: CredentialHolder): CredentialRow | undefined {
    const row = this.find(holder);
    return row && this.#statusOf(row) === "ready" ? row : undefined;
  }

  find({ user, server }: CredentialHolder): CredentialRow | undefined {
    const sql = "SELECT * FROM user_credentials WHERE user = ? AND server = ?";
    return this.#database.query<CredentialRow>(sql, user, server)[0];
  }

  get(holder: CredentialHolder): Credential {
    const row = this.find(holder);
    if (row) return this.#view(row);
    const message = `This user has no credential for "${holder.server}". PUT one here, or let them authorize.`;
    throw new BatonError("not_found", message);
  }

  page(user: string, { after, limit }: PageQuery): Page<Credential> {
    const sql =
      "SELECT * FROM user_credentials WHERE user = ? AND server > ? ORDER BY server LIMIT ?";
    const rows = this.#database.query<CredentialRow>(sql, user, after, limit + 1);
    const { data, next } = pageOf(rows, limit, (row) => row.server);
    return { data: data.map((row) => this.#view(row)), next };
  }

  /** `audience` was read before the secret was sealed, or fetched. */
  put(
    { user, server }: CredentialHolder,
    { kind, audience, sealed }: Pick<CredentialRow, "kind" | "audience" | "sealed">,
    headerNames: string[] = [],
  ): void {
    if (this.audiences(server)[kind] !== audience) {
      throw new BatonError(
        "conflict",
        `The server "${server}" was changed meanwhile. Start again.`,
      );
    }
    this.#database.query(
      "INSERT OR REPLACE INTO user_credentials VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
      ...[user, server, randomBytes(8).toString("hex"), kind, audience],
      ...[JSON.stringify(headerNames), new Date().toISOString()],
      ...[this.find({ user, server })?.needed_scope ?? "", sealed],
    );
  }

  delete(holder: CredentialHolder): void {
    this.get(holder);
    const sql = "DELETE FROM user_credentials WHERE user = ? AND server = ?";
    this.#database.query(sql, holder.user, holder.server);
  }

  /** For a server that was saved or deleted. */
  dropOutdated(server: string): void {
    const { headers, oauth } = this.audiences(server);
    const sql = "DELETE FROM user_credentials WHERE server = ? AND audience NOT IN (?, ?)";
    this.#database.query(sql, server, headers || "", oauth || "");
  }

  /** It is kept, so that the app can see why its user is asked again. */
  refuse({ user, server }: CredentialHolder, id: string): void {
    const sql = "UPDATE user_credentials SET refused = 1 WHERE user = ? AND server = ? AND id = ?";
    this.#database.query(sql, user, server, id);
  }

  /** A current access token of the grant with this id. Null if the user must authorize again. */
  async token(holder: CredentialHolder, id: string, refusal?: Refusal): Promise<string | null> {
    const current = async () => {
      const row = this.usable(holder);
      if (row?.id !== id) return null;
      return { row, grant: JSON.parse(await this.#vault.open(row.sealed)) as Grant };
    };
    const found = await current();
    if (!found) return null;
    const { row, grant } = found;
    if (typeof refusal === "object") {
      this.#widen(row, refusal.scope);
      return null;
    }
    const works = () => grant.accessToken !== refusal && Date.now() < (grant.expiresAt ?? Infinity);
    if (works() && !isDue(grant, Date.now())) return grant.accessToken;
    try {
      await this.#refreshOnce(row, grant);
    } catch (error) {
      if (!works()) throw error;
    }
    return (await current())?.grant.accessToken ?? null;
  }

  /** The next authorization asks for these scopes too. */
  #widen({ user, server, needed_scope }: CredentialRow, scope: string): void {
    const needed = [...new Set(`${needed_scope} ${scope}`.split(" "))].join(" ").trim();
    if (needed.length > SCOPE_CHARACTERS) return;
    const sql = "UPDATE user_credentials SET needed_scope = ? WHERE user = ? AND server = ?";
    this.#database.query(sql, needed, user, server);
  }

  /** A refresh token may be good only once, so all who read this sealing share one refresh. */
  async #refreshOnce(row: CredentialRow, grant: Grant): Promise<void> {
    const { user, server, id, sealed } = row;
    if (this.find(row)?.sealed !== sealed) return;
    const refresh = async () => {
      const next = await this.#oauth.refresh(grant);
      if (!next) return this.refuse(row, id);
      this.#database.query(
        "UPDATE user_credentials SET sealed = ? WHERE user = ? AND server = ? AND id = ?",
        ...[await this.#vault.seal(JSON.stringify(next)), user, server, id],
      );
    };
    const refreshing =
      this.#refreshing.get(sealed) ?? refresh().finally(() => this.#refreshing.delete(sealed));
    this.#refreshing.set(sealed, refreshing);
    await refreshing;
  }

  /** Only a shared server's can be outdated, since the operator changes it from elsewhere. */
  #statusOf({ server, kind, audience, refused }: CredentialRow): Credential["status"] {
    if (this.audiences(server)[kind] !== audience) return "outdated";
    return refused ? "refused" : "ready";
  }

  #view(row: CredentialRow): Credential {
    const { server, kind, header_names, saved_at } = row;
    const status = this.#statusOf(row);
    return { server, kind, status, header_names: JSON.parse(header_names), saved_at };
  }
}
