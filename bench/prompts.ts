import {
  type CatalogServer,
  hasRealCatalog,
  realCatalog,
  realTasks,
  syntheticCatalog,
} from "./catalogs.ts";
import { type Figure, type Figures, inParts } from "./figure.ts";
import { python, startRig, withRig } from "./rig.ts";
import { measureSearch } from "./search.ts";

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

export function measurePrompts(data: string, only?: string): Figures {
  return inParts(
    {
      sizes: async function* () {
        yield* await sizes(data);
      },
      search: () => measureSearch(data),
    },
    only,
  );
}

/** What loading on demand and lasting variables keep out of the prompt. */
async function sizes(data: string): Promise<Figure[]> {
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
