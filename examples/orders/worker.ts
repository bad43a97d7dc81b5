import { createBaton, tool } from "baton/worker";
import * as z from "zod";

const baton = createBaton({
  tools: [
    tool({
      name: "list_orders",
      description: "Lists a customer's orders, with the item and status of each.",
      input: z.object({ customer: z.string() }),
      readOnly: true,
      async run({ customer }, { env, tenant }) {
        const sql = "SELECT id, item, status FROM orders WHERE tenant = ? AND customer = ?";
        return (await env.DB.prepare(sql).bind(tenant, customer).all()).results;
      },
    }),
    tool({
      name: "cancel_order",
      description: "Cancels an order that has not shipped.",
      input: z.object({ id: z.int() }),
      destructive: true, // A person approves each call.
      async run({ id }, { env, tenant }) {
        const sql = `UPDATE orders SET status = 'cancelled'
          WHERE tenant = ? AND id = ? AND status = 'open' RETURNING id, status`;
        const order = await env.DB.prepare(sql).bind(tenant, id).first();
        if (!order) throw new Error(`There is no open order ${id}.`);
        return order;
      },
    }),
  ],
});

export const { Session, Tenant, Directory } = baton;
export default { fetch: baton.fetch };
