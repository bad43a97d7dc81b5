import type { ToolDefinition } from "../api/servers.ts";
import type { Database } from "../storage/database.ts";
import type { Scope } from "./catalog.ts";
import { fieldsOf } from "./schema.ts";
import { queryTerms, searchTerms, synonymsOf } from "./search-terms.ts";

/**
 * A row's id is that of its tool or server. Servers have an index of their own because a word
 * that marks one large server would look common, and count for little, among all the tools.
 */
export const SEARCH_TABLES = `
  CREATE VIRTUAL TABLE catalog_tool_search USING fts5(
    name, description, parameters, tokenize = 'porter unicode61 remove_diacritics 2'
  );
  CREATE VIRTUAL TABLE catalog_server_search USING fts5(
    name, description, tools, tokenize = 'porter unicode61 remove_diacritics 2'
  )`;

const INDEXED_CHARACTERS = 2_000;
const INDEXED_TOOL_NAME_CHARACTERS = 20_000;
const SYNONYM_WEIGHT = 0.3;
/** The best servers offer even those of their tools that share no word with the query. */
const WHOLE_SERVERS = 5;

/** BM25, in which a name counts double and the names of its parts half. */
const matches = (table: string) => `
  SELECT rowid AS id, -bm25(${table}, 2, 1, 0.5) AS score FROM ${table} WHERE ${table} MATCH ?1
  UNION ALL
  SELECT rowid, -bm25(${table}, 2, 1, 0.5) * ${SYNONYM_WEIGHT} FROM ${table} WHERE ${table} MATCH ?2`;

/** `scored` holds each tool in scope with its own score plus its server's. */
const WITH_SCORED = `
  WITH scope AS MATERIALIZED (SELECT value FROM json_each(?3)),
  server_matches AS MATERIALIZED (${matches("catalog_server_search")}),
  tool_matches AS MATERIALIZED (${matches("catalog_tool_search")}),
  servers AS MATERIALIZED (
    SELECT name AS server, sum(score) AS score FROM server_matches CROSS JOIN catalog_servers USING (id)
    WHERE ?3 = 'null' OR name IN scope GROUP BY id
  ),
  tools AS MATERIALIZED (
    SELECT id, sum(score) AS score FROM (
      SELECT id, score FROM tool_matches
      UNION ALL
      SELECT id, 0 FROM catalog_tools
      WHERE server IN (SELECT server FROM servers ORDER BY score DESC, server LIMIT ${WHOLE_SERVERS})
    ) GROUP BY id
  ),
  scored AS (
    SELECT id, server, tools.score + coalesce(servers.score, 0) AS score
    FROM tools CROSS JOIN catalog_tools USING (id) LEFT JOIN servers USING (server)
    WHERE ?3 = 'null' OR server IN scope
  )`;

function indexed(text: string, characters = INDEXED_CHARACTERS): string {
  return searchTerms(text.slice(0, characters)).join(" ");
}

export function indexServer(
  database: Database,
  server: { id: number; name: string; description: string },
  tools: (ToolDefinition & { id: number })[],
): void {
  database.query(
    "INSERT INTO catalog_server_search (rowid, name, description, tools) VALUES (?, ?, ?, ?)",
    server.id,
    indexed(server.name),
    indexed(server.description),
    indexed(tools.map(({ name }) => name).join(" "), INDEXED_TOOL_NAME_CHARACTERS),
  );
  for (const { id, name, description, inputSchema } of tools) {
    const parameters = fieldsOf(inputSchema.properties).map(([parameter]) => parameter);
    database.query(
      "INSERT INTO catalog_tool_search (rowid, name, description, parameters) VALUES (?, ?, ?, ?)",
      id,
      indexed(name),
      indexed(description),
      indexed(parameters.join(" ")),
    );
  }
}

/** Call it while the server's rows still exist. */
export function unindexServer(database: Database, name: string): void {
  database.query(
    "DELETE FROM catalog_tool_search WHERE rowid IN (SELECT id FROM catalog_tools WHERE server = ?)",
    name,
  );
  database.query(
    "DELETE FROM catalog_server_search WHERE rowid IN (SELECT id FROM catalog_servers WHERE name = ?)",
    name,
  );
}

/** The ids of the best tools, best first. */
export function rankTools(
  database: Database,
  scope: Scope,
  query: string,
  limit: number,
): { id: number; score: number }[] {
  const select = "SELECT id, score FROM scored ORDER BY score DESC, server, id";
  return rank(database, select, scope, query, limit);
}

/** A server ranks where its best tool does. */
export function rankServers(
  database: Database,
  scope: Scope,
  query: string,
  limit: number,
): string[] {
  const select =
    "SELECT server AS value FROM scored GROUP BY server ORDER BY max(score) DESC, server";
  return rank<{ value: string }>(database, select, scope, query, limit).map(({ value }) => value);
}

function rank<Value>(
  database: Database,
  select: string,
  scope: Scope,
  query: string,
  limit: number,
): Value[] {
  const terms = queryTerms(query);
  if (terms.length === 0) return [];
  const parameters = [anyOf(terms), anyOf(synonymsOf(terms)), JSON.stringify(scope), limit];
  return database.query<Value>(`${WITH_SCORED} ${select} LIMIT ?4`, ...parameters);
}

/** With no terms this is the empty phrase, which matches nothing. */
function anyOf(terms: string[]): string {
  return `"${terms.join('" OR "')}"`;
}
