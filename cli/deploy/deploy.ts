import { randomBytes } from "node:crypto";
import { appendFileSync, chmodSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Baton, BatonError } from "../../client/index.ts";
import { readDotenv } from "../dotenv.ts";
import { CliError, reasonOf } from "../errors.ts";
import { ignoreSecrets } from "../gitignore.ts";
import { print, tell } from "../terminal.ts";
import { Wrangler } from "./wrangler.ts";

export interface DeployOptions {
  name?: string;
  config?: string;
  dryRun?: boolean;
}

const SECRETS = ["BATON_ADMIN_KEY", "BATON_SECRET_KEY"];
const SHORTEST_SECRET = 32;
const FIRST_TENANT = "main";
/** A new Worker and its secrets take a moment to be served. */
const READY_MS = 60_000;

/** The upload comes first: only a Worker that exists can tell for certain which secrets it has. */
export async function deploy(options: DeployOptions): Promise<void> {
  const env = options.name ?? "deployed";
  const file = `.env.${env}`;
  const wrangler = new Wrangler(options);
  const url = await wrangler.deploy(options.dryRun ?? false);
  if (options.dryRun) return print("That was a dry run: nothing was uploaded, and no secret set.");

  await setMissingSecrets(wrangler, file);
  if (!url) return print("Deployed. Wrangler gave no URL, so no first tenant was made.");
  if (!readDotenv(file).BATON_URL) keep(file, { BATON_URL: url });
  const { BATON_ADMIN_KEY: adminKey, BATON_KEY } = readDotenv(file);
  if (adminKey && !BATON_KEY) await makeFirstTenant(url, adminKey, file);
  print(`\nBaton is deployed at ${url}. Check it, and give it your configuration:\n`);
  print(`  npx baton doctor --env ${env}\n  npx baton apply --env ${env}`);
}

/** One that the Worker has is never replaced: without its secret key, it can read nothing. */
async function setMissingSecrets(wrangler: Wrangler, file: string): Promise<void> {
  const present = await wrangler.secretNames();
  const missing = SECRETS.filter((name) => !present.includes(name));
  if (missing.length === 0) return print("The Worker has its secrets, which stay as they are.");
  for (const name of missing) {
    const kept = readDotenv(file)[name];
    // Stored before it is sent, since Cloudflare never gives a secret back.
    if (!kept) keep(file, { [name]: randomBytes(32).toString("hex") });
    else if (kept.length < SHORTEST_SECRET) {
      throw new CliError(
        `${name} in ${file} is shorter than ${SHORTEST_SECRET} characters. Delete that line to get a new one.`,
      );
    }
  }
  const kept = readDotenv(file);
  await wrangler.putSecrets(Object.fromEntries(missing.map((name) => [name, `${kept[name]}`])));
  print(`Set ${missing.join(" and ")}. The only copy is in ${file}: keep it safe.`);
}

async function makeFirstTenant(url: string, key: string, file: string): Promise<void> {
  const { tenants } = new Baton({ url, key, retries: 0 });
  for (const deadline = Date.now() + READY_MS; ; await sleep(1000)) {
    try {
      if ((await tenants.list({ limit: 1 })).data.length > 0) return;
      keep(file, { BATON_KEY: (await tenants.create({ id: FIRST_TENANT })).key });
      return print(`Made the tenant "${FIRST_TENANT}", whose key is in ${file}.`);
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      if (Date.now() < deadline && error.code !== "unauthorized") continue;
      return tell(`No first tenant was made; baton deploy will try again. ${reasonOf(error)}`);
    }
  }
}

function keep(file: string, variables: Record<string, string>): void {
  ignoreSecrets();
  const lines = Object.entries(variables).map(([name, value]) => `\n${name}=${value}`);
  appendFileSync(file, `${lines.join("")}\n`, { mode: 0o600, flush: true });
  chmodSync(file, 0o600);
}
