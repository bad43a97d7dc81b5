import type { DeployedFunctions } from "../sources/functions.ts";
import { sendingExactJson } from "./exact-rpc.ts";

export interface Env {
  SESSION: DurableObjectNamespace;
  TENANT: DurableObjectNamespace;
  DIRECTORY: DurableObjectNamespace;
  /** Without it, everything but files works. */
  BATON_FILES?: R2Bucket;
  BATON_ADMIN_KEY: string;
  /** The root of the keys that encrypt secrets and sign API keys. */
  BATON_SECRET_KEY: string;
  /** "true" under `npm start`, where models, servers and callbacks may be on loopback. */
  BATON_LOCAL?: string;
  /** The origins that browsers may call from, separated by commas, or `*`. */
  BATON_CORS_ORIGINS?: string;
  /** Not a binding: `createBaton` adds it. */
  functions?: DeployedFunctions;
}

// Each object takes the `Env`, so the `Env` cannot name their classes. An object says which methods
// it wants of another, and the router has the whole classes from `stubs.ts`.

/** `tenant` is always a tenant's internal id, so a tenant made again inherits nothing. */
export function tenantStub<Methods>(env: Env, tenant: string): Methods {
  return env.TENANT.getByName(tenant) as Methods;
}

export function sessionStub<Methods>(env: Env, tenant: string, name: string): Methods {
  return sendingExactJson(env.SESSION.getByName(`${tenant}/${name}`)) as Methods;
}

export function directoryStub<Methods>(env: Env): Methods {
  return env.DIRECTORY.getByName("directory") as Methods;
}

export function isLocal(env: Env): boolean {
  return env.BATON_LOCAL === "true";
}
