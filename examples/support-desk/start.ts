// Serves the page, its back end and the shop, and starts a local Baton beside them.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";
import { serve } from "@hono/node-server";
import { build } from "esbuild";
import { Hono } from "hono";
import { connect } from "../../cli/connection.ts";
import { backEnd } from "./back-end.ts";
import { serveShop } from "./shop.ts";

const PAGE = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Support desk</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<link rel="stylesheet" href="/app.css"><div id="app"></div><script type="module" src="/app.js"></script>`;

const { outputFiles } = await build({
  entryPoints: [`${import.meta.dirname}/page/app.tsx`],
  outdir: "unwritten",
  write: false,
  bundle: true,
  minify: true,
  format: "esm",
});
const built = (end: string) => outputFiles.find(({ path }) => path.endsWith(end))?.text ?? "";

const options = { state: { type: "string", default: ".baton" } } as const;
const state = String(parseArgs({ options, strict: false }).values.state);
const app = new Hono()
  .route(
    "/api",
    backEnd(() => connect({ state })),
  )
  .all("/shop/mcp", ({ req }) => serveShop(req.raw))
  .get("/app.js", ({ body }) => body(built(".js"), 200, { "content-type": "text/javascript" }))
  .get("/app.css", ({ body }) => body(built(".css"), 200, { "content-type": "text/css" }))
  .get("*", ({ html }) => html(PAGE));

const port = Number(process.env.PORT ?? 3000);
const server = serve({
  fetch: app.fetch,
  hostname: "127.0.0.1",
  port,
  overrideGlobalObjects: false,
});
await once(server, "listening").catch(() => {
  console.error(`Port ${port} is in use. Stop what is using it, or choose another with PORT.`);
  process.exit(1);
});
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

// This is `baton dev`, with the options that were given. It applies baton.jsonc.
Object.assign(process.env, {
  DESK_URL: url,
  BATON_CORS_ORIGINS: `${url},${url.replace("127.0.0.1", "localhost")}`,
});
process.argv.splice(2, 0, "dev");
await import("../../cli/main.ts");
console.log(`Open the support desk at ${url}`);
