import { Hono } from "hono";
import { etag } from "hono/etag";
import type { AppEnv } from "./context.ts";

/** The page holds a key and shows outside text, so it may run, load and reach only what is here. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
};

/** What `node console/build.ts` writes. Imported on demand, so that Node can load the router. */
const FILES = [
  ["/", () => import("./console-files/index.html.bin"), "text/html"],
  ["/console/main.js", () => import("./console-files/main.js.bin"), "text/javascript"],
  ["/console/main.css", () => import("./console-files/main.css.bin"), "text/css"],
  ["/console/icon.svg", () => import("./console-files/icon.svg.bin"), "image/svg+xml"],
] as const;

export const consoleRoutes = new Hono<AppEnv>();

for (const [path, load, type] of FILES) {
  const headers = { ...HEADERS, "content-type": `${type}; charset=utf-8` };
  consoleRoutes.get(path, etag(), async (context) =>
    context.body((await load()).default, 200, headers),
  );
}
