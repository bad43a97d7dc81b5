import type { Agent } from "../../api/agents.ts";
import { VERSION_LIMITS } from "../../api/versions.ts";
import type { Database } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";

/** An agent that is older than versions becomes its version 1, and so does a copy of a shared one. */
export const VERSIONS_FORMAT: Format = {
  name: "agent versions",
  migrations: [
    `CREATE TABLE agent_versions (
      agent TEXT NOT NULL, version INTEGER NOT NULL, created_at INTEGER, body TEXT NOT NULL,
      UNIQUE (agent, version)
    );
    CREATE TABLE deleted_agents (name TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO agent_versions SELECT name, 1, NULL, body FROM config
      WHERE kind = 'agent' AND shared = 0 AND body IS NOT NULL;
    UPDATE config SET body = json_set(body, '$.version', 1)
      WHERE kind = 'agent' AND body IS NOT NULL`,
  ],
};

export interface Version {
  version: number;
  createdAt: number | null;
  agent: Agent;
}

/** The saves of a tenant's own agents. A version never changes. */
export class VersionStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(agent: string, version: number): Version | undefined {
    const found = this.before(agent, version + 1);
    return found?.version === version ? found : undefined;
  }

  /** The newest, or the newest that is older than `version`. */
  before(agent: string, version = Number.MAX_SAFE_INTEGER): Version | undefined {
    const [row] = this.#database.query<Omit<Version, "agent"> & { body: string }>(
      `SELECT version, created_at AS createdAt, body FROM agent_versions
       WHERE agent = ? AND version < ? ORDER BY version DESC LIMIT 1`,
      ...[agent, version],
    );
    return row && { version: row.version, createdAt: row.createdAt, agent: JSON.parse(row.body) };
  }

  /** Drops the oldest that are past the limits, but for those `inUse`. */
  add(agent: Agent, inUse: number[]): Version {
    const version = this.#last(agent.name) + 1;
    const createdAt = Date.now();
    this.#database.query(
      "INSERT INTO agent_versions VALUES (?, ?, ?, ?)",
      ...[agent.name, version, createdAt, JSON.stringify(agent)],
    );
    this.#database.query(
      `DELETE FROM agent_versions WHERE agent = ?1 AND version IN (
         SELECT version FROM (
           SELECT version, count(*) OVER newer AS count, sum(octet_length(body)) OVER newer AS bytes
           FROM agent_versions WHERE agent = ?1 WINDOW newer AS (ORDER BY version DESC)
         ) WHERE count > ?2 OR bytes > ?3
       ) AND version NOT IN (SELECT value FROM json_each(?4))`,
      ...[agent.name, VERSION_LIMITS.perAgent, VERSION_LIMITS.bytesPerAgent, JSON.stringify(inUse)],
    );
    return { version, createdAt, agent };
  }

  /** Runs keep their version's number, so a later agent of this name must not have it again. */
  deleteAll(agent: string): void {
    const sql = "INSERT OR REPLACE INTO deleted_agents VALUES (?, ?)";
    this.#database.query(sql, agent, this.#last(agent));
    this.#database.query("DELETE FROM agent_versions WHERE agent = ?", agent);
  }

  #last(agent: string): number {
    const sql = "SELECT version FROM deleted_agents WHERE name = ?";
    return (this.before(agent) ?? this.#database.query<Version>(sql, agent)[0])?.version ?? 0;
  }
}
