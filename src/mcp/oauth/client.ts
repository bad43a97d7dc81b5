import * as z from "zod";
import { BatonError } from "../../api/errors.ts";
import type { OAuthConfig } from "../../api/servers.ts";
import type { Provider } from "./discovery.ts";
import { errorCode, oauthFault, requestJson } from "./requests.ts";

export const CALLBACK_PATH = "/oauth/callback";
export const CLIENT_DOCUMENT_PATH = "/oauth/client.json";
const AUTH_METHODS = ["client_secret_basic", "client_secret_post", "none"];

const OAuthClient = z.object({
  client_id: z.string().min(1),
  client_secret: z.string().nullish(),
  token_endpoint_auth_method: z.string().nullish(),
});
export type OAuthClient = z.infer<typeof OAuthClient>;

/** What a deployment says of itself to an authorization server. */
export function clientMetadata(origin: string) {
  return {
    client_name: "Baton",
    application_type: origin.startsWith("https:") ? "web" : "native",
    redirect_uris: [origin + CALLBACK_PATH],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
  };
}

/** In the specification's order: a client that was given, a metadata document, registration. */
export async function obtainClient(
  provider: Provider,
  { client_id, client_secret }: OAuthConfig,
  origin: string,
  send: typeof fetch,
): Promise<OAuthClient> {
  const offered = provider.token_endpoint_auth_methods_supported ?? AUTH_METHODS;
  const withSecret = AUTH_METHODS.find((method) => offered.includes(method));
  if (client_id) return { client_id, client_secret, token_endpoint_auth_method: withSecret };
  if (provider.client_id_metadata_document_supported && origin.startsWith("https:")) {
    return { client_id: origin + CLIENT_DOCUMENT_PATH };
  }

  const fix = `Register a client there with the redirect URI ${origin}${CALLBACK_PATH}, and give oauth.client_id`;
  const { host } = new URL(provider.issuer);
  if (!provider.registration_endpoint) {
    throw new BatonError("invalid_request", `${host} lets no client register itself. ${fix}.`);
  }
  const method = offered.includes("none") ? "none" : withSecret;
  const { ok, status, body } = await requestJson(send, provider.registration_endpoint, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ ...clientMetadata(origin), token_endpoint_auth_method: method }),
  });
  const client = OAuthClient.safeParse(body).data;
  if (ok && client) return { token_endpoint_auth_method: withSecret, ...client };
  throw oauthFault(
    `${host} did not register Baton (HTTP ${status}, ${errorCode(body.error)}). ${fix}`,
  );
}
