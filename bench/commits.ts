import { rmSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startBaton } from "../test/support/baton.ts";
import { wrapBundle } from "../test/support/bundle.ts";
import { startMcpServer } from "../test/support/mcp-server.ts";
import { startScriptedModel } from "../test/support/scripted-model.ts";
import { syntheticCatalog } from "./catalogs.ts";
import type { Figure } from "./figure.ts";
import { ADD, python, save } from "./rig.ts";

/** A commit that starts after a request has left ends before its answer, as it would on Cloudflare. */
const TOOL_MS = 20;

const CELLS = {
  "one by one": (tool: string) => `sums = [svc.${tool}(a=a, b=step) for a in range(5)]`,
  gathered: (tool: string) =>
    `sums = await asyncio.gather(*(svc.${tool}(a=a, b=step) for a in range(5)))`,
};

/** The commits that a warm run of 3 turns and 10 calls waits for, in its Session and its Tenant. */
export async function measureCommits(): Promise<Figure[]> {
  const bundle = wrapBundle(path.join(import.meta.dirname, "commits"));
  const baton = await startBaton({ bundle });
  const handler = (values: Record<string, number>) => sleep(TOOL_MS, ADD.handler(values));
  const server = await startMcpServer({
    tools: [
      { ...ADD, handler },
      { ...ADD, handler, name: "sum", annotations: { readOnlyHint: true } },
      ...syntheticCatalog(100, 100).flatMap(({ tools }) => tools),
    ],
  });
  let code = "";
  const model = await startScriptedModel((_request, index) =>
    index % 3 === 2 ? "Done." : python(`step = ${index}\n${code}\nprint(len(sums))`),
  );
  try {
    const tenant = await baton.createTenant();
    await save(tenant, "/v1/endpoints/model", { base_url: model.url, model: "scripted" });
    await save(tenant, "/v1/servers/svc", { url: server.url });
    await save(tenant, "/v1/agents/agent", { kind: "tools", model: "model" });
    const count = async (cell: string): Promise<number> => {
      code = cell;
      const request = { agent: "agent", input: "Add up the numbers." };
      const { body } = await tenant.post("/v1/sessions/counted/runs", request);
      if (body.usage?.model_calls !== 3 || body.usage.tool_calls !== 10) {
        throw new Error(`The run went otherwise: ${JSON.stringify(body)}`);
      }
      return (await tenant.get("/bench/waits")).body;
    };

    await count(`${CELLS["one by one"]("sum").replace("5", "4")}\nsvc.add(a=9, b=step)`);
    const figures: Figure[] = [];
    for (const [how, cell] of Object.entries(CELLS)) {
      const figure = `Commits that a run waits for, calls ${how}`;
      const [writing, reading] = [await count(cell("add")), await count(cell("sum"))];
      const target = how === "gathered" ? undefined : `at most ${writing / 2}`;
      figures.push(
        { figure, value: writing },
        { figure: `${figure}, read-only`, value: reading, target },
      );
    }
    return figures;
  } finally {
    await Promise.all([baton.close(), model.close(), server.close()]);
    rmSync(bundle, { recursive: true });
  }
}
