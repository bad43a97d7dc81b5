import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { parse } from "jsonc-parser";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { clientFor } from "../support/baton.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

export const ORDERS = path.resolve(import.meta.dirname, "../../examples/orders");
export const SECRETS = { BATON_ADMIN_KEY: "admin", BATON_SECRET_KEY: "secret" };

const TYPES = { ".js": "ESModule", ".wasm": "CompiledWasm", ".bin": "Data" };
const read = (file: string) => readFileSync(path.join(ORDERS, file), "utf8");

/** Serves a build of the example as its wrangler.jsonc says, so with no bindings for Baton's objects. */
export function serveOrders(entry: string, changes = {}): Miniflare {
  const config = parse(read("wrangler.jsonc"));
  const folder = path.dirname(entry);
  const files = new Set([entry, ...readdirSync(folder).map((file) => path.join(folder, file))]);
  const classes = config.migrations[0].new_sqlite_classes;
  return new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      cf: false,
      modulesRoot: folder,
      modules: [...files]
        .map((file) => ({ type: TYPES[path.extname(file)], path: file }))
        .filter(({ type }) => type),
      compatibilityDate: config.compatibility_date,
      compatibilityFlags: config.compatibility_flags,
      additionalUnboundDurableObjects: classes.map((className) => ({ className, useSQLite: true })),
      d1Databases: ["DB"],
      bindings: { ...SECRETS, BATON_LOCAL: "true" },
      ...changes,
    }),
  );
}

const CELL = `for order in app.list_orders(customer="ada"):
    if order["status"] == "open": app.cancel_order(id=order["id"])
final_answer([order["status"] for order in app.list_orders(customer="ada")])`;

/** Uses a running examples/orders, with a scripted model. `apply` gives a tenant its baton.jsonc. */
export async function useOrders(worker: Miniflare, apply: (env: object) => Promise<unknown>) {
  const { origin: url } = await worker.ready;
  await (await worker.getD1Database("DB")).exec(read("schema.sql"));
  const model = await startScriptedModel([`\`\`\`python\n${CELL}\n\`\`\``]);
  try {
    const admin = clientFor(url, SECRETS.BATON_ADMIN_KEY);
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
