import { setTimeout as sleep } from "node:timers/promises";
import { startRig } from "../test/durability/rig.ts";
import { insist } from "../test/durability/stage.ts";
import { startMcpServer } from "../test/support/mcp-server.ts";
import { startScriptedModel } from "../test/support/scripted-model.ts";
import type { Figure } from "./figure.ts";
import { python } from "./rig.ts";

type Rig = Awaited<ReturnType<typeof startRig>>;
type Cost = { rows: number; requests: number };

/** Three turns and ten calls. Each run leaves other variables, so that they are saved again. */
const REPLIES = [
  'load_server("shop")\nload_tools("shop", ["get_order"])',
  "orders = [shop.get_order(n=n) for n in range(10)]\nlen(orders)",
]
  .map(python)
  .concat(Array.from({ length: 50 }, (_, n) => `Order ${n} has shipped. `).join(""));

/**
 * What Cloudflare would bill for one run on a scripted model: rows written, with index rows and
 * alarms, and requests to Durable Objects, in all objects. Heartbeats, one for every 3 s that a
 * run lasts, are left out, since they depend on the model's speed.
 */
export async function measureRows(): Promise<Figure[]> {
  const rig = await startRig();
  let streamed = false;
  const model = await startScriptedModel((_request, index) => {
    const text = REPLIES[index % REPLIES.length] as string;
    return { chunks: streamed ? [...text] : [text] };
  });
  const shop = await startMcpServer({
    tools: [
      {
        name: "get_order",
        inputSchema: { type: "object", properties: { n: { type: "integer" } } },
        handler: () => ({ id: crypto.randomUUID() }),
      },
    ],
  });
  try {
    const tenant = await rig.createTenant();
    await insist(() =>
      tenant.put("/v1/endpoints/model", { base_url: model.url, model: "scripted" }),
    );
    await insist(() => tenant.put("/v1/servers/shop", { url: shop.url }));
    await insist(() => tenant.put("/v1/agents/agent", { kind: "tools", model: "model" }));
    const run = (session: string) =>
      costOf(rig, async () => {
        const request = { agent: "agent", input: "Count the orders." };
        const { body } = await tenant.post(`/v1/sessions/${session}/runs`, request);
        if (body.usage?.model_calls !== 3 || body.usage.tool_calls !== 10) {
          throw new Error(`The run went otherwise: ${JSON.stringify(body)}`);
        }
      });

    // A tenant's first run of a day writes rows that no other does.
    await run("first");
    const fresh = await run("second");
    const warm = await run("second");
    streamed = true;
    const byToken = await run("second");
    const rows: [string, number, string?][] = [
      ["Rows written by a run, warm session", warm.rows, "at most 60"],
      ["Object requests for a run, warm session", warm.requests],
      ["Rows written by a run, new session", fresh.rows, "at most 60"],
      ["Object requests for a run, new session", fresh.requests],
      ["More rows when every character is streamed", byToken.rows - warm.rows, "0"],
    ];
    return rows.map(([figure, value, target]) => ({ figure, value, target }));
  } finally {
    await Promise.all([rig.close(), model.close(), shop.close()]);
  }
}

/** Counts until the run's usage is settled, and its alarm gone. */
async function costOf(rig: Rig, run: () => Promise<void>): Promise<Cost> {
  const before = await totals(rig);
  await run();
  while ((await rig.alarms("^SESSION")).some((time: number | null) => time !== null))
    await sleep(10);
  const after = await totals(rig);
  return { rows: after.rows - before.rows, requests: after.requests - before.requests };
}

async function totals(rig: Rig): Promise<Cost> {
  const total = { rows: 0, requests: 0 };
  for (const { rows, requests, alarms } of await rig.objects()) {
    // A heartbeat sets the alarm again, which is one row.
    total.rows += rows - alarms;
    total.requests += requests;
  }
  return total;
}
