import { BatonError } from "../../api/errors.ts";
import { type AuthorizationResponse, SIGN_IN_PATH } from "../../api/servers.ts";
import type { Credential } from "../../api/users.ts";
import type { Database } from "../../storage/database.ts";
import type { CredentialHolder, Sealed, UserAccess } from "../admission/admission.ts";
import type { StoredServer } from "../config/config-entries.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { digest } from "../security/credentials.ts";
import type { Vault } from "../security/vault.ts";
import { AUTHORIZATION_MS, type AuthorizationsOptions } from "../servers/authorizations.ts";
import type { ServerSecrets } from "../servers/server-secrets.ts";
import type { CredentialStore } from "./credential-store.ts";
import { type CredentialWaits, WAKE_RETRY_MS } from "./credential-waits.ts";
import type { Users } from "./users.ts";

export interface SignInsOptions {
  database: Database;
  store: ConfigStore;
  vault: Vault;
  users: Users;
  credentials: CredentialStore;
  waits: CredentialWaits;
  oauth: AuthorizationsOptions["oauth"];
  /** Random, and signed for this tenant. */
  newState(): string;
  /** Sets the tenant's alarm. */
  wakeBy(time: number): Promise<void>;
}

type PerUser = StoredServer & Required<Pick<StoredServer, "per_user">>;

/**
 * How a user comes by a credential: the app saves headers, or they open a link. An authorization
 * URL lasts minutes and a run may wait for days, so the link is Baton's own, and makes a new one
 * each time that it is opened. It ends when a credential is saved, so it can replace none that works.
 */
export class SignIns {
  readonly #options: SignInsOptions;

  constructor(options: SignInsOptions) {
    this.#options = options;
  }

  /** What a run of this user may call the server with. Undefined unless it is `per_user`. */
  access(server: string, user: string | undefined): UserAccess | null | undefined {
    const perUser = this.#options.store.find("server", server)?.value.per_user;
    if (!perUser || user === undefined) return perUser && null;
    const holder = { user, server };
    const row = this.#options.credentials.usable(holder);
    if (row) return { id: row.id, headers: row.kind === "headers" ? row.sealed : undefined };
    const { connect_url, origin } = perUser;
    return { url: connect_url ?? `${origin}${SIGN_IN_PATH}?link=${this.#link(holder)}` };
  }

  /** False, and the session is not noted, if it has nothing to wait for. */
  watch(holder: CredentialHolder, session: string): boolean {
    const { store, credentials, waits } = this.#options;
    const isPerUser = store.find("server", holder.server)?.value.per_user;
    if (!isPerUser || credentials.usable(holder)) return false;
    waits.add(holder, session);
    return true;
  }

