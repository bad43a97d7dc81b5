// A made-up shop, as an MCP server. It forgets its refunds when it stops.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const orders = new Map([
  [1001, { product: "Glass teapot", total: 32, status: "delivered" }],
  [1002, { product: "Rooibos", total: 7, status: "delivered" }],
]);

function find(id: number) {
  const order = orders.get(id);
  if (!order) throw new Error(`There is no order ${id}.`);
  return order;
}

const reply = (value: object) => ({
  content: [{ type: "text" as const, text: JSON.stringify(value) }],
});
const inputSchema = z.object({ order_id: z.int() });
const server = new McpServer({ name: "shop", version: "1" });

server.registerTool(
  "get_order",
  {
    description: "An order's product, total and status.",
    inputSchema,
    annotations: { readOnlyHint: true },
  },
  ({ order_id }) => reply(find(order_id)),
);
server.registerTool(
  "refund_order",
  { description: "Pays an order's total back.", inputSchema },
  ({ order_id }) => reply(Object.assign(find(order_id), { status: "refunded" })),
);

await server.connect(new StdioServerTransport());
