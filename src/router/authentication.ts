import type { MiddlewareHandler } from "hono";
import { BatonError, isBatonError } from "../api/errors.ts";
import type { Env } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import { tenantObject } from "../durable-objects/stubs.ts";
import { SHARED } from "../tenants/config/sharing.ts";
import { type KeyClaims, Signer, sameSecret } from "../tenants/security/credentials.ts";
import type { AppContext, AppEnv, Caller } from "./context.ts";

/** So a revoked key stops working everywhere within 30 seconds. */
export const KEY_CACHE_MS = 20_000;
const KEYS_CACHED = 10_000;
const READ_BYTES = { first: 1024, later: 16 * 1024 };

type KnownKey = Pick<Caller, "keyId" | "role" | "keyExpires">;

/** Values only: a promise would belong to the request that made it. */
const knownKeys = new Map<string, { tenant: string; key: KnownKey; until: number }>();
const knownUsers = new Map<string, { tenant: string; until: number }>();
const signers = new Map<string, Signer>();

export function signerOf(env: Env): Signer {
  const known = signers.get(env.BATON_SECRET_KEY) ?? new Signer(env.BATON_SECRET_KEY);
  signers.set(env.BATON_SECRET_KEY, known);
  return known;
}

/** Puts a change of keys, or a user's deletion, in force at once in this isolate. */
export function forgetKeys(tenant: string): void {
  for (const [hash, known] of knownKeys) if (known.tenant === tenant) knownKeys.delete(hash);
  for (const [epoch, known] of knownUsers) if (known.tenant === tenant) knownUsers.delete(epoch);
}

export const authenticate = authenticateBy(identify);

export function authenticateBy(
  callerOf: (context: AppContext) => Promise<Caller>,
): MiddlewareHandler<AppEnv> {
  return async (context, next) => {
    context.set("caller", await callerOf(context));
    // What a deleted user's token stored would bring them back, so only a read may trust the cache.
    await userInForce(context.env, context.var.caller, context.req.method === "GET");
    await next();
    const { body, headers } = context.res;
    if (body && headers.get("content-type")?.startsWith("text/event-stream")) {
      context.res = new Response(
        whileAuthorized(context.env, context.var.caller, body),
        context.res,
      );
    }
  };
}

/** Ends a stream as soon as a new request with its key or token would be refused. */
function whileAuthorized(env: Env, caller: Caller, body: ReadableStream): ReadableStream {
  const { read, cancel } = readerOf(body);
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await read();
      if (done) return controller.close();
      try {
        await inForce(env, caller);
        await userInForce(env, caller, true);
      } catch (error) {
        cancel().catch(() => {});
        if (isBatonError(error, "unauthorized")) return controller.close();
        throw error;
      }
      controller.enqueue(value);
    },
    cancel,
  });
}

/** A plain read of a byte stream holds 16 KB while it waits, so this one's buffer starts small. */
function readerOf(body: ReadableStream) {
  let reader: ReadableStreamBYOBReader;
  try {
    reader = body.getReader({ mode: "byob" });
  } catch {
    const plain = body.getReader();
    return { read: () => plain.read(), cancel: () => plain.cancel() };
  }
  let size = READ_BYTES.first;
  return {
    async read() {
      const result = await reader.read(new Uint8Array(size));
      if (result.value?.length === size) size = READ_BYTES.later;
      return result;
    },
    cancel: () => reader.cancel(),
  };
}

export function bearerOf(req: AppContext["req"]): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(req.header("authorization") ?? "")?.[1];
}

export async function identify({ env, req }: AppContext): Promise<Caller> {
  const bearer = bearerOf(req);
  if (bearer === undefined) {
    // EventSource can set no header. Only a token may be in a URL, since URLs get logged.
    const token = req.method === "GET" ? req.query("token") : undefined;
    if (token) return tokenHolder(env, token, "?token= takes a token, never a key.");
    throw new BatonError("unauthorized", 'Send a key in the header "Authorization: Bearer <key>".');
  }
  const key = signerOf(env).readKey(bearer);
  if (key) return { ...key, ...(await inForce(env, key)) };
  if (sameSecret(bearer, env.BATON_ADMIN_KEY.trim()))
    return { tenant: SHARED, role: "operator", keyHash: "", keyId: "" };
  return tokenHolder(
    env,
    bearer,
    "This key is not one of this deployment's. Check that it was copied whole, and that BATON_SECRET_KEY has not changed.",
  );
}

async function tokenHolder(env: Env, token: string, ifUnknown: string): Promise<Caller> {
  const claims = signerOf(env).readToken(token);
  if (!claims) throw new BatonError("unauthorized", ifUnknown);
  const { keyId } = await inForce(env, claims);
  const { agent, agents = agent === undefined ? undefined : [agent], ...rest } = claims;
  return { ...rest, agents, keyId, role: claims.user === undefined ? "session" : "user" };
}

async function userInForce(env: Env, { tenant, user, epoch }: Caller, cached: boolean) {
  if (user === undefined) return;
  const [id, now] = [`${tenant}/${epoch}`, Date.now()];
  if (cached && (knownUsers.get(id)?.until ?? 0) > now) return;
  if ((await withRetries(() => tenantObject(env, tenant).userEpoch(user))) !== epoch) {
    knownUsers.delete(id);
    throw new BatonError("unauthorized", "This token's user was deleted. Get a new one.");
  }
  if (knownUsers.size >= KEYS_CACHED) knownUsers.clear();
  knownUsers.set(id, { tenant, until: now + KEY_CACHE_MS });
}

/** The part of authentication whose outcome can change. A signature need be checked only once. */
export async function inForce(
  env: Env,
  { tenant, keyHash, expiresAt = Infinity }: KeyClaims & { expiresAt?: number },
): Promise<KnownKey> {
  const now = Date.now();
  if (expiresAt <= now) {
    throw new BatonError("unauthorized", "This token has expired. Get a new one.");
  }
  const known = knownKeys.get(keyHash);
  if (known && known.until > now) return known.key;
  const found = await withRetries(() => tenantObject(env, tenant).findKey(keyHash));
  if (!found) throw keyGone();
  if (knownKeys.size >= KEYS_CACHED) knownKeys.clear();
  const key = { keyId: found.id, role: found.role, keyExpires: found.expires_at !== null };
  const end = found.expires_at === null ? Infinity : Date.parse(found.expires_at);
  knownKeys.set(keyHash, { tenant, key, until: Math.min(now + KEY_CACHE_MS, end) });
  return key;
}

export function keyGone(): BatonError {
  return new BatonError(
    "unauthorized",
    "This key, or the key that made this token, was revoked or rotated, or has expired. Get a new one.",
  );
}
