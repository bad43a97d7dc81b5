import { Hono } from "hono";
import { NewKey, UsageQuery } from "../api/tenants.ts";
import { digest } from "../tenants/credentials.ts";
import { credentialsOf, forgetKeys } from "./authentication.ts";
import { readBody } from "./body.ts";
import { type AppEnv, callersTenant } from "./context.ts";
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
    const key = credentialsOf(context.env).newKey(context.var.caller.tenant);
    return context.json(
      { ...(await callersTenant(context).addKey(digest(key), request)), key },
      201,
    );
  })
  .post("/keys/:id/rotate", async (context) => {
    const key = credentialsOf(context.env).newKey(context.var.caller.tenant);
    const summary = await callersTenant(context).rotateKey(readParam(context, "id"), digest(key));
    forgetKeys(context.var.caller.tenant);
    return context.json({ ...summary, key });
  })
  .delete("/keys/:id", async (context) => {
    await callersTenant(context).revokeKey(readParam(context, "id"));
    forgetKeys(context.var.caller.tenant);
    return context.body(null, 204);
  });
