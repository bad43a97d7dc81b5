import { existsSync } from "node:fs";
import path from "node:path";
import { Baton } from "../../client/index.ts";
import { keepApplied } from "../config/watch.ts";
import { CliError } from "../errors.ts";
import { isFree } from "../loopback.ts";
import { count, tell } from "../terminal.ts";
import { URL_FILE } from "./address.ts";
import { consoleLink } from "./console-link.ts";
import { type FirstTenant, type Services, setUpFirstTenant } from "./first-tenant.ts";
import { leaveNoOrphans } from "./orphans.ts";
import { FIRST_RUN } from "./sample-agents.ts";
import { describeSearch } from "./search.ts";
import { type ServiceOptions, startServices } from "./services.ts";
import { StateFolder } from "./state.ts";

export interface StartOptions extends ServiceOptions {
  port: number;
  state: string;
  bare?: boolean;
}

/** There is no orderly way down: a signal ends everything at once, and a restart recovers. */
export async function start(options: StartOptions): Promise<void> {
  leaveNoOrphans();
  const state = await StateFolder.open(path.resolve(options.state));
  await requireFree(options.port);
  const services = options.bare ? undefined : await startServices(options, state);
  const adminKey = process.env.BATON_ADMIN_KEY || state.key("admin");

  let tenant: FirstTenant | undefined;
  if (services && !existsSync(state.path("objects"))) {
    // The first time, this happens on another port, so that /health means that the agent exists.
    const { worker, origin } = await serve(0, state, adminKey);
    tenant = await setUpFirstTenant(origin, adminKey, state, services);
    await worker.dispose();
  }
  const { origin } = await serve(options.port, state, adminKey);
  tenant ??= services && (await setUpFirstTenant(origin, adminKey, state, services));

  for (const { name, reason } of tenant?.faults ?? []) {
    tell(`Cannot use the server "${name}": ${reason}`);
  }
  state.write(URL_FILE, origin);
  const baton = tenant && new Baton({ url: origin, key: tenant.key });
  if (baton) await keepApplied(baton, "baton.jsonc");
  const search = baton && (await describeSearch(baton));
  const admin = process.env.BATON_ADMIN_KEY ? "BATON_ADMIN_KEY" : state.path("admin.key");
  const lines = [`\nBaton is ready at ${origin}\n`, `  Admin key   in ${admin}`];
  if (services && tenant) lines.push(...welcome(origin, state, services, tenant, search));
  console.log(`${lines.join("\n")}\n`);
}

async function requireFree(port: number): Promise<void> {
  if (await isFree(port)) return;
  throw new CliError(
    `Port ${port} is in use. Stop what is using it, or choose another with --port.`,
  );
}

async function serve(port: number, state: StateFolder, adminKey: string) {
  const { BATON_SECRET_KEY, BATON_CORS_ORIGINS } = process.env;
  // A download may have taken minutes since the first look.
  await requireFree(port);
  // Miniflare is slow to load, and a mistake in the options is told before that.
  const { serveWorker } = await import("./worker.ts");
  const worker = await serveWorker({
    port,
    storage: state.path("objects"),
    bindings: {
      BATON_ADMIN_KEY: adminKey,
      BATON_SECRET_KEY: BATON_SECRET_KEY || state.key("secret"),
      BATON_LOCAL: "true",
      ...(BATON_CORS_ORIGINS && { BATON_CORS_ORIGINS }),
    },
  });
  const { origin } = await worker.ready;
  await new Baton({ url: origin, key: adminKey }).health();
  return { worker, origin };
}

function welcome(
  origin: string,
  state: StateFolder,
  services: Services,
  tenant: FirstTenant,
  search?: string,
) {
  const servers = tenant.servers.map(({ name, tools }) => `${name} (${count(tools, "tool")})`);
  const keyFile = state.path("tenant.key");
  return [
    `  Tenant key  in ${keyFile}`,
    `  Console     ${consoleLink(origin, tenant.key, state)}`,
    `  Model       ${services.endpoint.model}`,
    `  Servers     ${servers.join(", ") || "none"}`,
    `  Search      ${search}`,
    "\nTry it:\n",
    [
      `  curl -N ${origin}/v1/sessions/first/runs`,
      // The key is read from its file, since this output often ends up in a log.
      `-H "Authorization: Bearer $(cat ${quoted(keyFile)})"`,
      "-H 'Content-Type: application/json' -H 'Accept: text/event-stream'",
      `-d ${quoted(JSON.stringify(FIRST_RUN))}`,
    ].join(" "),
  ];
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
