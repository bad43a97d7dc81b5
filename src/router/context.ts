import type { Context } from "hono";
import type { KeyRole } from "../api/tenants.ts";
import type { Env } from "../durable-objects/env.ts";
import { remote } from "../durable-objects/retries.ts";
import { type SessionObject, sessionObject, tenantObject } from "../durable-objects/stubs.ts";
import type { Tenant } from "../durable-objects/tenant.ts";

export interface Caller {
  /** The tenant's internal id. For the operator, that of the shared configuration. */
  tenant: string;
  role: KeyRole | "operator" | "session";
  /** The hash of the key that was given, or of the one that made the token. */
  keyHash: string;
  keyId: string;
  keyExpires?: boolean;
  /** The one session that a token is good for. */
  session?: string;
  /** The one agent that a token may run. */
  agent?: string;
  /** Whether a token may answer approvals. */
  approve?: boolean;
  /** When a token ends, in milliseconds. */
  expiresAt?: number;
}

export interface AppEnv {
  Bindings: Env;
  Variables: { caller: Caller; requestId: string };
}

export type AppContext = Context<AppEnv>;

/** Reading is harmless to repeat, so a deploy need not fail a GET. */
export function callersTenant(context: AppContext): Tenant {
  const stub = () => tenantObject(context.env, context.var.caller.tenant);
  return context.req.method === "GET" ? remote(stub) : stub();
}

export function callersSession(context: AppContext, name: string): SessionObject {
  return sessionObject(context.env, context.var.caller.tenant, name);
}
