import { BatonError } from "../api/errors.ts";
import { LIMITS } from "../api/limits.ts";
import type { SkippedTool, ToolDefinition, ToolMatch } from "../api/servers.ts";
import { clipEnd } from "../api/text.ts";
import type { Database, SqlValue } from "../storage/database.ts";
import type { Format } from "../storage/formats.ts";
import { serverAliases, toolAliases } from "./aliases.ts";
import type { CatalogMatch, CatalogTool, Scope, ServerSummary } from "./catalog.ts";
import { fold, type Named } from "./directory.ts";
import { digestOf, screenListing, type UsableTool } from "./listing.ts";
import {
  indexServer,
  rankServers,
  rankTools,
  SEARCH_TABLES,
  unindexServer,
} from "./search-index.ts";

export const CATALOG_FORMAT: Format = {
  name: "catalog",
  migrations: [
    `CREATE TABLE catalog_totals (version INTEGER, servers INTEGER, tools INTEGER);
    INSERT INTO catalog_totals VALUES (0, 0, 0);
    CREATE TABLE catalog_servers (
      id INTEGER PRIMARY KEY, name TEXT UNIQUE, description TEXT, tool_count INTEGER, digest TEXT
    );
    CREATE TABLE catalog_tools (
      id INTEGER PRIMARY KEY, server TEXT, name TEXT, alias TEXT, folded TEXT, definition TEXT,
      UNIQUE (server, name)
    );
    CREATE INDEX catalog_tools_by_folded ON catalog_tools (folded);
    ${SEARCH_TABLES}`,
  ],
};

/** Every session reads all of its servers' descriptions, and shows less than this of each. */
const SUMMARY_CHARACTERS = 300;
const MATCH_CHARACTERS = 1_000;
const SEARCH_RESULTS = 100;

