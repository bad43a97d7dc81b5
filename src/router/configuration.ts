import { Hono } from "hono";
import * as z from "zod";
import { AgentConfig } from "../api/agents.ts";
import { EndpointConfig } from "../api/endpoints.ts";
import { Name, ServerName } from "../api/names.ts";
import { SearchConfig } from "../api/search.ts";
import { ServerConfig } from "../api/servers.ts";
import { PageQuery } from "../api/tenants.ts";
import { isLocal } from "../durable-objects/env.ts";
import { checkUrl } from "../tenants/outbound.ts";
import { readBody } from "./body.ts";
import { type AppContext, type AppEnv, callersTenant } from "./context.ts";
import { wayBack } from "./oauth.ts";
import { readParam, readQuery } from "./validation.ts";

const NAMES = { endpoint: Name, server: ServerName, agent: Name };

export const ToolQuery = z.object({
  query: z.string(),
  limit: z.coerce.number().int().min(1).max(100).default(10),
});

async function readServer(context: AppContext) {
  const name = readParam(context, "name", ServerName);
  const config = await readBody(context, ServerConfig);
  checkUrl(config.url, { local: isLocal(context.env) });
  return [name, config, wayBack(context)] as const;
}

/** Served twice: at /v1 to a tenant, and at /v1/shared to the operator. */
export const configurationRoutes = new Hono<AppEnv>()
  .put("/endpoints/:name", async (context) => {
    const name = readParam(context, "name");
    const config = await readBody(context, EndpointConfig);
    checkUrl(config.base_url, { local: isLocal(context.env) });
    return context.json(await callersTenant(context).putEndpoint(name, config));
  })
  .put("/servers/:name", async (context) =>
    context.json(await callersTenant(context).putServer(...(await readServer(context)))),
  )
  .post("/servers/:name", async (context) =>
    context.json(await callersTenant(context).createServer(...(await readServer(context))), 201),
  )
  .post("/servers/:name/authorize", async (context) => {
    const name = readParam(context, "name", ServerName);
    return context.json(await callersTenant(context).authorizeServer(name, wayBack(context)));
  })
  .post("/servers/:name/refresh", async (context) => {
    const name = readParam(context, "name", ServerName);
    return context.json(await callersTenant(context).refreshOwnServer(name));
  })
  .put("/agents/:name", async (context) => {
    const name = readParam(context, "name");
    const config = await readBody(context, AgentConfig);
    return context.json(await callersTenant(context).putAgent(name, config));
  })
  .get("/search", async (context) => context.json(await callersTenant(context).searchStatus()))
  .put("/search", async (context) => {
    const config = await readBody(context, SearchConfig);
    return context.json(await callersTenant(context).putSearch(config));
  })
  .delete("/search", async (context) => {
    await callersTenant(context).putSearch(null);
    return context.body(null, 204);
  })
  .get("/tools", async (context) => {
    const { query, limit } = readQuery(context, ToolQuery);
    return context.json({ data: await callersTenant(context).searchTools(query, limit) });
  });

for (const kind of ["endpoint", "server", "agent"] as const) {
  configurationRoutes
    .get(`/${kind}s`, async (context) =>
      context.json(await callersTenant(context).listConfig(kind, readQuery(context, PageQuery))),
    )
    .get(`/${kind}s/:name`, async (context) => {
      const name = readParam(context, "name", NAMES[kind]);
      return context.json(await callersTenant(context).getConfig(kind, name));
    })
    .delete(`/${kind}s/:name`, async (context) => {
      await callersTenant(context).deleteConfig(kind, readParam(context, "name", NAMES[kind]));
      return context.body(null, 204);
    });
}
