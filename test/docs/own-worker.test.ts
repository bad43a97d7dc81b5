// @module-tag slow
// Builds and serves the Workers that the manual has its reader write.
import { execFile } from "node:child_process";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { parseEnv, promisify } from "node:util";
import { parse } from "jsonc-parser";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../cli/root.ts";
import { scratch } from "../cli/scratch.ts";
import { ORDERS, serveOrders } from "../examples/orders.ts";
import { bundleWorker } from "../sources/user-worker.ts";
import { ok, python, sessionOf } from "../support/agents.ts";
import { clientFor } from "../support/baton.ts";
import { examplesOf } from "./pages.ts";

const blocksOf = (page: string, language: string) =>
  examplesOf(page)
    .filter((example) => example.language === language)
    .map(({ code }) => code);
const FUNCTIONS = "docs/functions.md";
const [worker, options, routes] = blocksOf(FUNCTIONS, "ts");
const config = parse(blocksOf(FUNCTIONS, "jsonc")[0]);

/** Serves `code` as the page's wrangler.jsonc and .dev.vars say, and makes a tenant as it does. */
async function serve(code: string) {
  const project = scratch({ "worker.ts": code });
  symlinkSync(path.join(ROOT, "node_modules"), path.join(project, "node_modules"));
  const bundle = await bundleWorker(path.join(project, config.main));
  const served = serveOrders(path.join(bundle, "index.js"), {
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    additionalUnboundDurableObjects: config.migrations[0].new_sqlite_classes.map((className) => ({
      className,
      useSQLite: true,
    })),
    d1Databases: config.d1_databases.map(({ binding }) => binding),
    bindings: parseEnv(blocksOf(FUNCTIONS, "ini")[0]),
  });
  onTestFinished(() => served.dispose().then(() => rmSync(bundle, { recursive: true })));
  const { origin } = await served.ready;
  const curl = blocksOf(FUNCTIONS, "sh")[0].replace("http://localhost:8787", origin);
  const { stdout } = await promisify(execFile)("bash", ["-c", `${curl} --noproxy '*'`]);
  const tenant = clientFor(origin, JSON.parse(stdout).key);
  return { served, tenant, session: sessionOf({ url: origin }, tenant) };
}

test("the Worker with a tool reads D1, and keeps routes of its own", async () => {
  const withRoutes = worker.replace(/^export default .*/m, routes);
  const { served, tenant, session } = await serve(`${withRoutes}\nconst tools = [];\n${options}`);
  await (await served.getD1Database("DB")).exec(readFileSync(`${ORDERS}/schema.sql`, "utf8"));
  await ok(
    tenant.put("/v1/endpoints/unused", { base_url: `${await served.ready}`, model: "none" }),
  );
  await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "unused" }));
  const run = await session.run("Go.", { policy: "external" });
  const reply = python('final_answer(app.list_orders(customer="ada"))');
  const done = await ok(session.resume(run, { id: run.waiting_for[0].id, reply }));
  expect(done.output).toMatchObject([{ item: "teapot" }, { item: "kettle" }]);
  expect(await ok(tenant.get("/shop/"))).toBe("My own page");
});

test("the Worker with a model answers from its binding", async () => {
  const scripted = '{ run: async () => ({ response: "Hello." }) }';
  const [code] = blocksOf("docs/models.md", "ts");
  const { tenant, session } = await serve(code.replace("env.AI", scripted));
  await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "llama" }));
  const { output, usage } = await session.run("Say hello.");
  expect([output, usage.cost > 0]).toEqual(["Hello.", true]);
});
