import type { ToolDefinition, ToolMatch } from "../../api/servers.ts";

/** The servers that an agent may use; null is all of its tenant's. */
export type Scope = string[] | null;

export interface ServerSummary {
  name: string;
  /** Its name in Python. */
  alias: string;
  description: string;
  toolCount: number;
}

export const toolCountOf = (servers: ServerSummary[]): number =>
  servers.reduce((sum, { toolCount }) => sum + toolCount, 0);

export interface CatalogTool extends ToolDefinition {
  server: string;
  alias: string;
}

export interface CatalogMatch extends ToolMatch {
  /** The tool's name in Python. */
  alias: string;
  /** From 0 to 1: its votes as a share of the best match's. It never rises along a list. */
  score: number;
  /** From 0 to 1: how near it comes to being the best match for some one part of the query. */
  lead: number;
}

/** A search that was made before it was asked for. */
export interface EarlySearch {
  asked: Parameters<Catalog["search"]>;
  matches: CatalogMatch[];
}

/** A tenant's catalog, as a session reads it. Each call crosses to another object. */
export interface Catalog {
  /** Every server in scope, in the order of their names. */
  servers(scope: Scope): Promise<ServerSummary[]>;
  /** The names of the servers that bear on a task, best first. */
  rankServers(scope: Scope, task: string, limit: number): Promise<string[]>;
  search(scope: Scope, query: string, limit: number): Promise<CatalogMatch[]>;
  toolNames(server: string): Promise<{ name: string; alias: string }[]>;
  tools(server: string, names: string[]): Promise<CatalogTool[]>;
}

export interface ToolName {
  server: string;
  tool: string;
}
