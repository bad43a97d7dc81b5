import type { Handler, MiddlewareHandler } from "hono";
import { isLoopback } from "../../api/endpoint-address.ts";
import { BatonError } from "../../api/errors.ts";
import { JsonObject } from "../../api/json.ts";
import { isLocal } from "../../durable-objects/env.ts";
import type { AppEnv } from "../context.ts";
import { route } from "../route.ts";
import { TRACED } from "../trace-context.ts";

/** MCP requires this of every server, against DNS rebinding. */
export const checkOrigin: MiddlewareHandler<AppEnv> = async (context, next) => {
  const origin = context.req.header("origin");
  const allowed =
    origin === undefined ||
    context.res.headers.has("access-control-allow-origin") ||
    (isLocal(context.env) && isLoopback(origin));
  if (!allowed) {
    const fix = "The operator can add it to BATON_CORS_ORIGINS";
    throw new BatonError("forbidden", `Pages of this origin may not call Baton. ${fix}.`);
  }
  await next();
};

export const gatewayRoute = route(
  "POST /mcp",
  {
    id: "sendMcpMessage",
    summary: "Send a message of the Model Context Protocol",
    body: JsonObject,
    raw: true,
    headers: TRACED,
    replies: {
      200: { "application/json": JsonObject, "text/event-stream": JsonObject },
      202: null,
    },
    error: JsonObject,
  },
  async (context) => {
    // The SDK builds hundreds of schemas as it loads, which no other request should wait for.
    const { serveMcp } = await import("./serve.ts");
    return serveMcp(context);
  },
);

export const refuseOtherMethods: Handler<AppEnv> = (context) => {
  const error = { code: "invalid_request", message: "Send MCP's messages here by POST." };
  return context.json({ error }, 405, { allow: "POST" });
};
