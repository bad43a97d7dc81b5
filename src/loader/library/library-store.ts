import { BatonError } from "../../api/errors.ts";
import { EXAMPLE_LIMITS } from "../../api/examples.ts";
import type { Page } from "../../api/json.ts";
import { nameTaken } from "../../api/name-taken.ts";
import { SKILL_LIMITS } from "../../api/skills.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { Database, SqlValue } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import { spellOut } from "../search/search-terms.ts";
import { outlineOf, wordsOf } from "./closeness.ts";
import type { LibraryReader, StoredExample, StoredSkill } from "./library.ts";

/**
 * An entry's `id` is the revision that made it, and `ended` the one that replaced or deleted it.
 * `library_agents` has a row for each agent that may see it, where "" is every agent.
 */
export const LIBRARY_FORMAT: Format = {
  name: "library",
  migrations: [
    `CREATE TABLE library_revision (only INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
    CREATE TABLE library (
      id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, ended INTEGER, user TEXT,
      servers TEXT NOT NULL, outlines TEXT NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX library_by_name ON library (kind, ended, name);
    CREATE TABLE library_agents (
      entry INTEGER, agent TEXT, kind TEXT NOT NULL, PRIMARY KEY (entry, agent)
    ) WITHOUT ROWID;
    CREATE INDEX library_by_agent ON library_agents (agent, kind);
    CREATE TABLE library_vectors (
      entry INTEGER, position INTEGER, model TEXT NOT NULL, vector BLOB NOT NULL,
      PRIMARY KEY (entry, position)
    );
    CREATE VIRTUAL TABLE library_words USING fts5(words)`,
  ],
};

interface Stored {
  skill: StoredSkill;
  example: StoredExample;
}
export type LibraryKind = keyof Stored;

const MAX_ENTRIES = { skill: SKILL_LIMITS.perTenant, example: EXAMPLE_LIMITS.perTenant };
/** Replaced and deleted skills that are kept, for the runs that began before. */
const OLD_SKILLS = 2 * SKILL_LIMITS.perTenant;
const USERS_PAGE = 100;
const CANDIDATES = 64;
const QUERY_WORDS = 64;
const PAGE_CHARACTERS = 2_000_000;

/** An entry that may be near a task. A skill's last outline is its description's. */
export interface Candidate {
  id: number;
  outlines: string[];
}

/** A reader, with the names of the servers that it has. */
export type Viewer = Omit<LibraryReader, "servers"> & { servers: string[] };

const VISIBLE = `a.kind = ?1 AND a.agent IN (?2, '') AND (l.user IS NULL OR l.user = ?3)
  AND l.id <= ?4 AND (l.ended IS NULL OR l.ended > ?4)
  AND NOT EXISTS (
    SELECT 1 FROM json_each(l.servers) WHERE value NOT IN (SELECT value FROM json_each(?5))
  )`;
const ENTRIES = "library_agents a CROSS JOIN library l ON l.id = a.entry";

