import { Hono } from "hono";
import { NewTenant, PageQuery, TenantChange } from "../api/tenants.ts";
import { directoryObject, tenantObject } from "../durable-objects/env.ts";
import { digest, newTenantId } from "../tenants/credentials.ts";
import { accountRoutes } from "./account.ts";
import { credentialsOf, forgetKeys } from "./authentication.ts";
import { readBody } from "./body.ts";
import type { AppContext, AppEnv } from "./context.ts";
import { readParam, readQuery } from "./validation.ts";

const named = (context: AppContext) =>
  directoryObject(context.env).find(readParam(context, "tenant"));

/** The operator's routes. */
export const tenantRoutes = new Hono<AppEnv>()
  .post("/", async (context) => {
    const { id, ...settings } = await readBody(context, NewTenant);
    const tenant = newTenantId();
    const key = credentialsOf(context.env).newKey(tenant);
    const created = await directoryObject(context.env).create(id, tenant, digest(key), settings);
    return context.json({ ...created, key }, 201);
  })
  .get("/", async (context) =>
    context.json(await directoryObject(context.env).list(readQuery(context, PageQuery))),
  )
  .get("/:tenant", async (context) => {
    const { tenant, ...entry } = await named(context);
    return context.json({ ...entry, ...(await tenantObject(context.env, tenant).settings()) });
  })
  .patch("/:tenant", async (context) => {
    const change = await readBody(context, TenantChange);
    const { tenant, ...entry } = await named(context);
    return context.json({
      ...entry,
      ...(await tenantObject(context.env, tenant).changeSettings(change)),
    });
  })
  .delete("/:tenant", async (context) => {
    const { id, tenant } = await named(context);
    await directoryObject(context.env).delete(id);
    forgetKeys(tenant);
    return context.body(null, 204);
  })
  .use("/:tenant/*", async (context, next) => {
    context.set("caller", { ...context.var.caller, tenant: (await named(context)).tenant });
    await next();
  })
  .route("/:tenant", accountRoutes);
