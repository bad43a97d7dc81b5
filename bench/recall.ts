import { setTimeout } from "node:timers/promises";
import { Baton, type EndpointConfig } from "../client/index.ts";
import { boundQuery } from "../src/loader/search/search-terms.ts";
import type { Task } from "./catalogs.ts";

type Found = { server: string; tool: string }[];
export type Search = (query: string, limit: number) => Found | Promise<Found>;

/**
 * Turns on search by meaning for the tenant that holds `key`, and waits until all of its servers
 * are embedded. Call it again after saving more servers.
 */
export async function embedCatalog(
  url: string,
  key: string,
  endpoint: EndpointConfig,
): Promise<void> {
  const baton = new Baton({ url, key });
  await baton.endpoints.put("embeddings", endpoint);
  let status = await baton.search.put({ embeddings: "embeddings" });
  while (status.embedded < status.tools) {
    if (status.error) throw new Error(status.error);
    await setTimeout(250);
    status = await baton.search.get();
  }
}

/** Searches as a client does, in the catalog of the tenant that holds `key`. */
export function searchOverHttp(baseUrl: string, key: string): Search {
  return async (query, limit) => {
    const url = new URL("/v1/tools", baseUrl);
    // One task is 18,686 characters, more than the 16 KB that Cloudflare allows a URL.
    url.search = String(new URLSearchParams({ query: boundQuery(query), limit: String(limit) }));
    const response = await fetch(url, { headers: { authorization: `Bearer ${key}` } });
    if (!response.ok) throw new Error(`Search gave ${response.status}: ${await response.text()}`);
    return ((await response.json()) as { data: Found }).data;
  };
}

/** The best 10 tools for each task's text. The catalog behind `search` must hold its gold tools. */
export async function searchFor(
  search: Search,
  tasks: Task[],
): Promise<(Task & { found: Found })[]> {
  const searched = [];
  for (const task of tasks) searched.push({ ...task, found: await search(task.task, 10) });
  return searched;
}

/** The share of a task's gold tools among its first `limit` results, averaged over the tasks. */
export function meanRecall(searched: (Task & { found: Found })[], limit: number): number {
  const recalls = searched
    .filter(({ gold }) => gold.length > 0)
    .map(({ gold, found }) => recallOf(gold, found.slice(0, limit)));
  return recalls.reduce((sum, recall) => sum + recall, 0) / recalls.length;
}

function recallOf(gold: Task["gold"], found: Found): number {
  const hits = gold.filter(({ server, tool, alt = [] }) =>
    found.some((match) => match.tool === tool && [server, alt].flat().includes(match.server)),
  );
  return hits.length / gold.length;
}
