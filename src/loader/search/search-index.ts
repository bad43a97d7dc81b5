import { fieldsOf } from "../../api/exact-json.ts";
import type { JsonObject } from "../../api/json.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import type { Database } from "../../storage/database.ts";
import type { Scope } from "../catalog/catalog.ts";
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
const SERVER_WEIGHT = 1.5;
const REINDEXED_AT_ONCE = 100;
/** The best servers offer even those of their tools that share no word with the query. */
const WHOLE_SERVERS = 5;

/** BM25, in which a name counts double, and parameters or the names of tools half. */
const matches = (table: string) => `
  SELECT rowid AS id, -bm25(${table}, 2, 1, 0.5) AS score FROM ${table} WHERE ${table} MATCH ?1
  UNION ALL
  SELECT rowid, -bm25(${table}, 2, 1, 0.5) * ${SYNONYM_WEIGHT} FROM ${table} WHERE ${table} MATCH ?2`;

const SERVER_SCORES = `
  WITH server_matches AS MATERIALIZED (${matches("catalog_server_search")})
  SELECT name AS server, sum(score) * ${SERVER_WEIGHT} AS score
  FROM server_matches CROSS JOIN catalog_servers USING (id)
  WHERE ?3 = 'null' OR name IN (SELECT value FROM json_each(?3)) GROUP BY id`;

/**
 * `scored` holds each tool in scope with its own score plus its server's. Ties go by id, so of the
 * tools that share no word only a server's first ?4 could be among the best ?4.
 */
const WITH_SCORED = `
  WITH scope AS MATERIALIZED (SELECT value FROM json_each(?3)),
  tool_matches AS MATERIALIZED (${matches("catalog_tool_search")}),
  servers AS MATERIALIZED (${SERVER_SCORES}),
  tools AS MATERIALIZED (
    SELECT id, sum(score) AS score FROM (
      SELECT id, score FROM tool_matches
      UNION ALL
      SELECT id, 0
      FROM (SELECT server AS best FROM servers ORDER BY score DESC, server LIMIT ${WHOLE_SERVERS})
      CROSS JOIN catalog_tools
      WHERE id IN (SELECT id FROM catalog_tools WHERE server = best ORDER BY id LIMIT +?4)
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
    database.query(
      "INSERT INTO catalog_tool_search (rowid, name, description, parameters) VALUES (?, ?, ?, ?)",
      id,
      indexed(name),
      indexed(description),
      indexed(parametersText(inputSchema)),
    );
  }
}

/** A task often gives only a value, such as "Celsius", which a parameter's description names. */
function parametersText(schema: JsonObject): string {
  return fieldsOf(schema.properties)
    .flatMap(([name, parameter]) => {
      const { description, enum: choices, items } = Object(parameter);
      return [name, description, choices ?? items?.enum].flat();
    })
    .filter((text) => typeof text === "string")
    .join(" ");
}

/** The first format indexed only the names of parameters. */
export function reindexParameters(database: Database): void {
  for (let after = 0; ; ) {
    const rows = database.query<{ id: number; definition: string }>(
      "SELECT id, definition FROM catalog_tools WHERE id > ? ORDER BY id LIMIT ?",
      after,
      REINDEXED_AT_ONCE,
    );
    if (rows.length === 0) return;
    for (const { id, definition } of rows) {
      const text = indexed(parametersText(JSON.parse(definition).inputSchema));
      database.query("UPDATE catalog_tool_search SET parameters = ? WHERE rowid = ?", text, id);
      after = id;
    }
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

export interface WordMatches {
  /** The best tools. A tool's score includes its server's. */
  tools: { id: number; server: string; score: number }[];
  servers: { server: string; score: number }[];
}

export function matchWords(
  database: Database,
  scope: Scope,
  text: string,
  limit: number,
): WordMatches {
  // SQLite compiles a statement again each time that its LIMIT is a bare parameter.
  const best = `${WITH_SCORED}
    SELECT * FROM (SELECT * FROM scored ORDER BY score DESC, server, id LIMIT +?4)
    UNION ALL SELECT NULL, server, score FROM servers`;
  const rows = select<WordMatches["tools"][number]>(database, best, scope, text, limit);
  return {
    tools: rows.filter(({ id }) => id !== null),
    servers: rows.filter(({ id }) => id === null),
  };
}

/** A server ranks where its best tool does. */
export function serversByWords(
  database: Database,
  scope: Scope,
  text: string,
  limit: number,
): string[] {
  const best = `${WITH_SCORED} SELECT server FROM scored
    GROUP BY server ORDER BY max(score) DESC, server LIMIT +?4`;
  return select<{ server: string }>(database, best, scope, text, limit).map(({ server }) => server);
}

function select<Row>(
  database: Database,
  sql: string,
  scope: Scope,
  text: string,
  ...more: number[]
): Row[] {
  const terms = queryTerms(text);
  if (terms.length === 0) return [];
  return database.query(
    sql,
    anyOf(terms),
    anyOf(synonymsOf(terms)),
    JSON.stringify(scope),
    ...more,
  );
}

/** With no terms this is the empty phrase, which matches nothing. */
function anyOf(terms: string[]): string {
  return `"${terms.join('" OR "')}"`;
}
