import type { Context } from "hono";
import type { KeyRole } from "../api/tenants.ts";
import type { Env } from "../durable-objects/env.ts";
import { remote } from "../durable-objects/retries.ts";
import type { RunReply } from "../durable-objects/session.ts";
import { type SessionObject, sessionObject, tenantObject } from "../durable-objects/stubs.ts";
import type { TenantObject } from "../durable-objects/tenant.ts";
import type { SessionAddress } from "../runs/session/ownership.ts";

export interface Caller {
  /** The tenant's internal id. For the operator, that of the shared configuration. */
  tenant: string;
  role: KeyRole | "operator" | "session" | "user";
  /** The hash of the key that was given, or of the one that made the token. */
  keyHash: string;
  keyId: string;
  keyExpires?: boolean;
  /** The one session that a token is good for. */
  session?: string;
  /** The end user whose sessions a token is good for, and their epoch when it was made. */
  user?: string;
  epoch?: string;
  /** The only agents that a token may run. */
  agents?: string[];
  /** Whether a token may answer approvals. */
  approve?: boolean;
  /** The `context` of each run that a user's token starts. */
  context?: string;
  /** When a token ends, in milliseconds. */
  expiresAt?: number;
}

export interface AppEnv {
  Bindings: Env & {
    /** Without it, the gateway has no OAuth. Not `OAUTH_KV`, which a Worker of your own may have. */
    BATON_OAUTH?: KVNamespace;
  };
  Variables: { caller: Caller; requestId: string };
}

export type AppContext = Context<AppEnv>;

/** Reading is harmless to repeat, so a deploy need not fail a GET. */
export function callersTenant(context: AppContext): TenantObject {
  const stub = () => tenantObject(context.env, context.var.caller.tenant);
  return context.req.method === "GET" ? remote(stub) : stub();
}

export const isToken = ({ role }: Caller) => role === "session" || role === "user";

/**
 * The only way from a route to a session. The object checks each call of a token against its
 * owner, and a run that a user's token starts is that user's. A key may give a `user` to be held
 * to their sessions too.
 */
export function callersSession(
  context: AppContext,
  session: string,
  user = context.var.caller.user,
): SessionObject {
  const { caller } = context.var;
  const object = sessionObject(context.env, caller.tenant, session);
  if (user === undefined && !isToken(caller)) return object;
  const visit =
    (method: string) =>
    (...values: unknown[]) =>
      object.visit({ user, session }, method, values);
  const startRun: SessionObject["startRun"] = (_, submission, replyMode) => {
    const { request } = submission;
    const told = caller.context ?? request.context;
    const own = {
      ...submission,
      epoch: caller.epoch,
      request: { ...request, user, context: told },
    };
    return visit("startRun")(addressOf(context, session), own, replyMode) as Promise<RunReply>;
  };
  return new Proxy({} as SessionObject, {
    get: (_, method: string) => (method === "startRun" ? startRun : visit(method)),
  });
}

/** For a call that may create the session. */
export function addressOf({ var: { caller } }: AppContext, session: string): SessionAddress {
  return { tenant: caller.tenant, session, claimedBy: caller.user };
}
