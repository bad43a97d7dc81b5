// A made-up shop, as an MCP server. It knows a customer only by their key, and forgets its refunds
// when it stops.
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const ORDERS = new Map([
  [
    "ada",
    [
      { id: 1001, product: "Glass teapot", total: 32, status: "delivered" },
      { id: 1002, product: "Rooibos", total: 7, status: "delivered" },
    ],
  ],
  ["bob", [{ id: 2001, product: "Matcha whisk", total: 14, status: "shipped" }]],
]);

/** A real shop would issue a secret, or use OAuth. */
export const shopKeyOf = (user: string) => `Bearer made-up-key-of-${user}`;

const reply = (value: object) => ({
  content: [{ type: "text" as const, text: JSON.stringify(value) }],
});

export function serveShop(request: Request): Promise<Response> {
  function orders() {
    const own = [...ORDERS].find(
      ([user]) => shopKeyOf(user) === request.headers.get("authorization"),
    );
    if (!own) throw new Error("Only a customer has orders.");
    return own[1];
  }
  const server = new McpServer({ name: "shop", version: "1" });
  server.registerTool(
    "list_orders",
    {
      description: "The customer's orders, each with its id, product, total and status.",
      annotations: { readOnlyHint: true },
    },
    () => reply(orders()),
  );
  server.registerTool(
    "refund_order",
    { description: "Pays an order's total back.", inputSchema: z.object({ order_id: z.int() }) },
    ({ order_id }) => {
      const order = orders().find(({ id }) => id === order_id);
      if (!order) throw new Error(`The customer has no order ${order_id}.`);
      return reply(Object.assign(order, { status: "refunded" }));
    },
  );
  return createMcpHandler(() => server).fetch(request);
}