/** A tenant's servers and tools, and their search index. */
export class CatalogStore {
  readonly #database: Database;
  #summaries: { version: number; servers: ServerSummary[] } | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Replaces a server's tools, all or nothing. An unchanged listing writes nothing. */
  putServer(
    name: string,
    description: string,
    tools: ToolDefinition[],
  ): { toolCount: number; skipped: SkippedTool[] } {
    const { usable, skipped } = screenListing(tools);
    const digest = digestOf(description, usable);
    const stored = this.#stored(name);
    if (stored?.digest !== digest) {
      this.#database.transaction(() => {
        this.#count(stored ? 0 : 1, usable.length - (stored?.tool_count ?? 0));
        this.#delete(name);
        const id = this.#insert(
          "catalog_servers",
          name,
          clipEnd(description, SUMMARY_CHARACTERS),
          usable.length,
          digest,
        );
        indexServer(this.#database, { id, name, description }, this.#insertTools(name, usable));
      });
    }
    return { toolCount: usable.length, skipped };
  }

  deleteServer(name: string): void {
    const stored = this.#stored(name);
    if (!stored) return;
    this.#database.transaction(() => {
      this.#count(-1, -stored.tool_count);
      this.#delete(name);
    });
  }

  /** Grows with every change, so what was read at one version holds until the next. */
  version(): number {
    return this.#totals().version;
  }

  servers(scope: Scope): ServerSummary[] {
    const version = this.version();
    if (this.#summaries?.version !== version) {
      const rows = this.#database.query<Omit<ServerSummary, "alias">>(
        "SELECT name, description, tool_count AS toolCount FROM catalog_servers ORDER BY name",
      );
      // Aliases come from all of the tenant's servers, so they are the same for every agent.
      const aliases = serverAliases(rows.map((row) => row.name));
      const servers = rows.map((row) => ({ ...row, alias: aliases.get(row.name) ?? row.name }));
      this.#summaries = { version, servers };
    }
    const allowed = scope && new Set(scope);
    return this.#summaries.servers.filter(({ name }) => allowed?.has(name) ?? true);
  }

  rankServers(scope: Scope, task: string, limit: number): string[] {
    return rankServers(this.#database, scope, task, limit);
  }

  /** Tools named just as the query come first. `alias` is the tool's. */
  search(scope: Scope, query: string, limit: number): CatalogMatch[] {
    const most = Math.max(0, Math.min(limit, SEARCH_RESULTS));
    const named = this.#database.query<{ id: number }>(
      `SELECT id FROM catalog_tools WHERE folded = ?1 AND folded != ''
       AND (?2 = 'null' OR server IN (SELECT value FROM json_each(?2))) ORDER BY server LIMIT ?3`,
      fold(query.slice(0, MATCH_CHARACTERS)),
      JSON.stringify(scope),
      most,
    );
    const ranked = rankTools(this.#database, scope, query, most);
    const ids = [...new Set([...named.map(({ id }) => id), ...ranked.map(({ id }) => id)])].slice(
      0,
      most,
    );
    const scores = new Map(ranked.map(({ id, score }) => [id, score / (ranked[0]?.score ?? 1)]));
    for (const { id } of named) scores.set(id, 1);
    return this.#database
      .query<ToolMatch & { alias: string }>(
        `SELECT server, name AS tool, alias, json_extract(definition, '$.description') AS description
         FROM json_each(?) hit CROSS JOIN catalog_tools tool ON tool.id = hit.value ORDER BY hit.key`,
        JSON.stringify(ids),
      )
      .map((match, at) => ({
        ...match,
        description: clipEnd(match.description, MATCH_CHARACTERS),
        score: scores.get(ids[at] ?? 0) ?? 0,
      }));
  }

  /** In the order that the server listed them. */
  toolNames(server: string): Named[] {
    return this.#database.query(
      "SELECT name, alias FROM catalog_tools WHERE server = ? ORDER BY id",
      server,
    );
  }

  /** Those of the named tools that exist, in the order asked. */
  tools(server: string, names: string[]): CatalogTool[] {
    return this.#database
      .query<{ alias: string; definition: string }>(
        `SELECT alias, definition FROM json_each(?) asked
         CROSS JOIN catalog_tools ON server = ? AND name = asked.value ORDER BY asked.key`,
        JSON.stringify(names),
        server,
      )
      .map(({ alias, definition }) => ({ ...JSON.parse(definition), server, alias }));
  }

  #stored(name: string) {
    return this.#database.query<{ digest: string; tool_count: number }>(
      "SELECT digest, tool_count FROM catalog_servers WHERE name = ?",
      name,
    )[0];
  }

  #totals() {
    const [totals] = this.#database.query<{ version: number; servers: number; tools: number }>(
      "SELECT * FROM catalog_totals",
    );
    return totals ?? { version: 0, servers: 0, tools: 0 };
  }

  /** Totals are kept, not counted, so that a change costs the same in a catalog of any size. */
  #count(addedServers: number, addedTools: number): void {
    const { servers, tools } = this.#totals();
    if (servers + addedServers > LIMITS.serversPerTenant)
      throw full(LIMITS.serversPerTenant, "servers");
    if (tools + addedTools > LIMITS.toolsPerTenant) throw full(LIMITS.toolsPerTenant, "tools");
    this.#summaries = undefined;
    this.#database.query(
      "UPDATE catalog_totals SET version = version + 1, servers = servers + ?, tools = tools + ?",
      addedServers,
      addedTools,
    );
  }

  #insertTools(server: string, usable: UsableTool[]): (ToolDefinition & { id: number })[] {
    const aliases = toolAliases(usable.map(({ tool }) => tool.name));
    return usable.map(({ tool, json }) => {
      const alias = aliases.get(tool.name) ?? tool.name;
      return {
        ...tool,
        id: this.#insert("catalog_tools", server, tool.name, alias, fold(tool.name), json),
      };
    });
  }

  /** Returns the new row's id. */
  #insert(table: string, ...values: SqlValue[]): number {
    const sql = `INSERT INTO ${table} VALUES (NULL${", ?".repeat(values.length)}) RETURNING id`;
    return Number(this.#database.query<{ id: number }>(sql, ...values)[0]?.id);
  }

  #delete(name: string): void {
    unindexServer(this.#database, name);
    this.#database.query("DELETE FROM catalog_tools WHERE server = ?", name);
    this.#database.query("DELETE FROM catalog_servers WHERE name = ?", name);
  }
}

function full(limit: number, things: string): BatonError {
  return new BatonError(
    "too_large",
    `A tenant may have at most ${limit} ${things}. Delete a server that is not in use, then try again.`,
  );
}
