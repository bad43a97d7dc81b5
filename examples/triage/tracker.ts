// Stands in for an issue tracker, as an MCP server. It only says what it was asked to do.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const server = new McpServer({ name: "tracker", version: "1" });

server.registerTool(
  "label_issue",
  {
    description: "Gives an issue a label.",
    inputSchema: z.object({ number: z.int(), label: z.enum(["bug", "feature", "question"]) }),
    annotations: { idempotentHint: true },
  },
  ({ number, label }) => ({
    content: [{ type: "text", text: `Issue ${number} is now labelled ${label}.` }],
  }),
);

await server.connect(new StdioServerTransport());
