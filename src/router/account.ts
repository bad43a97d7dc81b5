import { BatonError } from "../api/errors.ts";
import { Identity, IssuedKey, KeySummary, pageOf, UsagePage } from "../api/replies.ts";
import { NewKey, UsageQuery } from "../api/tenants.ts";
import { digest } from "../tenants/security/credentials.ts";
import { forgetKeys, keyGone, signerOf } from "./authentication.ts";
import { type AppContext, callersTenant } from "./context.ts";
import { route } from "./route.ts";

/** Served twice: at /v1 to a tenant, and at /v1/tenants/{tenant} to the operator. */
export const accountRoutes = [
  route(
    "GET /usage",
    {
      id: "getUsage",
      summary: "Read usage by day, agent and endpoint",
      query: UsageQuery,
      replies: { 200: UsagePage },
    },
    (context, { query }) => callersTenant(context).usage(query),
  ),
  route(
    "GET /keys",
    { id: "listKeys", summary: "List the keys", replies: { 200: pageOf(KeySummary) } },
    async (context) => ({ data: await callersTenant(context).listKeys(), next: null }),
  ),
  route(
    "POST /keys",
    { id: "createKey", summary: "Make a key", body: NewKey, replies: { 201: IssuedKey } },
    async (context, { body }) => {
      const key = newKey(context);
      return { ...(await callersTenant(context).addKey(digest(key), body)), key };
    },
  ),
  route(
    "POST /keys/{id}/rotate",
    { id: "rotateKey", summary: "Give a key a new secret", replies: { 200: IssuedKey } },
    async (context, { id }) => {
      const key = newKey(context);
      const summary = await callersTenant(context).rotateKey(id, digest(key));
      forgetKeys(context.var.caller.tenant);
      return { ...summary, key };
    },
  ),
  route(
    "DELETE /keys/{id}",
    { id: "revokeKey", summary: "Revoke a key", replies: { 204: null } },
    async (context, { id }) => {
      await callersTenant(context).revokeKey(id);
      forgetKeys(context.var.caller.tenant);
    },
  ),
];

export const identityRoute = route(
  "GET /me",
  { id: "getIdentity", summary: "Read the caller's tenant and key", replies: { 200: Identity } },
  async (context) => {
    const tenant = callersTenant(context);
    const [name, key] = await Promise.all([
      tenant.tenantName(),
      tenant.findKey(context.var.caller.keyHash),
    ]);
    if (!key) throw keyGone();
    return { tenant: name, key };
  },
);

function newKey({ env, var: { caller } }: AppContext): string {
  if (!caller.keyExpires) return signerOf(env).newKey(caller.tenant);
  throw new BatonError(
    "forbidden",
    "A key that expires may not make or rotate keys, which could outlast it. Use one that does not expire.",
  );
}