/** A tenant's skills and examples, and who may see each. */
export class LibraryStore {
  readonly #database: Database;
  #revision: number | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  get revision(): number {
    this.#revision ??=
      this.#database.query<{ revision: number }>("SELECT revision FROM library_revision")[0]
        ?.revision ?? 0;
    return this.#revision;
  }

  /** Every admission asks. */
  hasAnyFor(agent: string): boolean {
    if (this.revision === 0) return false;
    const sql = `SELECT 1 FROM ${ENTRIES} WHERE a.agent IN (?, '') AND l.ended IS NULL LIMIT 1`;
    return this.#database.query(sql, agent).length > 0;
  }

  putSkill(skill: StoredSkill): void {
    const about = `${spellOut(skill.name)}. ${skill.description}`;
    const texts = [...skill.uses.map(({ task }) => task), about];
    this.#put("skill", skill, { texts, agents: skill.agents ?? [""], servers: skill.servers });
  }

  putExample(example: StoredExample): void {
    const { input, agent, user, tools } = example;
    const servers = [...new Set(tools.map(({ server }) => server))];
    this.#put("example", example, { texts: [input], agents: [agent], servers, user });
  }

  get<Kind extends LibraryKind>(kind: Kind, name: string): Stored[Kind] {
    return this.body(this.#existing(kind, name));
  }

  refuseTaken(kind: LibraryKind, name: string): void {
    if (this.#find(kind, name) !== undefined) throw nameTaken(kind, name);
  }

  body<Kind extends LibraryKind>(id: number): Stored[Kind] {
    const [row] = this.#database.query<{ body: string }>(
      "SELECT body FROM library WHERE id = ?",
      id,
    );
    return JSON.parse(row?.body ?? "null");
  }

  /** A page ends early where its entries are large. */
  list<Kind extends LibraryKind>(kind: Kind, { after, limit }: PageQuery): Page<Stored[Kind]> {
    const rows = this.#database.query<{ id: number; size: number }>(
      `SELECT id, length(body) AS size FROM library WHERE kind = ? AND ended IS NULL AND name > ?
       ORDER BY name LIMIT ?`,
      ...[kind, after, limit + 1],
    );
    const data: Stored[Kind][] = [];
    let characters = 0;
    for (const { id, size } of rows.slice(0, limit)) {
      data.push(this.body(id));
      characters += size;
      if (characters > PAGE_CHARACTERS) break;
    }
    return { data, next: data.length < rows.length ? (data.at(-1)?.name ?? null) : null };
  }

  delete(kind: LibraryKind, name: string): void {
    const id = this.#existing(kind, name);
    this.#revise((revision) => this.#end(kind, id, revision));
  }

  /** The examples that were made from a user's runs. */
  examplesOf(user: string, after: string): Page<StoredExample> {
    const rows = this.#database.query<{ id: number }>(
      `SELECT id FROM library WHERE kind = 'example' AND ended IS NULL AND name > ? AND user = ?
       ORDER BY name LIMIT ${USERS_PAGE}`,
      ...[after, user],
    );
    const data = rows.map(({ id }) => this.body<"example">(id));
    return { data, next: data[USERS_PAGE - 1]?.name ?? null };
  }

  /** The ids of the skills that a viewer has, by name. */
  skillsOf(viewer: Viewer): Map<string, number> {
    const rows = this.#database.query<{ id: number; name: string }>(
      `SELECT l.id, l.name FROM ${ENTRIES} WHERE ${VISIBLE}`,
      ...this.#visibleTo("skill", viewer),
    );
    return new Map(rows.map(({ id, name }) => [name, id]));
  }

  /** All that a viewer has, or if that is a lot, those that share the most words with the outline. */
  candidates(kind: LibraryKind, viewer: Viewer, outline: string): Candidate[] {
    type Row = { id: number; outlines: string };
    const visible = this.#visibleTo(kind, viewer);
    const words = [...wordsOf(outline)].slice(0, QUERY_WORDS).map((word) => `"${word}"`);
    let rows = this.#database.query<Row>(
      `SELECT l.id, l.outlines FROM ${ENTRIES} WHERE ${VISIBLE} LIMIT ${CANDIDATES + 1}`,
      ...visible,
    );
    if (rows.length > CANDIDATES && words.length > 0) {
      rows = this.#database.query<Row>(
        `SELECT l.id, l.outlines FROM library_words w CROSS JOIN ${ENTRIES}
         WHERE library_words MATCH ?6 AND a.entry = w.rowid AND ${VISIBLE}
         ORDER BY w.rank LIMIT ${CANDIDATES}`,
        ...[...visible, words.join(" OR ")],
      );
    }
    return rows.map(({ id, outlines }) => ({ id, outlines: JSON.parse(outlines) }));
  }

  vector(entry: number, position: number, model: string): Int8Array | undefined {
    const [row] = this.#database.query<{ vector: ArrayBuffer }>(
      "SELECT vector FROM library_vectors WHERE entry = ? AND position = ? AND model = ?",
      ...[entry, position, model],
    );
    return row && new Int8Array(row.vector);
  }

  /** Its entry may have been deleted while the vector was made. */
  saveVector(entry: number, position: number, model: string, vector: Int8Array): void {
    this.#database.query(
      "INSERT OR REPLACE INTO library_vectors SELECT id, ?, ?, ? FROM library WHERE id = ?",
      ...[position, model, new Uint8Array(vector), entry],
    );
  }

  #visibleTo(kind: LibraryKind, { agent, user, revision, servers }: Viewer): SqlValue[] {
    return [kind, agent, user ?? null, revision ?? this.revision, JSON.stringify(servers)];
  }

  #put(
    kind: LibraryKind,
    entry: { name: string },
    reach: { texts: string[]; agents: string[]; servers: string[]; user?: string },
  ): void {
    const database = this.#database;
    const before = this.#find(kind, entry.name);
    if (before === undefined && this.#count(kind) >= MAX_ENTRIES[kind]) {
      const message = `A tenant may have ${MAX_ENTRIES[kind]} ${kind}s. Delete one first.`;
      throw new BatonError("too_large", message);
    }
    const outlines = reach.texts.map(outlineOf);
    this.#revise((id) => {
      if (before !== undefined) this.#end(kind, before, id);
      database.query(
        "INSERT INTO library VALUES (?, ?, ?, NULL, ?, ?, ?, ?)",
        ...[id, kind, entry.name, reach.user ?? null],
        ...[reach.servers, outlines, entry].map((value) => JSON.stringify(value)),
      );
      for (const agent of new Set(reach.agents)) {
        database.query("INSERT INTO library_agents VALUES (?, ?, ?)", id, agent, kind);
      }
      const words = [...wordsOf(outlines.join(" "))].join(" ");
      database.query("INSERT INTO library_words (rowid, words) VALUES (?, ?)", id, words);
    });
  }

  #revise(change: (revision: number) => void): void {
    const revision = this.revision + 1;
    this.#database.transaction(() => {
      this.#database.query("INSERT OR REPLACE INTO library_revision VALUES (1, ?)", revision);
      change(revision);
    });
    this.#revision = revision;
  }

  /** A run copies its examples as it starts, so only a skill needs to outlive its end. */
  #end(kind: LibraryKind, id: number, revision: number): void {
    if (kind === "example") {
      this.#erase(id);
      return;
    }
    this.#database.query("UPDATE library SET ended = ? WHERE id = ?", revision, id);
    const oldest = this.#database.query<{ id: number }>(
      `SELECT id FROM library WHERE kind = 'skill' AND ended IS NOT NULL
       ORDER BY ended DESC LIMIT 1 OFFSET ${OLD_SKILLS}`,
    );
    for (const old of oldest) this.#erase(old.id);
  }

  #erase(id: number): void {
    this.#database.query("DELETE FROM library WHERE id = ?", id);
    this.#database.query("DELETE FROM library_agents WHERE entry = ?", id);
    this.#database.query("DELETE FROM library_vectors WHERE entry = ?", id);
    this.#database.query("DELETE FROM library_words WHERE rowid = ?", id);
  }

  #find(kind: LibraryKind, name: string): number | undefined {
    const sql = "SELECT id FROM library WHERE kind = ? AND ended IS NULL AND name = ?";
    return this.#database.query<{ id: number }>(sql, kind, name)[0]?.id;
  }

  #existing(kind: LibraryKind, name: string): number {
    const id = this.#find(kind, name);
    if (id !== undefined) return id;
    throw new BatonError(
      "not_found",
      `There is no ${kind} named "${name}". GET /v1/${kind}s lists them, and PUT /v1/${kind}s/{name} adds one.`,
    );
  }

  #count(kind: LibraryKind): number {
    const sql = "SELECT count(*) AS count FROM library WHERE kind = ? AND ended IS NULL";
    return this.#database.query<{ count: number }>(sql, kind)[0]?.count ?? 0;
  }
}
