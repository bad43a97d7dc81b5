import { readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { parse } from "jsonc-parser";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { baton } from "../cli/command.ts";
import { bundleWorker, modulesIn } from "../sources/user-worker.ts";
import { ORDERS_SECRETS, useOrders } from "./orders.ts";

const cwd = path.resolve(import.meta.dirname, "../../examples/orders");
const read = (file: string) => readFileSync(path.join(cwd, file), "utf8");
const config = parse(read("wrangler.jsonc"));
const bundle = await bundleWorker(path.join(cwd, config.main));
afterAll(() => rmSync(bundle, { recursive: true }));

/** As its wrangler.jsonc says, so with no bindings for the Durable Objects. */
async function serve(changes = {}) {
  const classes = config.migrations[0].new_sqlite_classes;
  const worker = new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      cf: false,
      modulesRoot: bundle,
      modules: modulesIn(bundle),
      compatibilityDate: config.compatibility_date,
      compatibilityFlags: config.compatibility_flags,
      additionalUnboundDurableObjects: classes.map((className) => ({ className, useSQLite: true })),
      d1Databases: ["DB"],
      bindings: { ...ORDERS_SECRETS, BATON_LOCAL: "true" },
      ...changes,
    }),
  );
  onTestFinished(() => worker.dispose());
  return { worker, url: (await worker.ready).origin };
}

test("orders: under 40 lines read and change D1, once a person approves", async () => {
  expect(read(config.main).split("\n").length).toBeLessThan(40);
  // A binding of the user's may have the name of one of Baton's.
  const { worker, url } = await serve({ kvNamespaces: ["SESSION"] });
  await (await worker.getD1Database("DB")).exec(read("schema.sql"));
  await useOrders(url, async (env) => {
    const { status, stderr } = await baton(["apply"], { cwd, env });
    expect(status, stderr).toBe(0);
  });
});

test.each([
  ["new_sqlite_classes", { additionalUnboundDurableObjects: [] }],
  ["global_fetch_strictly_public", { compatibilityFlags: [], bindings: ORDERS_SECRETS }],
])("a Worker whose configuration lacks %s says so", async (setting, changes) => {
  const response = await fetch(`${(await serve(changes)).url}/health`);
  expect([response.status, (await response.json()).error]).toEqual([
    503,
    { code: "not_configured", message: expect.stringContaining(setting) },
  ]);
});
