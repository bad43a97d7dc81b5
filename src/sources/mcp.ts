import * as z from "zod";
import { HttpUrl } from "../api/names.ts";
import { OAuthConfig, ServerFields, ServerHeaders } from "../api/servers.ts";
import { McpConnection } from "../mcp/connection.ts";
import { listTools } from "../mcp/listing.ts";
import { httpSecrets, toolSource } from "./source.ts";

type ServerSecrets = ReturnType<typeof httpSecrets> & { oauth?: OAuthConfig };

export const mcp = toolSource({
  kind: "mcp",
  config: z.strictObject({
    url: HttpUrl.describe(
      "The MCP address, which often ends in `/mcp` or `/sse`. `user:password@` is sent as Basic authentication.",
    ),
    headers: ServerHeaders.optional().describe(
      "Sent with every request. They are encrypted, and only their names are shown.",
    ),
    oauth: OAuthConfig.optional().describe(
      "OAuth settings, which most servers do not need. They are encrypted and never shown.",
    ),
    ...ServerFields.shape,
  }),
  secrets: ({ url, headers, oauth }) => ({ ...httpSecrets(url, headers), oauth }),
  configOf: ({ url, headers, oauth }: ServerSecrets) => ({ url, headers, oauth }),
  usesOAuth: true,
  list: listTools,
  connect: (server, options) => new McpConnection(server, options),
});
