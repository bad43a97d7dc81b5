import { CreatedTenant, pageOf, Tenant, TenantEntry } from "../api/replies.ts";
import { NewTenant, PageQuery, TenantChange } from "../api/tenants.ts";
import { directoryObject, tenantObject } from "../durable-objects/stubs.ts";
import { digest, newTenantId } from "../tenants/security/credentials.ts";
import { accountRoutes } from "./account.ts";
import { forgetKeys, signerOf } from "./authentication.ts";
import type { AppContext } from "./context.ts";
import { type Route, route, under } from "./route.ts";
import { readParam } from "./validation.ts";

const named = (context: AppContext) =>
  directoryObject(context.env).find(readParam(context, "tenant"));

/** The same route, with the operator acting as the tenant in the path. */
const asTenant = (original: Route): Route => ({
  ...original,
  async handle(context) {
    context.set("caller", { ...context.var.caller, tenant: (await named(context)).tenant });
    return original.handle(context);
  },
});

/** The operator's routes. */
export const tenantRoutes = [
  route(
    "POST /tenants",
    {
      id: "createTenant",
      summary: "Create a tenant",
      body: NewTenant,
      replies: { 201: CreatedTenant },
    },
    async (context, { body: { id, ...settings } }) => {
      const tenant = newTenantId();
      const key = signerOf(context.env).newKey(tenant);
      const created = await directoryObject(context.env).create(id, tenant, digest(key), settings);
      return { ...created, key };
    },
  ),
  route(
    "GET /tenants",
    {
      id: "listTenants",
      summary: "List the tenants",
      query: PageQuery,
      replies: { 200: pageOf(TenantEntry) },
    },
    (context, { query }) => directoryObject(context.env).list(query),
  ),
  route(
    "GET /tenants/{tenant}",
    { id: "getTenant", summary: "Read a tenant", replies: { 200: Tenant } },
    async (context) => {
      const { tenant, ...entry } = await named(context);
      return { ...entry, ...(await tenantObject(context.env, tenant).settings()) };
    },
  ),
  route(
    "PATCH /tenants/{tenant}",
    {
      id: "changeTenant",
      summary: "Change a tenant's limits or retention",
      body: TenantChange,
      replies: { 200: Tenant },
    },
    async (context, { body }) => {
      const { tenant, ...entry } = await named(context);
      return { ...entry, ...(await tenantObject(context.env, tenant).changeSettings(body)) };
    },
  ),
  route(
    "DELETE /tenants/{tenant}",
    { id: "deleteTenant", summary: "Delete a tenant", replies: { 204: null } },
    async (context) => {
      const { id, tenant } = await named(context);
      await directoryObject(context.env).delete(id);
      forgetKeys(tenant);
    },
  ),
  ...under("/tenants/{tenant}", accountRoutes.map(asTenant), "OfTenant"),
];
