import type { ErrorHandler, MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { routePath } from "hono/route";
import { BatonError, errorBodyOf, httpStatus, isBatonError } from "../api/errors.ts";
import { log, logFault } from "../api/log.ts";
import { isLocal } from "../durable-objects/env.ts";
import type { AppEnv, Caller } from "./context.ts";

const SECRETS = ["BATON_ADMIN_KEY", "BATON_SECRET_KEY"] as const;
const SHORTEST_SECRET = 32;

/** One line for each request. It has the route's pattern, since a path holds callers' names. */
export const logRequest: MiddlewareHandler<AppEnv> = async (context, next) => {
  const started = Date.now();
  const requestId = crypto.randomUUID();
  context.set("requestId", requestId);
  await next();
  context.header("x-request-id", requestId);

  const fault = context.error && !isBatonError(context.error);
  if (!fault && isLocal(context.env)) return;
  const fields = {
    request_id: requestId,
    method: context.req.method,
    route: routePath(context, -1),
    status: context.res.status,
    code: isBatonError(context.error) ? context.error.code : undefined,
    tenant: (context.var.caller as Caller | undefined)?.tenant,
    ms: Date.now() - started,
  };
  if (fault) logFault("request", context.error, fields);
  else log("request", fields);
};

export const requireSecrets: MiddlewareHandler<AppEnv> = async ({ env }, next) => {
  const shortest = isLocal(env) ? 1 : SHORTEST_SECRET;
  const unfit = SECRETS.filter((name) => (env[name]?.trim().length ?? 0) < shortest);
  if (unfit.length > 0) {
    const faults = unfit.map(
      (name) => `${name} ${env[name] ? `is shorter than ${shortest} characters` : "is not set"}`,
    );
    throw new BatonError(
      "not_configured",
      `${faults.join(" and ")}. Set a secret with: openssl rand -hex 32 | npx wrangler secret put <name>`,
    );
  }
  await next();
};

export const allowOrigins: MiddlewareHandler<AppEnv> = (context, next) => {
  const setting = context.env.BATON_CORS_ORIGINS;
  if (!setting) return next();
  const origins = setting
    .split(",")
    .map((origin) => URL.parse(origin.trim())?.origin ?? origin.trim());
  return cors({
    origin: origins.includes("*") ? "*" : origins.filter((origin) => origin !== "null"),
    allowMethods: ["GET", "POST", "PUT", "PATCH", "DELETE"],
    exposeHeaders: [
      "retry-after",
      "x-request-id",
      "x-should-retry",
      "x-baton-session",
      "mcp-session-id",
      "www-authenticate",
    ],
    maxAge: 7200,
  })(context, next);
};

export const replyWithError: ErrorHandler<AppEnv> = (thrown, context) => {
  const error = isBatonError(thrown)
    ? thrown
    : new BatonError(
        "internal",
        `Baton failed to handle this request. Try again; its id in the logs is ${context.var.requestId}.`,
      );
  if (error.retryAfterSeconds) context.header("retry-after", String(error.retryAfterSeconds));
  if (error.code === "unauthorized") context.header("www-authenticate", "Bearer");
  return context.json(
    { error: { ...errorBodyOf(error), fields: error.fields } },
    httpStatus(error),
  );
};
