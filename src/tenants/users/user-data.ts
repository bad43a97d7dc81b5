import type { Page } from "../../api/json.ts";
import { logFault } from "../../api/log.ts";
import type { Users } from "./users.ts";

const RETRY_MS = 30_000;
const USERS_PER_SWEEP = 4;

type Cursor = Page<unknown>["next"];

/**
 * One kind of thing that a tenant keeps of an end user. Listing it in `userDataKinds` puts it in the
 * user's export and their deletion. Call `users.enter` or `users.confirm` just before storing one, so
 * that none is added behind a deletion. What a session holds goes with it, and needs no entry.
 */
export interface UserDataKind {
  /** The field that holds each item in an export, as in `{"note": {...}}`. */
  kind: string;
  /** `after` is null at first, and then the `next` of the page before. No item may hold a secret. */
  list(user: string, after: Cursor): Page<object> | Promise<Page<object>>;
  /** May erase only some: it is called again, also after a crash, until `list` is empty. */
  erase(user: string): unknown;
}

/** Where an export has got to. */
export interface ExportPosition {
  kind: number;
  after: Cursor;
}

export interface ExportPage {
  kind: string;
  data: object[];
  next: ExportPosition | null;
}

/** Exports and erases all that is kept of a user. */
export class UserData {
  readonly #users: Users;
  /** Erased in this order, so what can start a run comes before sessions, and what a run adds after. */
  readonly #kinds: UserDataKind[];
  readonly #erasing = new Map<string, Promise<boolean>>();

  constructor(users: Users, kinds: UserDataKind[]) {
    this.#users = users;
    this.#kinds = kinds;
  }

  async page(user: string, { kind, after }: ExportPosition): Promise<ExportPage> {
    const kept = this.#kinds[kind] as UserDataKind;
    const { data, next } = await kept.list(user, after);
    const following = kind + 1 < this.#kinds.length ? { kind: kind + 1, after: null } : null;
    return { kind: kept.kind, data, next: next === null ? following : { kind, after: next } };
  }

  /** For a user who is marked as being deleted. False if some is left, for `sweep`. */
  erase(user: string): Promise<boolean> {
    // Two passes at once could outlive the mark, and erase what the user has stored since.
    const pass =
      this.#erasing.get(user) ?? this.#pass(user).finally(() => this.#erasing.delete(user));
    this.#erasing.set(user, pass);
    return pass;
  }

  /** Goes on with the deletions that are under way. Returns when to go on again, or null. */
  async sweep(now: number): Promise<number | null> {
    const passes = this.#users.beingDeleted(USERS_PER_SWEEP).map((user) => this.erase(user));
    const failed = (await Promise.allSettled(passes)).find(({ status }) => status === "rejected");
    if (failed?.status === "rejected") logFault("user_not_erased", failed.reason);
    if (this.#users.beingDeleted(1).length === 0) return null;
    return failed ? now + RETRY_MS : now;
  }

  async #pass(user: string): Promise<boolean> {
    for (const kept of this.#kinds) {
      await kept.erase(user);
      if ((await kept.list(user, null)).data.length > 0) return false;
    }
    this.#users.remove(user);
    return true;
  }
}
