import { readdirSync, statSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startBaton } from "../test/support/baton.ts";
import { startMcpServer } from "../test/support/mcp-server.ts";
import { syntheticCatalog } from "./catalogs.ts";
import { type Figure, inParts } from "./figure.ts";
import { save } from "./rig.ts";
import { EVENTS } from "./speed/baton.ts";
import { type Mocks, withMocks } from "./speed/job.ts";
import { timeRun } from "./speed/side.ts";
import { amount, median, times } from "./statistics.ts";
import { simulateBusyTenants } from "./tenant/busy.ts";

const TENANTS = 30;
const CATALOG = { tools: 5000, perServer: 100 };
const BUSY_TENANTS = 5000;
/** Long enough for a tenant's lease on the shared configuration to end. */
const LEASE_MS = 1100;

/** What many tenants cost when they use the shared configuration. */
export function measureTenants(only?: string): AsyncGenerator<Figure> {
  return inParts({ catalog: () => withMocks(shareCatalog, CATALOG.perServer), busy }, only);
}

async function* shareCatalog(mocks: Mocks): AsyncGenerator<Figure> {
  const baton = await startBaton();
  const others = await Promise.all(
    syntheticCatalog(CATALOG.tools - CATALOG.perServer, CATALOG.perServer).map(
      async ({ name, tools }) => ({ name, ...(await startMcpServer({ tools })) }),
    ),
  );
  const storedMb = () =>
    readdirSync(baton.storage, { recursive: true, encoding: "utf8" })
      .filter((file) => /Tenant.*\.sqlite$/.test(file))
      .reduce((sum, file) => sum + statSync(path.join(baton.storage, file)).size, 0) /
    2 ** 20;
  const runsOfNewTenant = async () => {
    const headers = { authorization: `Bearer ${(await baton.createTenant()).key}` };
    const url = `${baton.url}/v1/sessions/main/runs`;
    const run = () => mocks.expecting(1, async () => (await timeRun(url, EVENTS, headers)).total);
    return { first: await run(), warm: median([await run(), await run(), await run()]) };
  };
  try {
    const share = (route: string, body: object) => save(baton.admin, `/v1/shared/${route}`, body);
    const servers = [{ name: "svc", url: mocks.serverUrl }, ...others];
    await Promise.all(servers.map(({ name, url }) => share(`servers/${name}`, { url })));
    await share("endpoints/model", { base_url: mocks.modelUrl, model: "scripted" });
    await share("agents/agent", { kind: "tools", model: "model" });
    await sleep(LEASE_MS);
    const runs: { first: number; warm: number }[] = [];
    while (runs.length < TENANTS) runs.push(await runsOfNewTenant());
    const [first, warm] = [
      median(runs.map((run) => run.first)),
      median(runs.map((run) => run.warm)),
    ];
    // A restart moves what SQLite has logged into its files.
    await baton.restart();
    const what = `${TENANTS} tenants that share ${CATALOG.tools} tools`;
    yield { figure: `${what}: stored by all Tenant objects`, value: amount(storedMb(), "MB") };
    yield {
      figure: `${what}: a tenant's first run and a warm one, medians`,
      value: `${amount(first, "ms")} and ${amount(warm, "ms")} (${times(first, warm)})`,
      target: "at most 2 times",
    };
  } finally {
    await Promise.all([baton, ...others].map((each) => each.close()));
  }
}

async function* busy(): AsyncGenerator<Figure> {
  const { source, busiestRelay } = await simulateBusyTenants(BUSY_TENANTS, 5);
  const what = `${BUSY_TENANTS} busy tenants, on a simulated clock: requests in each second to`;
  const target = "under 1,000 from the third";
  yield { figure: `${what} the shared configuration`, value: source.join(", "), target };
  yield { figure: `${what} the busiest relay`, value: busiestRelay.join(", "), target };
}
