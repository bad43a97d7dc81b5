import assert from "node:assert/strict";
import { clientFor } from "../support/baton.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

export const ORDERS_SECRETS = { BATON_ADMIN_KEY: "admin", BATON_SECRET_KEY: "secret" };

const CELL = `for order in app.list_orders(customer="ada"):
    if order["status"] == "open": app.cancel_order(id=order["id"])
final_answer([order["status"] for order in app.list_orders(customer="ada")])`;

/** Uses a running examples/orders, with a scripted model. `apply` gives a tenant its baton.jsonc. */
export async function useOrders(url: string, apply: (env: object) => Promise<unknown>) {
  const model = await startScriptedModel([`\`\`\`python\n${CELL}\n\`\`\``]);
  try {
    const admin = clientFor(url, ORDERS_SECRETS.BATON_ADMIN_KEY);
    const { body } = await admin.post("/v1/tenants", { id: "main" });
    assert.ok(body.key, JSON.stringify(body));
    await apply({ BATON_URL: url, BATON_KEY: body.key, MODEL_URL: model.url, MODEL: "scripted" });
    const tenant = clientFor(url, body.key);
    const runs = "/v1/sessions/ada/runs";
    const { body: run } = await tenant.post(runs, { agent: "support", input: "Cancel my order." });
    assert.deepEqual(
      [run.waiting_for?.[0].tool, run.waiting_for?.[0].arguments],
      ["cancel_order", { id: 1002 }],
    );
    const answer = { id: run.waiting_for[0].id, approve: true };
    const { body: done } = await tenant.post(`${runs}/${run.id}/resume`, answer);
    assert.deepEqual(done.output, ["shipped", "cancelled"]);
  } finally {
    await model.close();
  }
}
