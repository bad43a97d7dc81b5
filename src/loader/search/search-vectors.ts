import { fieldsOf } from "../../api/exact-json.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import type { Database } from "../../storage/database.ts";
import { digest } from "../../tenants/security/credentials.ts";
import type { Scope } from "../catalog/catalog.ts";
import { spellOut } from "./search-terms.ts";
import { cosine, distance, SKETCH_WORDS, sketchOf } from "./vectors.ts";

/**
 * Vectors go by name, not by id, so they outlast a new listing of their server. The empty name is
 * the server's own. A server is embedded in the order of names: `embedded_to` is the last one done.
 */
export const VECTOR_TABLES = `
  CREATE TABLE catalog_vectors (
    server TEXT, name TEXT, text_hash TEXT, sketch BLOB, vector BLOB, UNIQUE (server, name)
  );
  ALTER TABLE catalog_servers ADD COLUMN embedded_to TEXT;
  ALTER TABLE catalog_servers ADD COLUMN embedded INTEGER DEFAULT 0`;

/** A model that takes 512 tokens can read this much in any script. */
export const TEXT_CHARACTERS = 500;
const DESCRIPTION_CHARACTERS = 400;
/** The most texts in a request. Endpoints limit this, and a local one is slow. */
export const BATCH = 32;
/** The tools from which a query's average closeness is taken. */
const SAMPLE = 256;
/** A few tools that are all alike would otherwise make much of a tiny difference. */
const LEAST_DEVIATION = 0.02;
const ROWS_AT_ONCE = 2_000;

/** A vector for each part of a query. */
export type Meanings = Int8Array[];

export interface ToolKey {
  id: number;
  server: string;
}

/** The next names of one server. `texts` are those of them that have no vector, or an old one. */
export interface Batch {
  server: string;
  digest: string;
  after: string | null;
  last: string;
  tools: number;
  texts: { name: string; text: string }[];
}

/** All that is held in memory: about 100 bytes a tool, and the sample. */
interface Sketches {
  ids: number[];
  /** Each server's tools lie together. Its own sketch is at its position in `ofServers`. */
  servers: { server: string; start: number; end: number }[];
  ofServers: Int32Array;
  ofTools: Int32Array;
  sample: Int8Array[];
}

type Bytes = ArrayBuffer | Uint8Array;

/** The vectors of a catalog's tools and servers, all from one model. */
export class VectorStore {
  readonly #database: Database;
  #sketches: Sketches | undefined;
  #complete = false;

  constructor(database: Database) {
    this.#database = database;
  }

  changed(): void {
    this.#sketches = undefined;
    this.#complete = false;
  }

