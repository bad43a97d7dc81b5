import type { ToolDefinition } from "../api/servers.ts";
import type { Database } from "../storage/database.ts";
import type { Scope } from "./catalog.ts";
import { fieldsOf } from "./schema.ts";
import { searchTerms } from "./search-terms.ts";

/** A row's id is that of its tool in `catalog_tools`. */
export const SEARCH_TABLE = `CREATE VIRTUAL TABLE catalog_search USING fts5(
  name, description, parameters, server, tokenize = 'porter unicode61 remove_diacritics 2'
)`;

const INDEXED_CHARACTERS = 2_000;
const QUERY_CHARACTERS = 4_000;
const QUERY_TERMS = 48;

export interface Hit {
  id: number;
  server: string;
}

const indexed = (text: string) => searchTerms(text.slice(0, INDEXED_CHARACTERS)).join(" ");

export function indexTools(
  database: Database,
  server: { name: string; description: string },
  tools: (ToolDefinition & { id: number })[],
): void {
  const context = indexed(`${server.name} ${server.description}`);
  for (const { id, name, description, inputSchema } of tools) {
    const parameters = fieldsOf(inputSchema.properties).map(([parameter]) => parameter);
    database.query(
      "INSERT INTO catalog_search (rowid, name, description, parameters, server) VALUES (?, ?, ?, ?, ?)",
      id,
      indexed(name),
      indexed(description),
      indexed(parameters.join(" ")),
      context,
    );
  }
}

export function rankTools(database: Database, scope: Scope, query: string, limit: number): Hit[] {
  const terms = [...new Set(searchTerms(query.slice(0, QUERY_CHARACTERS)))].slice(0, QUERY_TERMS);
  if (terms.length === 0) return [];
  return database.query<Hit>(
    `SELECT id, tool.server FROM catalog_search CROSS JOIN catalog_tools tool ON id = catalog_search.rowid
     WHERE catalog_search MATCH ?1 AND (?2 = 'null' OR tool.server IN (SELECT value FROM json_each(?2)))
     ORDER BY bm25(catalog_search, 2, 1, 0.5, 1) LIMIT ?3`,
    terms.map((term) => `"${term}"`).join(" OR "),
    JSON.stringify(scope),
    limit,
  );
}
