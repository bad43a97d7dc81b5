import { setTimeout } from "node:timers/promises";
import { Baton, type EndpointConfig } from "../client/index.ts";
import { boundQuery } from "../src/loader/search-terms.ts";
import { realTasks, type Task } from "./catalogs.ts";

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

/**
 * The share of a task's gold tools among the first `limit` results for its text, averaged over
 * LiveMCPBench's tasks. The catalog behind `search` must hold `realCatalog(data)`.
 */
export async function measureRecall(
  search: Search,
  data: string,
  limit = 10,
): Promise<{ recall: number; tasks: number }> {
  const tasks = realTasks(data).filter(({ gold }) => gold.length > 0);
  let total = 0;
  for (const { task, gold } of tasks) total += recallOf(gold, await search(task, limit));
  return { recall: total / tasks.length, tasks: tasks.length };
}

function recallOf(gold: Task["gold"], found: Found): number {
  const hits = gold.filter(({ server, tool, alt = [] }) =>
    found.some((match) => match.tool === tool && [server, alt].flat().includes(match.server)),
  );
  return hits.length / gold.length;
}
