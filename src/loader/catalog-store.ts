import { createHash } from "node:crypto";
import { BatonError } from "../api/errors.ts";
import { LIMITS } from "../api/limits.ts";
import type { SkippedTool, ToolDefinition, ToolMatch } from "../api/servers.ts";
import { clipEnd } from "../api/text.ts";
import type { Database } from "../storage/database.ts";
import type { Format } from "../storage/formats.ts";
import { serverAliases, toolAliases } from "./aliases.ts";
import type { CatalogTool, Scope, ServerSummary } from "./catalog.ts";
import { fold, type Named } from "./directory.ts";
import { screenListing, type UsableTool } from "./listing.ts";
import { indexTools, rankTools, SEARCH_TABLE } from "./search-index.ts";

export const CATALOG_FORMAT: Format = {
  name: "catalog",
  migrations: [
    `CREATE TABLE catalog_totals (version INTEGER, servers INTEGER, tools INTEGER);
    INSERT INTO catalog_totals VALUES (0, 0, 0);
    CREATE TABLE catalog_servers (
      name TEXT PRIMARY KEY, description TEXT, tool_count INTEGER, digest TEXT
    ) WITHOUT ROWID;
    CREATE TABLE catalog_tools (
      id INTEGER PRIMARY KEY, server TEXT, name TEXT, alias TEXT, folded TEXT, definition TEXT,
      UNIQUE (server, name)
    );
    CREATE INDEX catalog_tools_by_folded ON catalog_tools (folded);
    ${SEARCH_TABLE}`,
  ],
};

/** Every session reads all of its servers' descriptions, and shows less than this of each. */
const SUMMARY_CHARACTERS = 300;
const MATCH_CHARACTERS = 1_000;
const SEARCH_RESULTS = 100;
const TOOLS_BEHIND_SERVER_RANKS = 300;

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
        this.#deleteTools(name);
        this.#database.query(
          "INSERT OR REPLACE INTO catalog_servers VALUES (?, ?, ?, ?)",
          name,
          clipEnd(description, SUMMARY_CHARACTERS),
          usable.length,
          digest,
        );
        indexTools(this.#database, { name, description }, this.#insertTools(name, usable));
      });
    }
    return { toolCount: usable.length, skipped };
  }

  deleteServer(name: string): void {
    const stored = this.#stored(name);
    if (!stored) return;
    this.#database.transaction(() => {
      this.#count(-1, -stored.tool_count);
      this.#deleteTools(name);
      this.#database.query("DELETE FROM catalog_servers WHERE name = ?", name);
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

  /** A server ranks where its best tool does. */
  rankServers(scope: Scope, task: string, limit: number): string[] {
    const hits = rankTools(this.#database, scope, task, TOOLS_BEHIND_SERVER_RANKS);
    return [...new Set(hits.map((hit) => hit.server))].slice(0, limit);
  }

  /** Tools named just as the query come first. `alias` is the tool's. */
  search(scope: Scope, query: string, limit: number): (ToolMatch & { alias: string })[] {
    const most = Math.max(0, Math.min(limit, SEARCH_RESULTS));
    const named = this.#database.query<{ id: number }>(
      `SELECT id FROM catalog_tools WHERE folded = ?1 AND folded != ''
       AND (?2 = 'null' OR server IN (SELECT value FROM json_each(?2))) ORDER BY server LIMIT ?3`,
      fold(query.slice(0, MATCH_CHARACTERS)),
      JSON.stringify(scope),
      most,
    );
    const hits = [...named, ...rankTools(this.#database, scope, query, most)];
    const ids = [...new Set(hits.map((hit) => hit.id))].slice(0, most);
    return this.#database
      .query<ToolMatch & { alias: string }>(
        `SELECT server, name AS tool, alias, json_extract(definition, '$.description') AS description
         FROM json_each(?) hit CROSS JOIN catalog_tools tool ON tool.id = hit.value ORDER BY hit.key`,
        JSON.stringify(ids),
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
    return usable.flatMap(({ tool, json }) =>
      this.#database
        .query<{ id: number }>(
          "INSERT INTO catalog_tools VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
          server,
          tool.name,
          aliases.get(tool.name) ?? tool.name,
          fold(tool.name),
          json,
        )
        .map(({ id }) => ({ ...tool, id })),
    );
  }

  #deleteTools(server: string): void {
    this.#database.query(
      "DELETE FROM catalog_search WHERE rowid IN (SELECT id FROM catalog_tools WHERE server = ?)",
      server,
    );
    this.#database.query("DELETE FROM catalog_tools WHERE server = ?", server);
  }
}

function full(limit: number, things: string): BatonError {
  return new BatonError(
    "too_large",
    `A tenant may have at most ${limit} ${things}. Delete a server that is not in use, then try again.`,
  );
}

/** Blind to the order of the tools, which some servers change from one listing to the next. */
function digestOf(description: string, usable: UsableTool[]): string {
  const hash = createHash("sha256").update(JSON.stringify(description));
  for (const json of usable.map((tool) => tool.json).sort()) hash.update(json);
  return hash.digest("hex");
}
