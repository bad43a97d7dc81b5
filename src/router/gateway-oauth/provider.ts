import { Buffer } from "node:buffer";
import { OAuthAuthorizationServer, OAuthError } from "@cloudflare/workers-oauth-provider";
import { BatonError, isBatonError } from "../../api/errors.ts";
import type { KeyClaims } from "../../tenants/security/credentials.ts";
import { inForce } from "../authentication.ts";
import type { AppContext, Caller } from "../context.ts";
import { PATHS, SCOPE } from "./paths.ts";

const HOUR = 3600;
const DAY = 24 * HOUR;
const KV_KEY_BYTES = 512;

/** Every grant has both. Some clients keep a refresh token only if the second is offered. */
export const SCOPES = [SCOPE, "offline_access"];

/** Cloudflare's authorization server, and the bindings to give it. A grant's props are `KeyClaims`. */
export function providerOf({ env }: AppContext, issuer: string) {
  const bindings = { OAUTH_KV: withoutLongKeys(env.BATON_OAUTH as KVNamespace) };
  const server = new OAuthAuthorizationServer<typeof bindings>({
    issuer,
    resources: [issuer + PATHS.gateway],
    authorizeEndpoint: issuer + PATHS.authorize,
    tokenEndpoint: issuer + PATHS.token,
    clientRegistrationEndpoint: issuer + PATHS.register,
    clientIdMetadataDocumentEnabled: true,
    scopesSupported: SCOPES,
    accessTokenTTL: HOUR,
    refreshTokenTTL: 30 * DAY,
    refreshTokenIdleTTL: 30 * DAY,
    // It is renewed only in its second half, which must outlast an idle grant.
    clientRegistrationTTL: 90 * DAY,
    async tokenExchangeCallback({ props }) {
      try {
        await inForce(env, props as KeyClaims);
      } catch (error) {
        if (!isBatonError(error, "unauthorized")) throw error;
        // On this code the library deletes the grant, and the client asks its user again.
        throw new OAuthError("invalid_grant", { description: error.message });
      }
    },
    // The default logs a line that may quote the request. Baton logs each request itself.
    onError: () => {},
  });
  return { server, bindings };
}

export async function tokenHolder(
  context: AppContext,
  issuer: string,
  token: string,
): Promise<Caller> {
  const { server, bindings } = providerOf(context, issuer);
  const valid = await server.validateToken<KeyClaims>(issuer + PATHS.gateway, token, bindings);
  if (!valid) {
    throw new BatonError(
      "unauthorized",
      "This access token has expired, was revoked, or is for another address. Refresh it, or sign in again.",
    );
  }
  // With an `expiresAt`, a call could be cut off in the middle, and its client would make it again.
  return { ...valid.props, ...(await inForce(context.env, valid.props)), role: "run" };
}

/** The library looks up whatever `client_id` it is sent, and KV throws if a key is too long. */
function withoutLongKeys(store: KVNamespace) {
  return {
    get: async (key: string, options?: object) =>
      Buffer.byteLength(key) > KV_KEY_BYTES ? null : store.get(key, options),
    put: store.put.bind(store),
    delete: store.delete.bind(store),
    list: store.list.bind(store),
  };
}
