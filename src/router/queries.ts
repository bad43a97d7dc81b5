import type { MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import { BatonError } from "../api/errors.ts";
import { clipEnd } from "../api/text.ts";
import type { AppEnv } from "./context.ts";
import { OPERATIONS } from "./openapi/table.ts";

const withoutNames = (route: string) => route.replace(/\{\w+\}|:\w+/g, "*");

/** OpenAI's routes are left out, since its clients add parameters such as `api-version`. */
const PARAMETERS = new Map(
  Object.values(OPERATIONS)
    .flatMap((operations) => Object.entries(operations))
    .filter(([route]) => !/ \/v1\/(?:chat|models)/.test(route))
    .map(([route, { query }]) => [withoutNames(route), Object.keys(query?.shape ?? {})]),
);

/** A filter that was ignored would return more than its caller meant to show. */
export const refuseUnknownParameters: MiddlewareHandler<AppEnv> = (context, next) => {
  const given = Object.keys(context.req.query()).filter((name) => name !== "token");
  const route = given.length > 0 && matchedRoutes(context).find(({ method }) => method !== "ALL");
  const known = route && PARAMETERS.get(withoutNames(`${route.method} ${route.path}`));
  const unknown = known && given.find((name) => !known.includes(name));
  if (!unknown) return next();
  throw new BatonError(
    "invalid_request",
    `There is no query parameter "${clipEnd(unknown, 60)}". This route takes ${known.join(", ") || "none"}.`,
  );
};
