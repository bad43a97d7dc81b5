import * as z from "zod";
import { type Agent, AgentConfig } from "../api/agents.ts";
import { CatalogSize } from "../api/catalog-size.ts";
import { EndpointConfig } from "../api/endpoints.ts";
import { BatonError } from "../api/errors.ts";
import { Name, ServerName } from "../api/names.ts";
import * as reply from "../api/replies.ts";
import { SearchConfig, SearchStatus } from "../api/search.ts";
import { ToolMatch } from "../api/servers.ts";
import { PageQuery } from "../api/tenants.ts";
import { isLocal } from "../durable-objects/env.ts";
import { measureCatalog } from "../loader/catalog/size.ts";
import { checkOutputSchema } from "../runs/output/typed-output.ts";
import { ServerConfig } from "../sources/registry.ts";
import type { ConfigView } from "../tenants/config/config-views.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { type AppContext, callersTenant } from "./context.ts";
import { oauthCallbackOf } from "./oauth.ts";
import { type Route, route } from "./route.ts";
import { savingRoutes } from "./saving.ts";
import { versionRoutes } from "./versions.ts";

const ToolQuery = z.object({
  query: z.string(),
  limit: z.coerce.number().int().min(1).max(100).default(10),
});

const ofServer = { params: { name: ServerName } };

/** The routes that list, read and delete one kind of configuration. */
export function storedRoutes(
  Kind: "Endpoint" | "Server" | "Agent" | "Hook",
  view: z.ZodType,
  show = (_: AppContext, stored: ConfigView): object => stored,
): Route[] {
  const kind = Kind.toLowerCase() as Lowercase<typeof Kind>;
  const params = { name: kind === "server" ? ServerName : Name };
  return [
    route(
      `GET /${kind}s`,
      {
        id: `list${Kind}s`,
        summary: `List the ${kind}s`,
        query: PageQuery,
        replies: { 200: reply.pageOf(view) },
      },
      async (context, { query }) => {
        const { data, next } = await callersTenant(context).listConfig(kind, query);
        return { data: data.map((stored) => show(context, stored)), next };
      },
    ),
    route(
      `GET /${kind}s/{name}`,
      { id: `get${Kind}`, summary: `Read the ${kind}`, params, replies: { 200: view } },
      async (context, { name }) =>
        show(context, await callersTenant(context).getConfig(kind, name)),
    ),
    route(
      `DELETE /${kind}s/{name}`,
      { id: `delete${Kind}`, summary: `Delete the ${kind}`, params, replies: { 204: null } },
      (context, { name }) => callersTenant(context).change("delete", kind, name),
    ),
  ];
}

/** Served twice: at /v1 to a tenant, and at /v1/shared to the operator. */
export const configurationRoutes = [
  ...storedRoutes("Endpoint", reply.Endpoint),
  ...savingRoutes("Endpoint", {
    body: EndpointConfig,
    view: reply.Endpoint,
    save(context, name, body, { condition }) {
      checkUrl(body.base_url, { local: isLocal(context.env) });
      return callersTenant(context).change("putEndpoint", name, body, condition);
    },
  }),
  ...storedRoutes("Server", reply.Server),
  ...savingRoutes("Server", {
    name: ServerName,
    body: ServerConfig,
    view: reply.Server,
    save: (context, name, body, { condition }) =>
      callersTenant(context).change("putServer", name, body, oauthCallbackOf(context), condition),
  }),
  route(
    "POST /servers/{name}/refresh",
    {
      id: "refreshServer",
      summary: "List a server's tools again",
      ...ofServer,
      replies: { 200: reply.Server },
    },
    (context, { name }) => callersTenant(context).change("refreshServer", name),
  ),
  route(
    "POST /servers/{name}/authorize",
    {
      id: "authorizeServer",
      summary: "Begin a server's OAuth",
      ...ofServer,
      replies: { 200: reply.Authorization },
    },
    async (context, { name }) => ({
      authorization_url: await callersTenant(context).authorizeServer(
        name,
        oauthCallbackOf(context),
      ),
    }),
  ),
  ...storedRoutes("Agent", reply.Agent),
  ...savingRoutes("Agent", {
    body: AgentConfig,
    view: reply.Agent,
    save(context, name, body, { condition, saved }) {
      checkOutputSchema(body.output_schema);
      // A PATCH begins with the saved candidate, so it lacks one only if it removed it.
      const config = saved ? { candidate: null, ...body } : body;
      return callersTenant(context).change("putAgent", name, config, condition);
    },
  }),
  ...versionRoutes,
  route(
    "GET /search",
    {
      id: "getSearch",
      summary: "Read the search setting, and how much is embedded",
      replies: { 200: SearchStatus },
    },
    (context) => callersTenant(context).searchStatus(),
  ),
  route(
    "PUT /search",
    {
      id: "putSearch",
      summary: "Choose the endpoint for search by meaning",
      body: SearchConfig,
      replies: { 200: SearchStatus },
    },
    async (context, { body }) => {
      await callersTenant(context).change("putSearch", body);
      return callersTenant(context).searchStatus();
    },
  ),
  route(
    "DELETE /search",
    { id: "deleteSearch", summary: "Delete the search setting", replies: { 204: null } },
    (context) => callersTenant(context).change("putSearch", null),
  ),
  route(
    "GET /tools",
    {
      id: "searchTools",
      summary: "Search the catalog",
      query: ToolQuery,
      replies: { 200: z.object({ data: z.array(ToolMatch) }) },
    },
    async (context, { query: { query, limit } }) => ({
      data: await callersTenant(context).searchTools(query, limit),
    }),
  ),
];

export const measureCatalogRoute = route(
  "GET /tools/size",
  {
    id: "measureCatalog",
    summary: "Measure what a tool agent can reach",
    query: z.object({ agent: Name }),
    replies: { 200: CatalogSize },
  },
  async (context, { query: { agent: name } }): Promise<CatalogSize> => {
    const tenant = callersTenant(context);
    const agent = (await tenant.getConfig("agent", name)) as unknown as Agent;
    if (agent.kind !== "tools") {
      throw new BatonError("invalid_request", `"${name}" is a conductor. Name a tool agent.`);
    }
    const size = await measureCatalog(tenant, agent.servers ?? null, agent.calling);
    return { ...size, loading: agent.loading };
  },
);
