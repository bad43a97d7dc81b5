import type { Note } from "../src/api/notes.ts";
import { Collection } from "./configuration.ts";
import { segment, type Transport } from "./transport.ts";
import type {
  Credential,
  CredentialConfig,
  NewUserToken,
  Page,
  SessionToken,
  User,
  UserLimits,
} from "./types.ts";

/** A rate and a budget: one user's own, or the default for each user. */
export class Limits {
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, path: string) {
    this.#transport = transport;
    this.#path = path;
  }

  get(): Promise<UserLimits> {
    return this.#transport.json({ method: "GET", path: this.#path });
  }

  put(limits: UserLimits): Promise<UserLimits> {
    return this.#transport.json({ method: "PUT", path: this.#path, body: limits });
  }

  delete(): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: this.#path });
  }
}

/** A user's credentials, each under the name of a `per_user` server. */
export class Credentials extends Collection<CredentialConfig, Credential> {
  /** A URL at which the user can grant access, before any run needs it. It lasts 15 minutes. */
  async authorize(server: string): Promise<{ authorization_url: string }> {
    const path = `${this.pathOf(server)}/authorize`;
    return this.transport.json({ method: "POST", path, repeatable: true });
  }
}

/**
 * One of the people who use your app.
 *
 * @example
 * const { token } = await baton.user("ada@example.com").createToken({ agents: ["support"] });
 */
export class EndUser {
  readonly credentials: Credentials;
  readonly limits: Limits;
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, user: string) {
    this.#transport = transport;
    this.#path = `/v1/users/${segment(user)}`;
    this.credentials = new Credentials(transport, `${this.#path}/credentials`);
    this.limits = new Limits(transport, `${this.#path}/limits`);
  }

  /** The limits in force, and what they have spent this month. */
  get(): Promise<User> {
    return this.#transport.json({ method: "GET", path: this.#path });
  }

  /** A short-lived key to this user's sessions alone, for a browser. */
  createToken(token: NewUserToken = {}): Promise<SessionToken> {
    const path = `${this.#path}/tokens`;
    return this.#transport.json({ method: "POST", path, body: token, repeatable: true });
  }

  /** What agents remember of them, the oldest first. Their own token may read and delete these. */
  async notes(): Promise<Note[]> {
    const call = { method: "GET", path: `${this.#path}/notes` } as const;
    return (await this.#transport.json<Page<Note>>(call)).data;
  }

  deleteNote(id: string): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: `${this.#path}/notes/${segment(id)}` });
  }

  deleteNotes(): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: `${this.#path}/notes` });
  }

  /** The reply's body is all that is kept of them, as JSON Lines. */
  export(): Promise<Response> {
    return this.#transport.send({ method: "GET", path: `${this.#path}/export` });
  }

  /** Ends their tokens and erases them. `done` is false if Baton goes on with it in the background. */
  async delete(): Promise<{ done: boolean }> {
    const { status } = await this.#transport.send({ method: "DELETE", path: this.#path });
    return { done: status === 204 };
  }
}
