import { ServerConfig } from "../api/servers.ts";
import { McpConnection } from "../mcp/connection.ts";
import { listTools } from "../mcp/listing.ts";
import { httpSecrets, toolSource } from "./source.ts";

export const mcp = toolSource({
  kind: "mcp",
  config: ServerConfig,
  secrets: ({ url, headers, oauth }) => ({ ...httpSecrets(url, headers), oauth }),
  usesOAuth: true,
  list: listTools,
  connect: (server, options) => new McpConnection(server, options),
});
