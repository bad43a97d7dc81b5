import { Hono, type MiddlewareHandler } from "hono";
import { BatonError } from "../../api/errors.ts";
import { isLocal } from "../../durable-objects/env.ts";
import type { AppEnv } from "../context.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** MCP requires this of every server, against DNS rebinding. */
const checkOrigin: MiddlewareHandler<AppEnv> = async (context, next) => {
  const origin = context.req.header("origin");
  const allowed =
    origin === undefined ||
    context.res.headers.has("access-control-allow-origin") ||
    (isLocal(context.env) && LOOPBACK.includes(URL.parse(origin)?.hostname ?? ""));
  if (!allowed) {
    const fix = "The operator can add it to BATON_CORS_ORIGINS";
    throw new BatonError("forbidden", `Pages of this origin may not call Baton. ${fix}.`);
  }
  await next();
};

export const gatewayRoutes = new Hono<AppEnv>()
  .use(checkOrigin)
  .post("/", async (context) => {
    // The SDK builds hundreds of schemas as it loads, which no other request should wait for.
    const { serveMcp } = await import("./serve.ts");
    return serveMcp(context);
  })
  .all("/", (context) => {
    const error = { code: "invalid_request", message: "Send MCP's messages here by POST." };
    return context.json({ error }, 405, { allow: "POST" });
  });
