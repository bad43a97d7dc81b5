// @module-tag slow
import { readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { baton } from "../cli/command.ts";
import { bundleWorker } from "../sources/user-worker.ts";
import { ORDERS, SECRETS, serveOrders, useOrders } from "./orders.ts";

const source = path.join(ORDERS, "worker.ts");
const bundle = await bundleWorker(source);
afterAll(() => rmSync(bundle, { recursive: true }));

function serve(changes: object) {
  const worker = serveOrders(path.join(bundle, "index.js"), changes);
  onTestFinished(() => worker.dispose());
  return worker;
}

test("orders: under 40 lines read and change D1, once a person approves", async () => {
  expect(readFileSync(source, "utf8").split("\n").length).toBeLessThan(40);
  // A binding of the user's may have the name of one of Baton's.
  await useOrders(serve({ kvNamespaces: ["SESSION"] }), async (env) => {
    const { status, stderr } = await baton(["apply"], { cwd: ORDERS, env });
    expect(status, stderr).toBe(0);
  });
});

test.each([
  ["new_sqlite_classes", { additionalUnboundDurableObjects: [] }],
  ["global_fetch_strictly_public", { compatibilityFlags: [], bindings: SECRETS }],
])("a Worker whose configuration lacks %s says so", async (setting, changes) => {
  const response = await fetch(new URL("/health", await serve(changes).ready));
  expect([response.status, (await response.json()).error]).toEqual([
    503,
    { code: "not_configured", message: expect.stringContaining(setting) },
  ]);
});
