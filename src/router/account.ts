import { Hono } from "hono";
import { BatonError } from "../api/errors.ts";
import { NewKey, UsageQuery } from "../api/tenants.ts";
import { digest } from "../tenants/credentials.ts";
import { credentialsOf, forgetKeys, keyGone } from "./authentication.ts";
import { readBody } from "./body.ts";
import { type AppContext, type AppEnv, callersTenant } from "./context.ts";
import { readParam, readQuery } from "./validation.ts";

/** Served twice: at /v1 to a tenant, and at /v1/tenants/{tenant} to the operator. */
export const accountRoutes = new Hono<AppEnv>()
  .get("/usage", async (context) =>
    context.json(await callersTenant(context).usage(readQuery(context, UsageQuery))),
  )
  .get("/keys", async (context) =>
    context.json({ data: await callersTenant(context).listKeys(), next: null }),
  )
  .post("/keys", async (context) => {
    const request = await readBody(context, NewKey);
    const key = newKey(context);
    return context.json(
      { ...(await callersTenant(context).addKey(digest(key), request)), key },
      201,
    );
  })
  .post("/keys/:id/rotate", async (context) => {
    const key = newKey(context);
    const summary = await callersTenant(context).rotateKey(readParam(context, "id"), digest(key));
    forgetKeys(context.var.caller.tenant);
    return context.json({ ...summary, key });
  })
  .delete("/keys/:id", async (context) => {
    await callersTenant(context).revokeKey(readParam(context, "id"));
    forgetKeys(context.var.caller.tenant);
    return context.body(null, 204);
  });

export const identityRoutes = new Hono<AppEnv>().get("/me", async (context) => {
  const tenant = callersTenant(context);
  const [name, key] = await Promise.all([
    tenant.tenantName(),
    tenant.findKey(context.var.caller.keyHash),
  ]);
  if (!key) throw keyGone();
  return context.json({ tenant: name, key });
});

function newKey({ env, var: { caller } }: AppContext): string {
  if (!caller.keyExpires) return credentialsOf(env).newKey(caller.tenant);
  throw new BatonError(
    "forbidden",
    "A key that expires may not make or rotate keys, which could outlast it. Use one that does not expire.",
  );
}
