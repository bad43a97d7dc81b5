import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import {
  type CatalogServer,
  hasRealCatalog,
  realCatalog,
  realTasks,
  type Task,
} from "./catalogs.ts";
import type { Figure } from "./figure.ts";
import { bfcl } from "./quality/bfcl/suite.ts";
import { serveCachedEmbeddings } from "./quality/vectors.ts";
import { embedCatalog, meanRecall, searchFor, searchOverHttp } from "./recall.ts";
import { startRig } from "./rig.ts";

type Searched = Awaited<ReturnType<typeof searchFor>>;

/** How well a search for a task's text finds the tools that the task needs. */
export async function* measureSearch(data: string): AsyncGenerator<Figure> {
  if (hasRealCatalog(data)) {
    for await (const { how, searched } of bothWays(realCatalog(data), realTasks(data))) {
      const figure = `LiveMCPBench, ${how}: tool recall at 10`;
      const target = how === "with embeddings" ? "at least 0.60" : undefined;
      yield {
        figure: `${figure}, all ${searched.length} tasks`,
        value: meanRecall(searched, 10),
        target,
      };
      // The ranking was tuned on the even-numbered tasks.
      const others = searched.filter((_, at) => at % 2 === 0);
      yield {
        figure: `${figure}, the ${others.length} odd-numbered`,
        value: meanRecall(others, 10),
      };
    }
  }
  const file = path.join(data, "bfcl/tasks.jsonl");
  if (!existsSync(file))
    return console.error(`There is no BFCL in ${data}, so its figures are left out.`);
  const { catalog, tasks } = pooledBfcl(data, file);
  for await (const { how, searched } of bothWays(catalog, tasks)) {
    for (const limit of [3, 5, 10]) {
      const whole = searched.filter((one) => meanRecall([one], limit) === 1);
      const figure = `BFCL, ${how}: of ${searched.length} dev tasks, all tools in the best ${limit}`;
      yield { figure, value: whole.length / searched.length };
    }
  }
}

async function* bothWays(
  catalog: CatalogServer[],
  tasks: Task[],
): AsyncGenerator<{ how: string; searched: Searched }> {
  const embeddings = await serveCachedEmbeddings();
  const { baton, tenant, close } = await startRig(() => "", catalog);
  try {
    const search = searchOverHttp(baton.url, tenant.key);
    yield { how: "by words", searched: await searchFor(search, tasks) };
    await embedCatalog(baton.url, tenant.key, embeddings.endpoint);
    // A search whose endpoint failed goes by words, and must not pass for one by meaning.
    const searched = await searchFor(async (query, limit) => {
      const found = await search(query, limit);
      const { error } = (await tenant.get("/v1/search")).body;
      if (error) throw new Error(error);
      return found;
    }, tasks);
    yield { how: "with embeddings", searched };
  } finally {
    await Promise.all([close(), embeddings.close()]);
  }
}

/** One catalog serves all tasks, so where names collide a task may meet another's definition. */
function pooledBfcl(data: string, file: string): { catalog: CatalogServer[]; tasks: Task[] } {
  const [server] = bfcl("bfcl", data, "dev").tasks[0]?.servers ?? [];
  if (!server) throw new Error(`${file} has no dev task that needs a call.`);
  const rows: { task: string; split: string; calls: { tool: string }[] }[] = readFileSync(
    file,
    "utf8",
  )
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return {
    catalog: [{ ...server, tools: server.tools.map((tool) => ({ ...tool, repeatable: false })) }],
    tasks: rows
      .filter(({ split, calls }) => split === "dev" && calls.length > 0)
      .map(({ task, calls }) => ({
        task,
        gold: calls.map(({ tool }) => ({ server: server.name, tool })),
      })),
  };
}
