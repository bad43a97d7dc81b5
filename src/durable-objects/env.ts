import type { DeployedFunctions } from "../sources/functions.ts";
import { sendingExactJson } from "./crossing.ts";
import type { Directory } from "./directory.ts";
import type { Session } from "./session.ts";
import type { Tenant } from "./tenant.ts";

export interface Env {
  SESSION: DurableObjectNamespace<Session>;
  TENANT: DurableObjectNamespace<Tenant>;
  DIRECTORY: DurableObjectNamespace<Directory>;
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

/** `tenant` is always a tenant's internal id, so a tenant made again inherits nothing. */
export function tenantObject(env: Env, tenant: string): DurableObjectStub<Tenant> {
  return env.TENANT.getByName(tenant);
}

export function sessionObject(env: Env, tenant: string, name: string): DurableObjectStub<Session> {
  return sendingExactJson(env.SESSION.getByName(`${tenant}/${name}`));
}

export function directoryObject(env: Env): DurableObjectStub<Directory> {
  return env.DIRECTORY.getByName("directory");
}

export function isLocal(env: Env): boolean {
  return env.BATON_LOCAL === "true";
}
