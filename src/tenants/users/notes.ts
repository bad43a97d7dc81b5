import { randomBytes } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import { NOTE_LIMITS, type Note } from "../../api/notes.ts";
import type { Database } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import type { UserDataKind } from "./user-data.ts";
import type { Users } from "./users.ts";

export const NOTES_FORMAT: Format = {
  name: "notes",
  migrations: [
    `CREATE TABLE notes (
      user TEXT NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, text TEXT NOT NULL,
      agent TEXT NOT NULL, created_at TEXT NOT NULL, PRIMARY KEY (user, position)
    ) WITHOUT ROWID;
    CREATE TABLE note_changes (
      user TEXT NOT NULL, call TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (user, call)
    ) WITHOUT ROWID;
    CREATE INDEX note_changes_by_age ON note_changes (user, at)`,
  ],
};

/** Far longer than a run takes to recover from a crash. */
const CALLS_KEPT_MS = 7 * 86_400_000;

/** What a run asks for. `call` is the same if it is sent again after a crash. */
export interface NoteChange {
  action: "remember" | "forget";
  text: string;
  agent: string;
  call: string;
}

/** `ambiguous`: the text is a part of several notes, and the whole of none. */
export type NoteOutcome = "done" | "full" | "missing" | "ambiguous";

/** What a run may do with its user's notes. */
export interface UserNotes {
  /** The oldest first. */
  notesOf(user: string): Promise<Note[]>;
  changeNotes(user: string, change: NoteChange): Promise<NoteOutcome>;
}

const oneLine = (text: string) =>
  text
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .toWellFormed();
const folded = (text: string) =>
  text
    .normalize()
    .toLowerCase()
    .replace(/(?<=[^.])\.$/, "");

/** What agents remember of each user. */
export class Notes implements UserDataKind {
  readonly kind = "note";
  readonly #database: Database;
  readonly #users: Users;

  constructor(database: Database, users: Users) {
    this.#database = database;
    this.#users = users;
  }

  list(user: string): { data: Note[]; next: null } {
    const sql = "SELECT id, text, agent, created_at FROM notes WHERE user = ? ORDER BY position";
    return { data: this.#database.query<Note>(sql, user), next: null };
  }

  /** A repeat does nothing, so it neither brings back a note that the user deleted nor takes another. */
  change(user: string, change: NoteChange, now: number): NoteOutcome {
    const database = this.#database;
    this.#users.confirm(user);
    const seen = "SELECT 1 FROM note_changes WHERE user = ? AND call = ?";
    if (database.query(seen, user, change.call).length > 0) return "done";
    return database.transaction(() => {
      const outcome = this.#apply(user, change, now);
      if (outcome !== "done") return outcome;
      database.query(
        "DELETE FROM note_changes WHERE user = ? AND at < ?",
        user,
        now - CALLS_KEPT_MS,
      );
      database.query("INSERT INTO note_changes VALUES (?, ?, ?)", user, change.call, now);
      return outcome;
    });
  }

  /** With no `id`, all of them. */
  delete(user: string, id?: string): void {
    const sql = "DELETE FROM notes WHERE user = ?1 AND id = coalesce(?2, id) RETURNING id";
    if (this.#database.query(sql, user, id ?? null).length > 0 || id === undefined) return;
    throw new BatonError("not_found", `This user has no note "${id}". Take an id from their list.`);
  }

  erase(user: string): void {
    this.delete(user);
    this.#database.query("DELETE FROM note_changes WHERE user = ?", user);
  }

  #apply(user: string, { action, agent, ...change }: NoteChange, now: number): NoteOutcome {
    const text = oneLine(change.text);
    const notes = this.list(user).data;
    const same = notes.find((note) => folded(note.text) === folded(text));
    if (action === "forget") {
      const [meant, another] = same
        ? [same]
        : notes.filter((note) => text && folded(note.text).includes(folded(text)));
      if (!meant || another) return meant ? "ambiguous" : "missing";
      this.delete(user, meant.id);
    } else if (!same && text) {
      if (notes.length >= NOTE_LIMITS.perUser) return "full";
      this.#database.query(
        `INSERT INTO notes SELECT ?1, coalesce(max(position), 0) + 1, ?2, ?3, ?4, ?5
         FROM notes WHERE user = ?1`,
        ...[
          user,
          `note_${randomBytes(8).toString("hex")}`,
          text,
          agent,
          new Date(now).toISOString(),
        ],
      );
    }
    return "done";
  }
}
