import * as z from "zod";
import { HttpUrl } from "../api/names.ts";
import { OAuthConfig, ServerFields, ServerHeaders } from "../api/servers.ts";
import { McpConnection } from "../mcp/connection.ts";
import { listTools } from "../mcp/listing.ts";
import { httpSecrets, toolSource } from "./source.ts";

export const mcp = toolSource({
  kind: "mcp",
  config: z.strictObject({
    url: HttpUrl,
    headers: ServerHeaders.optional(),
    oauth: OAuthConfig.optional(),
    ...ServerFields.shape,
  }),
  secrets: ({ url, headers, oauth }) => ({ ...httpSecrets(url, headers), oauth }),
  usesOAuth: true,
  list: listTools,
  connect: (server, options) => new McpConnection(server, options),
});
