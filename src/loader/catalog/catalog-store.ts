import { BatonError } from "../../api/errors.ts";
import { LIMITS } from "../../api/limits.ts";
import type { SkippedTool, ToolDefinition } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import type { Database, SqlValue } from "../../storage/database.ts";
import type { Format } from "../../storage/formats.ts";
import { serverAliases, toolAliases } from "../names/aliases.ts";
import { fold, type Named } from "../names/name-index.ts";
import {
  indexServer,
  reindexParameters,
  SEARCH_TABLES,
  serversByWords,
  unindexServer,
} from "../search/search-index.ts";
import { rankTools } from "../search/search-ranking.ts";
import { type Meanings, VECTOR_TABLES, VectorStore } from "../search/search-vectors.ts";
import type { CatalogMatch, CatalogTool, Scope, ServerSummary } from "./catalog.ts";
import { digestOf, screenListing, type UsableTool } from "./listing.ts";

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
    reindexParameters,
    VECTOR_TABLES,
  ],
};

/** Every session reads all of its servers' descriptions, and shows less than this of each. */
const SUMMARY_CHARACTERS = 300;
const MATCH_CHARACTERS = 1_000;
const SEARCH_RESULTS = 100;

/** A tenant's servers and tools, and their search index. */
export class CatalogStore {
  readonly vectors: VectorStore;
  readonly #database: Database;
  #summaries: { version: number; servers: ServerSummary[] } | undefined;

  constructor(database: Database) {
    this.#database = database;
    this.vectors = new VectorStore(database);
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
          null,
          0,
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
      this.vectors.deleteServer(name);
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

  /** `meanings` holds a vector for each of `partsOf(task)`. Without it, only words count. */
  rankServers(scope: Scope, task: string, limit: number, meanings?: Meanings): string[] {
    const ranked = this.#rank(scope, task, meanings);
    const servers = new Set(ranked.map(({ server }) => server));
    // The best tools may all be on a few large servers.
    const others = servers.size < limit ? serversByWords(this.#database, scope, task, limit) : [];
    return [...new Set([...servers, ...others])].slice(0, limit);
  }

  search(scope: Scope, query: string, limit: number, meanings?: Meanings): CatalogMatch[] {
    const best = this.#rank(scope, query, meanings).slice(
      0,
      Math.max(0, Math.min(limit, SEARCH_RESULTS)),
    );
    return this.#database
      .query<CatalogMatch>(
        `SELECT server, name AS tool, alias, definition ->> 'description' AS description,
           hit.value ->> 'score' AS score, hit.value ->> 'lead' AS lead
         FROM json_each(?) hit CROSS JOIN catalog_tools tool ON tool.id = hit.value ->> 'id'
         ORDER BY hit.key`,
        JSON.stringify(best),
      )
      .map((match) => ({ ...match, description: clipEnd(match.description, MATCH_CHARACTERS) }));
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

  #rank(scope: Scope, query: string, meanings: Meanings | undefined) {
    const catalogSize = this.#totals().tools;
    return rankTools(this.#database, this.vectors, { scope, query, meanings, catalogSize });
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
    this.vectors.changed();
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
