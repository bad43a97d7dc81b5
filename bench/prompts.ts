import {
  type CatalogServer,
  hasRealCatalog,
  realCatalog,
  realTasks,
  syntheticCatalog,
} from "./catalogs.ts";
import type { Figure } from "./figure.ts";
import { embedCatalog, meanRecall, searchFor, searchOverHttp } from "./recall.ts";
import { python, startRig, withRig } from "./rig.ts";

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** What loading on demand and lasting variables keep out of the prompt. */
export async function measurePrompts(data: string): Promise<Figure[]> {
  const real = hasRealCatalog(data);
  if (!real) console.error(`There is no LiveMCPBench in ${data}, so its figures are left out.`);
  const made = ["Approve the open payroll invoice of branch 17.", "Export every farming contract."];
  return [
    ...(real
      ? [
          await firstPrompt(
            realCatalog(data),
            realTasks(data).map(({ task }) => task),
          ),
        ]
      : []),
    await firstPrompt(syntheticCatalog(10_000), made),
    ...(await largeResult()),
    ...(real ? await recall(data) : []),
  ];
}

/** The largest over the tasks. A task's own text is left out: one of the real ones is 18 KB. */
function firstPrompt(catalog: CatalogServer[], tasks: string[]): Promise<Figure> {
  return withRig(
    startRig(() => "Done.", catalog),
    async ({ run, model }) => {
      for (const [at, task] of tasks.entries()) await run(`task-${at}`, task, "Done.");
      const sizes = model.requests.map((request, at) => bytesOf(request) - bytesOf(tasks[at]));
      const tools = catalog.flatMap((server) => server.tools).length;
      return {
        figure: `First request at ${tools} tools, less the task, bytes`,
        value: Math.max(...sizes),
        target: "at most 6000",
      };
    },
  );
}

function largeResult(): Promise<Figure[]> {
  const orders = Array.from({ length: 3400 }, (_, id) => ({
    id,
    customer: `customer-${id % 97}`,
    region: ["eu", "us"][id % 2],
    total: id % 50,
  }));
  const cells = [
    "orders = shop.export()\nprint(orders)",
    "print(len(orders))",
    'print([order for order in orders if order["region"] == "eu"])',
    'print(max(order["total"] for order in orders))',
    'final_answer(sum(order["total"] for order in orders))',
  ];
  const servers = [{ name: "shop", tools: [{ name: "export", handler: () => orders }] }];
  return withRig(
    startRig((_, turn) => python(cells[turn] ?? ""), servers),
    async ({ run, model, mocks }) => {
      await run(
        "orders",
        "Add up the orders.",
        orders.reduce((sum, { total }) => sum + total, 0),
      );
      const name = `A ${Math.round(bytesOf(orders) / 1000)} KB result used over five turns`;
      return [
        { figure: `${name}: times fetched`, value: mocks[0]?.calls.length ?? 0, target: "1" },
        {
          figure: `${name}: largest request, bytes`,
          value: Math.max(...model.requests.map(bytesOf)),
          target: "at most 20000",
        },
      ];
    },
  );
}

/** The ranking was tuned on the even-numbered tasks, so the others are also given apart. */
function recall(data: string): Promise<Figure[]> {
  return withRig(
    startRig(() => "", realCatalog(data)),
    async ({ baton, tenant }) => {
      const measure = async (how: string, target?: string): Promise<Figure[]> => {
        const all = await searchFor(searchOverHttp(baton.url, tenant.key), realTasks(data));
        const untouched = all.filter((_, at) => at % 2 === 0);
        const figure = (tasks: string) => `Tool recall at 10 ${how}, ${tasks} LiveMCPBench tasks`;
        return [
          { figure: figure(`all ${all.length}`), value: meanRecall(all, 10), target },
          {
            figure: figure(`the ${untouched.length} odd-numbered`),
            value: meanRecall(untouched, 10),
          },
        ];
      };
      const byWords = await measure("by words");
      // llama.cpp is slow to import, which the other benchmarks need not pay.
      const { serveEmbeddings } = await import("../cli/model/embeddings.ts");
      const embeddings = await serveEmbeddings();
      try {
        await embedCatalog(baton.url, tenant.key, embeddings.endpoint);
        const byMeaning = await measure("with embeddings", "at least 0.60");
        // After a failure, searches go by words for a while.
        const { error } = (await tenant.get("/v1/search")).body;
        if (error) throw new Error(error);
        return [...byWords, ...byMeaning];
      } finally {
        await embeddings.close();
      }
    },
  );
}