  clear(): void {
    this.#database.query("DELETE FROM catalog_vectors");
    this.#database.query(
      "UPDATE catalog_servers SET embedded_to = NULL, embedded = 0 WHERE embedded_to IS NOT NULL",
    );
    this.changed();
  }

  deleteServer(server: string): void {
    this.#database.query("DELETE FROM catalog_vectors WHERE server = ?", server);
  }

  progress(): { tools: number; embedded: number } {
    const [row = { tools: 0, embedded: 0 }] = this.#database.query<{
      tools: number;
      embedded: number;
    }>("SELECT total(tool_count) AS tools, total(embedded) AS embedded FROM catalog_servers");
    return row;
  }

  /** Undefined while there are no vectors. */
  dimensions(): number | undefined {
    const sql = "SELECT length(vector) AS size FROM catalog_vectors LIMIT 1";
    return this.#database.query<{ size: number }>(sql)[0]?.size;
  }

  isComplete(): boolean {
    this.#complete ||= !this.#unfinished();
    return this.#complete;
  }

  nextBatch(): Batch | undefined {
    const server = this.#unfinished();
    if (!server) return undefined;
    const own = server.embedded_to === null ? [{ name: "", text: textOf(server) }] : [];
    const tools = this.#database
      .query<{ name: string; definition: string }>(
        "SELECT name, definition FROM catalog_tools WHERE server = ? AND name > ? ORDER BY name LIMIT ?",
        server.name,
        server.embedded_to ?? "",
        BATCH - own.length,
      )
      .map(({ name, definition }) => ({ name, text: textOf(JSON.parse(definition)) }));
    const isStored =
      "SELECT 1 FROM catalog_vectors WHERE server = ? AND name = ? AND text_hash = ?";
    return {
      server: server.name,
      digest: server.digest,
      after: server.embedded_to,
      last: tools.at(-1)?.name ?? "",
      tools: tools.length,
      texts: [...own, ...tools].filter(
        ({ name, text }) =>
          this.#database.query(isStored, server.name, name, digest(text)).length === 0,
      ),
    };
  }

  /** Stores nothing if the server has changed since the batch was read. */
  save(batch: Batch, vectors: Int8Array[]): void {
    const { server } = batch;
    this.#database.transaction(() => {
      const [row] = this.#database.query<{ done: number }>(
        `UPDATE catalog_servers SET embedded_to = ?, embedded = embedded + ?
         WHERE name = ? AND digest = ? AND embedded_to IS ? RETURNING embedded >= tool_count AS done`,
        batch.last,
        batch.tools,
        server,
        batch.digest,
        batch.after,
      );
      if (!row) return;
      for (const [at, { name, text }] of batch.texts.entries()) {
        const vector = vectors[at] as Int8Array;
        this.#database.query(
          "INSERT OR REPLACE INTO catalog_vectors VALUES (?, ?, ?, ?, ?)",
          ...[
            server,
            name,
            digest(text),
            new Uint8Array(sketchOf(vector).buffer),
            new Uint8Array(vector.buffer),
          ],
        );
      }
      if (!row.done) return;
      this.#database.query(
        `DELETE FROM catalog_vectors WHERE server = ?1 AND name != ''
         AND name NOT IN (SELECT name FROM catalog_tools WHERE server = ?1)`,
        server,
      );
    });
    this.changed();
  }

  /** For each part, the `count` tools in scope whose sketch and whose server's are nearest. */
  nearest(scope: Scope, meanings: Meanings, count: number): ToolKey[] {
    const { ids, servers, ofServers, ofTools } = this.#read();
    const allowed = scope && new Set(scope);
    return meanings.map(sketchOf).flatMap((sketch) => {
      const best: (ToolKey & { far: number })[] = [];
      for (const [position, { server, start, end }] of servers.entries()) {
        if (allowed && !allowed.has(server)) continue;
        const base = distance(sketch, ofServers, position);
        for (let at = start; at < end; at++) {
          const far = base + distance(sketch, ofTools, at);
          if (far >= (best[count - 1]?.far ?? Infinity)) continue;
          const place = best.findLastIndex((other) => other.far <= far) + 1;
          best.splice(place, 0, { id: ids[at] as number, server, far });
          best.length = Math.min(best.length, count);
        }
      }
      return best;
    });
  }

  /**
   * For each part and tool, how near the tool is plus how near its server is. Models differ in the
   * range of their cosines, so both are in standard deviations from the catalog's average tool.
   * What has no vector yet is average.
   */
  closeness(tools: ToolKey[], meanings: Meanings): number[][] {
    const { sample } = this.#read();
    const ofTools = this.#vectorsOf(tools.map(({ id }) => id));
    const ofServers = this.#database.query<{ server: string; vector: Bytes }>(
      "SELECT server, vector FROM catalog_vectors WHERE name = '' AND server IN (SELECT value FROM json_each(?))",
      JSON.stringify([...new Set(tools.map(({ server }) => server))]),
    );
    return meanings.map((meaning) => {
      const cosines = sample.map((vector) => cosine(meaning, vector));
      const mean = average(cosines);
      const deviation = Math.max(
        LEAST_DEVIATION,
        Math.sqrt(average(cosines.map((value) => (value - mean) ** 2))),
      );
      const near = (vector?: Int8Array) =>
        vector ? (cosine(meaning, vector) - mean) / deviation : 0;
      const servers = new Map(
        ofServers.map(({ server, vector }) => [server, near(new Int8Array(vector))]),
      );
      return tools.map(({ id, server }) => near(ofTools.get(id)) + (servers.get(server) ?? 0));
    });
  }

  #unfinished() {
    return this.#database.query<{
      name: string;
      description: string;
      digest: string;
      embedded_to: string | null;
    }>(
      `SELECT name, description, digest, embedded_to FROM catalog_servers
       WHERE embedded < tool_count ORDER BY tool_count - embedded LIMIT 1`,
    )[0];
  }

  #vectorsOf(ids: number[]): Map<number, Int8Array> {
    const rows = this.#database.query<{ id: number; vector: Bytes }>(
      `SELECT tool.id, vector FROM json_each(?) asked CROSS JOIN catalog_tools tool ON tool.id = asked.value
       CROSS JOIN catalog_vectors USING (server, name)`,
      JSON.stringify(ids),
    );
    return new Map(rows.map(({ id, vector }) => [id, new Int8Array(vector)]));
  }

  #read(): Sketches {
    if (this.#sketches) return this.#sketches;
    const own = this.#database.query<{ server: string; sketch: Bytes }>(
      `SELECT server, sketch FROM catalog_servers listed CROSS JOIN catalog_vectors stored
       ON server = listed.name AND stored.name = '' ORDER BY listed.name`,
    );
    const ids: number[] = [];
    const ofServers = new Int32Array(own.length * SKETCH_WORDS);
    const ofTools = new Int32Array(this.progress().tools * SKETCH_WORDS);
    const servers = own.map(({ server, sketch }, position) => {
      ofServers.set(wordsOf(sketch), position * SKETCH_WORDS);
      const start = ids.length;
      for (const tool of this.#toolSketches(server)) {
        ofTools.set(wordsOf(tool.sketch), ids.length * SKETCH_WORDS);
        ids.push(tool.id);
      }
      return { server, start, end: ids.length };
    });
    const step = Math.ceil(ids.length / SAMPLE);
    const sample = [...this.#vectorsOf(ids.filter((_, at) => at % step === 0)).values()];
    this.#sketches = { ids, servers, ofServers, ofTools, sample };
    return this.#sketches;
  }

  *#toolSketches(server: string): Generator<{ id: number; sketch: Bytes }> {
    for (let after: string | undefined = ""; after !== undefined; ) {
      const rows: { id: number; name: string; sketch: Bytes }[] = this.#database.query(
        `SELECT id, name, sketch FROM catalog_tools CROSS JOIN catalog_vectors USING (server, name)
         WHERE server = ? AND name > ? ORDER BY name LIMIT ${ROWS_AT_ONCE}`,
        server,
        after,
      );
      yield* rows;
      after = rows[ROWS_AT_ONCE - 1]?.name;
    }
  }
}

/** What is embedded of a tool or a server. */
function textOf({
  name,
  description,
  inputSchema,
}: Pick<ToolDefinition, "name" | "description"> & Partial<ToolDefinition>): string {
  const summary = description.replace(/\s+/g, " ").trim().slice(0, DESCRIPTION_CHARACTERS);
  const parameters = fieldsOf(inputSchema?.properties).map(([parameter]) => spellOut(parameter));
  const takes = inputSchema ? ` (${parameters.join(", ")})` : "";
  return `${spellOut(name)}: ${summary}${takes}`.slice(0, TEXT_CHARACTERS);
}

function wordsOf(bytes: Bytes): Int32Array {
  return new Int32Array(new Uint8Array(bytes).buffer);
}

function average(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
}
