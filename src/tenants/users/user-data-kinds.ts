import type { Page } from "../../api/json.ts";
import type { SessionList } from "../admission/session-list.ts";
import type { ScheduleStore } from "../schedules/schedule-store.ts";
import type { CredentialStore } from "./credential-store.ts";
import type { Notes } from "./notes.ts";
import type { SignIns } from "./sign-ins.ts";
import type { UserDataKind } from "./user-data.ts";

interface Stores {
  schedules: ScheduleStore;
  sessions: SessionList;
  credentials: CredentialStore;
  signIns: SignIns;
  notes: Notes;
  /** The loader's `LibraryStore`, which this room may not import. */
  library: {
    examplesOf(user: string, after: string): Page<{ name: string }>;
    delete(kind: "example", name: string): void;
  };
}

/** All that a tenant keeps of an end user, in the order of erasing. */
export function userDataKinds(stores: Stores): UserDataKind[] {
  const { schedules, sessions, credentials, signIns, notes, library } = stores;
  return [
    {
      kind: "schedule",
      list: (user, after) => schedules.page({ user, after: String(after ?? ""), limit: 100 }),
      erase: (user) => schedules.deleteAllOf(user),
    },
    {
      kind: "session",
      list: (user, after) => sessions.page((after as number | null) ?? undefined, 100, user),
      erase: (user) => sessions.eraseOf(user),
    },
    {
      kind: "credential",
      list: (user, after) => credentials.page(user, { after: String(after ?? ""), limit: 100 }),
      erase: (user) => signIns.erase(user),
    },
    notes,
    {
      kind: "example",
      list: (user, after) => library.examplesOf(user, String(after ?? "")),
      erase(user) {
        for (const { name } of library.examplesOf(user, "").data) library.delete("example", name);
      },
    },
  ];
}
