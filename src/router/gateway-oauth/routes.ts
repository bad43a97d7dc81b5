// The library is imported on first use, so that no other request waits for it.
import { Hono, type MiddlewareHandler } from "hono";
import { authenticateBy, bearerOf, identify } from "../authentication.ts";
import type { AppEnv } from "../context.ts";
import { issuerOf, PATHS, SCOPE } from "./paths.ts";
import { wasIssuedHere } from "./subjects.ts";

/** OAuth's own metadata describes these, so they are not in /openapi.json. */
export const gatewayOAuthRoutes = new Hono<AppEnv>();

for (const path of Object.values(PATHS).filter((each) => each !== PATHS.gateway)) {
  gatewayOAuthRoutes.all(path, async (context) => {
    const issuer = issuerOf(context);
    if (!issuer) return context.notFound();
    return path === PATHS.authorize
      ? (await import("./consent.ts")).serveConsent(context, issuer)
      : (await import("./endpoints.ts")).serveEndpoint(context, issuer);
  });
}

/** Tells a client that the gateway refuses where it can sign in (RFC 9728). */
export const challenge: MiddlewareHandler<AppEnv> = async (context, next) => {
  await next();
  const issuer = context.res.status === 401 && issuerOf(context);
  if (!issuer) return;
  const error = context.req.header("authorization") ? ', error="invalid_token"' : "";
  context.header(
    "www-authenticate",
    `Bearer resource_metadata="${issuer}${PATHS.resourceMetadata}", scope="${SCOPE}"${error}`,
  );
};

/** Only the gateway takes an access token. Anything else is identified as on every route. */
export const authenticateAtGateway = authenticateBy(async (context) => {
  const bearer = bearerOf(context.req) ?? "";
  const issuer = wasIssuedHere(context.env, bearer) && issuerOf(context);
  if (!issuer) return identify(context);
  return (await import("./provider.ts")).tokenHolder(context, issuer, bearer);
});