  async putHeaders(holder: CredentialHolder, headers: Record<string, string>): Promise<Credential> {
    const { users, vault, credentials } = this.#options;
    const audience = credentials.audiences(this.#server(holder.server).name).headers || "";
    const sealed = await vault.seal(JSON.stringify({ headers }));
    await this.#armFor(holder);
    users.enter(holder.user);
    this.#save(holder, { kind: "headers", audience, sealed }, Object.keys(headers));
    return credentials.get(holder);
  }

  /** The URL of the authorization server, for someone who has opened a link. */
  open(link: string): Promise<string> {
    const sql = "SELECT user, server FROM sign_ins WHERE link = ?";
    const [holder] = this.#options.database.query<CredentialHolder>(sql, link);
    if (holder && !this.#options.credentials.usable(holder)) return this.begin(holder);
    throw usedLink();
  }

  /** The same for the app, which may ask at any time. Only a user's latest can be finished. */
  async begin(holder: CredentialHolder): Promise<string> {
    const { database, vault, oauth, users, credentials, newState } = this.#options;
    const { name, secrets, per_user } = this.#server(holder.server);
    users.enter(holder.user);
    const link = this.#link(holder);
    const server: ServerSecrets = { ...JSON.parse(await vault.open(secrets)), headers: {} };
    const scopes = credentials.find(holder)?.needed_scope.split(" ");
    const callback = { origin: per_user.origin, state: newState() };
    const begun = per_user.oauth && (await oauth.begin(server, callback, scopes ?? []));
    if (!begun) {
      const fix = "The app that you are using has to store your credentials for it";
      throw new BatonError("conflict", `The server "${name}" has no OAuth sign-in. ${fix}.`);
    }
    database.query(
      "UPDATE sign_ins SET state = ?, audience = ?, expires_at = ?, flow = ? WHERE link = ?",
      ...[digest(callback.state), per_user.oauth || "", Date.now() + AUTHORIZATION_MS],
      ...[await vault.seal(JSON.stringify(begun.flow)), link],
    );
    return begun.url;
  }

  /** Whom `finish` would connect. */
  holderOf(state: string): CredentialHolder | undefined {
    const sql = "SELECT user, server FROM sign_ins WHERE state = ? AND expires_at > ?";
    return this.#options.database.query<CredentialHolder>(sql, digest(state), Date.now())[0];
  }

  /** Uses the state up, whatever comes of it. Null if it is no user's. */
  async finish(state: string, response: AuthorizationResponse): Promise<CredentialHolder | null> {
    const { database, vault, oauth } = this.#options;
    const [open] = database.query<
      CredentialHolder & { link: string; audience: string; flow: Sealed }
    >(
      "UPDATE sign_ins SET state = NULL WHERE state = ? AND expires_at > ? RETURNING *",
      ...[digest(state), Date.now()],
    );
    if (!open) return null;
    const { user, server, link, audience } = open;
    const grant = await oauth.finish(JSON.parse(await vault.open(open.flow)), response);
    const sealed = await vault.seal(JSON.stringify(grant));
    await this.#armFor(open);
    // The user may have been deleted, or given headers, while the token was fetched.
    if (!database.query("SELECT 1 FROM sign_ins WHERE link = ?", link)[0]) throw usedLink();
    this.#save({ user, server }, { kind: "oauth", audience, sealed });
    return { user, server };
  }

  /** A server was saved or deleted. */
  serverChanged(server: string): void {
    const { database, store, credentials, waits } = this.#options;
    credentials.dropOutdated(server);
    if (store.find("server", server)?.value.per_user) return;
    database.query("DELETE FROM sign_ins WHERE server = ?", server);
    waits.markDue(server);
  }

  erase(user: string): void {
    for (const table of ["user_credentials", "sign_ins", "credential_waits"]) {
      this.#options.database.query(`DELETE FROM ${table} WHERE user = ?`, user);
    }
  }

  /** Just before a saving, so that the sessions that wait hear of it even after a crash. */
  async #armFor(holder: CredentialHolder): Promise<void> {
    const { waits, wakeBy } = this.#options;
    if (waits.has(holder)) await wakeBy(Date.now() + WAKE_RETRY_MS);
  }

  #save(...[holder, ...rest]: Parameters<CredentialStore["put"]>): void {
    const { database, credentials, waits } = this.#options;
    const { user, server } = holder;
    database.transaction(() => {
      credentials.put(holder, ...rest);
      database.query("DELETE FROM sign_ins WHERE user = ? AND server = ?", user, server);
      waits.markDue(server, user);
    });
  }

  #link({ user, server }: CredentialHolder): string {
    const { database, users, newState } = this.#options;
    const sql = "SELECT link FROM sign_ins WHERE user = ? AND server = ?";
    const known = database.query<{ link: string }>(sql, user, server)[0]?.link;
    if (known) return known;
    users.confirm(user);
    const link = newState();
    database.query(
      "INSERT INTO sign_ins (user, server, link) VALUES (?, ?, ?)",
      user,
      server,
      link,
    );
    return link;
  }

  #server(name: string): PerUser {
    const server = this.#options.store.get("server", name).value;
    if (server.per_user) return server as PerUser;
    const message = `The server "${name}" is called with the tenant's own credentials. Save it with "per_user": true first.`;
    throw new BatonError("conflict", message);
  }
}

export const usedLink = () =>
  new BatonError(
    "invalid_request",
    "This link is unknown or was already used. Go back to the app, which will give you another if it needs one.",
  );
