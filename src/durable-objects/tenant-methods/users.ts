import type { AuthorizationResponse } from "../../api/servers.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { UserLimits } from "../../api/users.ts";
import type { CredentialHolder } from "../../tenants/admission/admission.ts";
import { readState, writeState } from "../../tenants/state.ts";
import type { UserNotes } from "../../tenants/users/notes.ts";
import type { ExportPosition } from "../../tenants/users/user-data.ts";
import type { Implementing, Methods } from "./types.ts";

/** End users, with their limits, notes and credentials. */
export const userMethods = {
  /** Returns the epoch for a new token. */
  async enterUser(life, user: string, agents: string[] = []) {
    const { store, users } = await life.current();
    for (const agent of agents) store.get("agent", agent);
    return users.enter(user).epoch;
  },

  userEpoch: (life, user: string) => life.unlessDeleted?.users.epochOf(user) ?? null,
  getUser: (life, user: string) => life.live.users.get(user, Date.now()),
  listUsers: (life, query: PageQuery) => life.live.users.page(query, Date.now()),
  exportUserData: (life, user: string, at: ExportPosition) => life.live.userData.page(user, at),

  /** False if the alarm has more to erase. The alarm is set first, for a crash in the middle. */
  async deleteUser(life, user: string) {
    const { users, userData } = life.live;
    users.get(user, Date.now());
    await life.wakeBy(Date.now() + 1000);
    users.markDeleting(user);
    return userData.erase(user).catch(() => false);
  },

  /** With no `user`, the default for each. */
  userLimits(life, user: string | null) {
    const { database, users } = life.live;
    return user === null ? readState(database, "userLimits") : users.ownLimits(user);
  },

  setUserLimits(life, user: string | null, limits: UserLimits) {
    const { database, users } = life.live;
    if (user === null) writeState(database, "userLimits", limits);
    else users.setLimits(user, limits);
    return limits;
  },

  notesOf: (life, user) => life.live.notes.list(user).data,
  changeNotes: (life, user, change) => life.live.notes.change(user, change, Date.now()),
  deleteNotes: (life, user: string, id?: string) => life.live.notes.delete(user, id),

  listCredentials: async (life, user: string, query: PageQuery) =>
    (await life.current()).credentials.page(user, query),
  getCredential: async (life, holder: CredentialHolder) =>
    (await life.current()).credentials.get(holder),
  deleteCredential: (life, holder: CredentialHolder) => life.live.credentials.delete(holder),

  async putCredential(life, holder: CredentialHolder, headers: Record<string, string>) {
    const saved = await (await life.current()).signIns.putHeaders(holder, headers);
    await life.wakeSessions();
    return saved;
  },

  /** Returns the URL to open, for a user or for the link that they were given. */
  async beginSignIn(life, holder: CredentialHolder | string) {
    const { signIns } = await life.current();
    return typeof holder === "string" ? signIns.open(holder) : signIns.begin(holder);
  },

  signInHolder: (life, state: string) => life.live.signIns.holderOf(state),

  async finishSignIn(life, state: string, response: AuthorizationResponse) {
    const holder = await (await life.current()).signIns.finish(state, response);
    await life.wakeSessions();
    return holder;
  },
} satisfies Methods & Implementing<UserNotes>;
