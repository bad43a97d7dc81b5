import { Hono } from "hono";
import { etag } from "hono/etag";
import icon from "./console-files/icon.svg.bin";
import page from "./console-files/index.html.bin";
import styles from "./console-files/main.css.bin";
import script from "./console-files/main.js.bin";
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

/** What `node console/build.ts` writes. */
const FILES = [
  ["/", page, "text/html"],
  ["/console/main.js", script, "text/javascript"],
  ["/console/main.css", styles, "text/css"],
  ["/console/icon.svg", icon, "image/svg+xml"],
] as const;

export const consoleRoutes = new Hono<AppEnv>();

for (const [path, bytes, type] of FILES) {
  const headers = { ...HEADERS, "content-type": `${type}; charset=utf-8` };
  consoleRoutes.get(path, etag(), (context) => context.body(bytes, 200, headers));
}
